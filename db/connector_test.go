package db

import (
	"errors"
	"net"
	"net/url"
	"testing"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/pgtest"
)

func TestSynchronousCommitIsRaisedButNeverLowered(t *testing.T) {
	t.Parallel()
	f := openSQLFixture(t, pgtest.URL(t))
	for configured, expected := range map[string]string{"off": "on", "local": "on", "on": "on", "remote_write": "remote_write", "remote_apply": "remote_apply"} {
		f.mustExec(`ALTER DATABASE ` + f.mustQuery[string](`SELECT quote_ident(current_database())`) + ` SET synchronous_commit = ` + configured)
		pool, err := OpenPool(f.url, 1)
		f.requireNoError(err)
		var level string
		f.requireNoError(errors.Join(pool.Get(&level, `SHOW synchronous_commit`), pool.Close()))
		f.assertEqual("synchronous_commit with the default "+configured, level, expected)
	}
}

func TestConnectErrorsNameTheCauseButNoHostOrRole(t *testing.T) {
	t.Parallel()
	f := openSQLFixture(t, pgtest.TCPURL(t))
	closedListener, err := net.Listen("tcp", "127.0.0.1:0")
	f.requireNoError(err)
	f.requireNoError(closedListener.Close())

	for cause, edit := range map[string]func(*url.URL){
		"the connection was refused":             func(u *url.URL) { u.Host = closedListener.Addr().String() },
		"authentication failed":                  func(u *url.URL) { u.User = url.UserPassword("unknown_role", "incorrect") },
		"the configured database does not exist": func(u *url.URL) { u.Path = "/unknown_database" },
		"the server is read-only":                func(u *url.URL) { u.RawQuery += "&default_transaction_read_only=on" },
		"a connection could not be established":  func(u *url.URL) { u.RawQuery = "sslmode=require" },
	} {
		databaseURL, err := url.Parse(f.url)
		f.requireNoError(err)
		edit(databaseURL)
		pool, err := OpenPool(databaseURL.String(), 1)
		f.requireNoError(err)
		f.assertOutage(ClassifyError(pool.Ping()), cause)
		f.requireNoError(pool.Close())
	}
}

func TestServerErrorsNameTheCause(t *testing.T) {
	f := newDBFixture(t)
	for condition, cause := range map[string]string{
		"deadlock_detected":         "a deadlock was detected",
		"disk_full":                 "the disk is full",
		"lock_not_available":        "the wait for a lock timed out",
		"query_canceled":            "a statement timed out or was cancelled",
		"read_only_sql_transaction": "the server is read-only",
	} {
		_, err := f.exec(t.Context(), `DO $$ BEGIN RAISE `+condition+` USING MESSAGE = 'internal detail'; END $$`)
		f.assertOutage(err, cause)
	}
}

func (f sqlFixture) assertOutage(err error, cause string) {
	f.t.Helper()
	expected := "The database is unavailable: " + cause + ". Retry the request."
	if apiErr, ok := errors.AsType[*apierror.Error](err); !ok || apiErr.Code != apierror.Unavailable || apiErr.Message != expected {
		f.t.Errorf("got %v, expected unavailable with the message %q", err, expected)
	}
}
