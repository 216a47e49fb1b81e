package db

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/lib/pq"
	"github.com/lib/pq/pqerror"
)

// minCompatibleVersion is the oldest schema version whose processes may keep
// running during a migration. Raise it with any migration that breaks them.
const minCompatibleVersion = 2

// An upgradeGuard rejects a migration while an incompatible process is running.
//
// A process of schema version 1 sets no application_name, may use any role, and
// has no lease if it only serves the API. But every process polls the
// installation table once a second. The guard therefore locks that table, and
// checks which sessions block on it.
type upgradeGuard struct {
	probeDuration time.Duration // the migration starts after this long without a detection
	gracePeriod   time.Duration // how long detections may continue, so that a stopping process can exit
}

var defaultUpgradeGuard = upgradeGuard{probeDuration: 3 * time.Second, gracePeriod: 5 * time.Second}

const probeInterval = 100 * time.Millisecond

type olderProcessError struct {
	schemaVersion int64
	sessions      string
}

func (e *olderProcessError) Error() string {
	return fmt.Sprintf("cannot migrate the database from schema version %d while an older Hookline process is connected (%s): "+
		"stop all older processes, then start this one again; the database was not changed", e.schemaVersion, e.sessions)
}

// check returns an *olderProcessError if the schema is older than
// minCompatibleVersion and a process still uses it after gracePeriod.
func (g upgradeGuard) check(ctx context.Context, conn *sql.Conn) error {
	var version int64
	err := conn.QueryRowContext(ctx, `SELECT coalesce(max(version_id), 0) FROM `+migrationsTable).Scan(&version)
	switch {
	case pq.As(err, pqerror.UndefinedTable) != nil:
		return nil
	case err != nil || version == 0 || version >= minCompatibleVersion:
		return err
	}

	deadline := time.Now().Add(g.gracePeriod)
	for {
		sessions, err := g.probe(ctx, conn)
		switch {
		case pq.As(err, pqerror.LockNotAvailable) != nil:
			// A long transaction, such as pg_dump's, would block the migration too.
			deadline = time.Now().Add(g.gracePeriod)
		case err != nil || sessions == "":
			return err
		case time.Now().After(deadline):
			return &olderProcessError{schemaVersion: version, sessions: sessions}
		}
		if err := sleep(ctx, probeInterval); err != nil {
			return err
		}
	}
}

// probe locks the installation table for probeDuration, or until it detects a
// Hookline process. It returns a description of that process's sessions, or "".
func (g upgradeGuard) probe(ctx context.Context, conn *sql.Conn) (sessions string, err error) {
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return "", err
	}
	defer func() { _ = tx.Rollback() }()
	// A queued lock request blocks a running process's polls too, so it must time out early.
	if _, err := tx.ExecContext(ctx, `SET LOCAL lock_timeout = '100ms'; LOCK TABLE installation`); err != nil {
		return "", err
	}
	for deadline := time.Now().Add(g.probeDuration); sessions == "" && time.Now().Before(deadline); {
		if err := sleep(ctx, probeInterval); err != nil {
			return "", err
		}
		// pg_stat_activity is cached until the end of the transaction.
		if _, err := tx.ExecContext(ctx, `SELECT pg_stat_clear_snapshot()`); err != nil {
			return "", err
		}
		if err := tx.QueryRowContext(ctx, describeHooklineSessions).Scan(&sessions); err != nil {
			return "", err
		}
	}
	return sessions, nil
}

// describeHooklineSessions matches a blocked session by its statement. The
// statement is hidden for another role, and empty with track_activities off;
// the role's write privilege then distinguishes Hookline from monitoring. A
// suspended process never blocks, and matches if the poll was its last statement.
const describeHooklineSessions = `
	SELECT coalesce(string_agg(format('PostgreSQL backend %s, role %s', pid, usename) || coalesce(', client ' || host(client_addr), ''), '; '), '')
	FROM pg_stat_activity
	WHERE datname = current_database() AND pid <> pg_backend_pid() AND (
		query LIKE '%FROM installation WHERE % AND policy_version <> $1'
		OR pid IN (SELECT pid FROM pg_locks WHERE relation = 'installation'::regclass AND NOT granted) AND (
			query LIKE '%policy_version%'
			OR query IN ('', '<insufficient privilege>') AND has_table_privilege(usesysid, 'webhooks', 'UPDATE')
		)
	)`

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
