package db

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"os"
	"syscall"

	"github.com/lib/pq"
	"github.com/lib/pq/pqerror"

	"github.com/hookline/hookline/internal/apierror"
)

// An outageError is a cause of unavailability. Its text is safe to show to any caller.
type outageError string

func (e outageError) Error() string { return string(e) }

// ErrReadOnly reports that the server is a standby, or has default_transaction_read_only on.
const ErrReadOnly outageError = "the server is read-only"

const (
	errStandbyUnavailable       outageError = "commits are waiting for a synchronous standby"
	errReplicationWaitCancelled outageError = "a commit's wait for the synchronous standby was cancelled"
	errConnectionsReplaced      outageError = "the server changed or failed during the request"
	errAcquireTimeout           outageError = "the wait for a free connection timed out"
)

// A connectError is a failure to open a connection.
type connectError struct{ error }

func (e connectError) Unwrap() error { return e.error }

// ClassifyError wraps a transient error in an apierror.Unavailable whose message names the
// cause, and returns any other error unchanged.
func ClassifyError(err error) error {
	if _, classified := errors.AsType[*apierror.Error](err); err == nil || classified {
		return err
	}
	cause := DescribeOutage(err)
	if cause == "" {
		return err
	}
	return &apierror.Error{Code: apierror.Unavailable, Message: "The database is unavailable: " + cause + ". Retry the request.", Cause: err}
}

// DescribeOutage returns the cause of a transient error, or "" for any other error. The
// result contains no text from the server or the driver, which may name a host or a role.
func DescribeOutage(err error) string {
	if outage, ok := errors.AsType[outageError](err); ok {
		return string(outage)
	}
	if serverErr := pq.As(err); serverErr != nil {
		return describeServerError(serverErr)
	}
	_, isDNSError := errors.AsType[*net.DNSError](err)
	_, isConnectError := errors.AsType[connectError](err)
	_, isNetworkError := errors.AsType[net.Error](err)
	switch {
	case isDNSError:
		return "its host name could not be resolved"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the connection was refused"
	case isSocketTimeout(err), isConnectError && errors.Is(err, context.DeadlineExceeded):
		return "the server did not respond within " + ioTimeout.String()
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return "the request was cancelled or timed out"
	case isConnectError:
		return "a connection could not be established"
	case isNetworkError, errors.Is(err, driver.ErrBadConn), errors.Is(err, sql.ErrConnDone), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the connection was lost"
	}
	return ""
}

func isSocketTimeout(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }

var (
	causesByCode = map[pqerror.Code]string{
		pqerror.ReadOnlySQLTransaction: string(ErrReadOnly),
		pqerror.TRDeadlockDetected:     "a deadlock was detected",
		pqerror.DiskFull:               "the disk is full",
		pqerror.OutOfMemory:            "the server is out of memory",
		pqerror.TooManyConnections:     "the server has too many connections",
		pqerror.LockNotAvailable:       "the wait for a lock timed out",
		pqerror.QueryCanceled:          "a statement timed out or was cancelled",
		pqerror.CannotConnectNow:       "the server is starting, recovering or shutting down",
	}
	causesByClass = map[pqerror.Class]string{
		"08": "the connection failed",
		"25": "the transaction was aborted",
		"28": "authentication failed",
		"3D": "the configured database does not exist",
		"40": "the transaction was rolled back",
		"53": "the server has insufficient resources",
		"57": "the server terminated the session",
		"58": "the server had an I/O or system error",
	}
)

func describeServerError(err *pq.Error) string {
	if cause, ok := causesByCode[err.Code]; ok {
		return cause
	}
	if cause, ok := causesByClass[err.Code.Class()]; ok {
		return cause
	}
	if err.Fatal() {
		return "the server rejected the session"
	}
	return ""
}
