package db

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"testing"

	"github.com/hookline/hookline/internal/apierror"
)

func isUnavailableError(err error) bool {
	apiErr, ok := errors.AsType[*apierror.Error](err)
	return ok && apiErr.Code == apierror.Unavailable
}

func TestClassifyClientErrors(t *testing.T) {
	for cause, expected := range map[error]bool{
		nil:                                     false,
		sql.ErrNoRows:                           false,
		ErrLeaseLost:                            false,
		ErrOrganizationDeleted:                  false,
		driver.ErrBadConn:                       true,
		context.Canceled:                        true,
		context.DeadlineExceeded:                true,
		fmt.Errorf("read: %w", io.EOF):          true,
		&net.OpError{Err: syscall.ECONNREFUSED}: true,
	} {
		if err := ClassifyError(cause); isUnavailableError(err) != expected || !errors.Is(err, cause) {
			t.Errorf("ClassifyError(%v) = %v, expected the same cause and unavailable = %t", cause, err, expected)
		}
	}
}

func TestClassifyServerErrors(t *testing.T) {
	f := newDBFixture(t)
	for condition, expected := range map[string]bool{
		"connection_failure": true, "read_only_sql_transaction": true, "deadlock_detected": true, "disk_full": true,
		"query_canceled": true, "io_error": true, "lock_not_available": true,
		"unique_violation": false, "undefined_column": false, "division_by_zero": false, "object_in_use": false,
	} {
		_, err := f.exec(t.Context(), `DO $$ BEGIN RAISE `+condition+`; END $$`)
		if err == nil || isUnavailableError(err) != expected {
			t.Errorf("%s: got %v, expected an error with unavailable = %t", condition, err, expected)
		}
	}
}
