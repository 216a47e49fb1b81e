package db

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lib/pq"
)

// reconnectInterval is the minimum time between connection attempts while the synchronous standby is unavailable.
const reconnectInterval = 250 * time.Millisecond

// initializeSession returns the server's start time, and whether a commit of any Hookline
// process has been waiting for the standby for almost ioTimeout.
//
// It also raises synchronous_commit to on from off and from local, which equals on without
// a standby. It sets the other values too, so that a configuration reload cannot lower them.
const initializeSession = `
	SELECT pg_postmaster_start_time()::text, EXISTS (
		SELECT FROM pg_stat_activity
		WHERE wait_event = 'SyncRep' AND query_start < now() - interval '5 seconds'
			AND datname = current_database() AND application_name = current_setting('application_name')
	), set_config('synchronous_commit', CASE WHEN level IN ('off', 'local') THEN 'on' ELSE level END, false)
	FROM current_setting('synchronous_commit') level`

// A connector opens sessions that are writable and commit durably.
//
// A backend that waits for the synchronous standby ignores statement_timeout and outlives
// its connection. Cancelling it would make its unreplicated commit visible. To bound the
// number of backends, the connector instead opens no session while one is blocked.
type connector struct {
	*pq.Connector

	// generation is incremented to discard all open connections.
	generation atomic.Int64
	// cancelledWaitCount counts the commits that succeeded without the standby's confirmation.
	cancelledWaitCount atomic.Int64
	serverStartTime    atomic.Value // a string that identifies the server of the latest connection

	// isRecovering is set from a server failure until a connection succeeds. Meanwhile,
	// connection attempts are serialized.
	isRecovering atomic.Bool
	recoveryMu   sync.Mutex
	lastErr      error
	lastErrUntil time.Time // a caller that arrives before this time receives lastErr
}

// Connect implements driver.Connector.
func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	if !c.isRecovering.Load() {
		return c.openSession(ctx)
	}
	arrivedAt := time.Now()
	c.recoveryMu.Lock()
	defer c.recoveryMu.Unlock()
	if arrivedAt.Before(c.lastErrUntil) {
		return nil, c.lastErr
	}
	conn, err := c.openSession(ctx)
	if err == nil {
		c.isRecovering.Store(false)
		return conn, nil
	}
	c.lastErr, c.lastErrUntil = err, time.Now()
	if errors.Is(err, errStandbyUnavailable) {
		c.lastErrUntil = c.lastErrUntil.Add(reconnectInterval)
	}
	return nil, err
}

// discardConnections closes each open connection before its next use.
func (c *connector) discardConnections() {
	c.isRecovering.Store(true)
	c.generation.Add(1)
}

func (c *connector) openSession(ctx context.Context) (driver.Conn, error) {
	rawConn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, explainConnectError(err)
	}
	pq.SetNoticeHandler(rawConn, c.handleNotice)
	conn := &pooledConn{driverConn: rawConn.(driverConn), connector: c}
	if err := c.initialize(ctx, conn); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (c *connector) initialize(ctx context.Context, conn *pooledConn) error {
	rows, err := conn.QueryContext(ctx, initializeSession, nil)
	if err != nil {
		return err
	}
	var row [3]driver.Value
	if err := errors.Join(rows.Next(row[:]), rows.Close()); err != nil {
		return err
	}
	startTime, isStandbyBlocking := row[0], row[1].(bool)
	if isStandbyBlocking {
		c.discardConnections()
		return errStandbyUnavailable
	}
	// After a failover, the former primary may still serve the open connections.
	if previous := c.serverStartTime.Swap(startTime); previous != nil && previous != startTime {
		c.generation.Add(1)
	}
	conn.generation = c.generation.Load()
	return nil
}

// handleNotice detects a cancelled wait for the standby, which PostgreSQL reports only as
// a warning. The warning has no specific code, and its text may be translated.
func (c *connector) handleNotice(notice *pq.Error) {
	if notice.Routine == "SyncRepWaitForLSN" {
		c.cancelledWaitCount.Add(1)
	}
}

func explainConnectError(err error) error {
	switch message := err.Error(); {
	case errors.Is(err, pq.ErrSSLNotSupported):
		err = fmt.Errorf("%w; enable TLS on the server or, on a trusted network, add ?sslmode=disable to the URL", err)
	// lib/pq has no error values for target_session_attrs.
	case strings.Contains(message, "server is in hot standby mode"), strings.Contains(message, "session is read-only"):
		err = fmt.Errorf("%w (%w); the URL must lead to a writable primary", ErrReadOnly, err)
	}
	return connectError{err}
}

// driverConn is the part of lib/pq's connection that database/sql uses.
type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
	driver.Pinger
	driver.Validator
}

// A pooledConn is valid until its connector's generation changes.
type pooledConn struct {
	driverConn
	connector  *connector
	generation int64
}

// IsValid implements driver.Validator.
func (c *pooledConn) IsValid() bool {
	return c.generation == c.connector.generation.Load() && c.driverConn.IsValid()
}

// ResetSession implements driver.SessionResetter.
func (c *pooledConn) ResetSession(context.Context) error {
	if !c.IsValid() {
		return driver.ErrBadConn
	}
	return nil
}
