package db

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

//go:embed migrations/*.sql
var migrations embed.FS

const (
	minPostgresVersion = 15
	migrationsTable    = "hookline_migrations"
)

// migrate applies the pending migrations, on a connection without timeouts.
// An advisory lock serializes concurrent callers, so only the first migrates.
func migrate(ctx context.Context, url string, guard upgradeGuard) error {
	connector, err := newConnector(url, nil)
	if err != nil {
		return err
	}
	pool := sql.OpenDB(connector)
	defer pool.Close()

	if err := checkServerRequirements(ctx, pool); err != nil {
		return err
	}
	provider, err := newMigrationProvider(pool, guard)
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		if rejection, ok := errors.AsType[*olderProcessError](err); ok {
			return rejection // Omit goose's "failed to initialize" prefix.
		}
		return fmt.Errorf("migrate the database: %w", err)
	}
	stored, supported, err := provider.GetVersions(ctx)
	if err == nil && stored > supported {
		return fmt.Errorf("the database has schema version %d, but this binary supports versions up to %d: run a newer Hookline", stored, supported)
	}
	return err
}

func checkServerRequirements(ctx context.Context, pool *sql.DB) error {
	var majorVersion int
	var encoding string
	err := pool.QueryRowContext(ctx, `SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding')`).
		Scan(&majorVersion, &encoding)
	switch {
	case err != nil:
		return fmt.Errorf("connect to PostgreSQL: %w", err)
	case majorVersion < minPostgresVersion:
		return fmt.Errorf("the server runs PostgreSQL %d; Hookline requires %d or later", majorVersion, minPostgresVersion)
	case encoding != "UTF8":
		return fmt.Errorf("the database's encoding is %s; create it with ENCODING 'UTF8'", encoding)
	}
	return nil
}

func newMigrationProvider(pool *sql.DB, guard upgradeGuard) (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 3600)) // Retry every second for an hour.
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectPostgres, pool, files,
		goose.WithSessionLocker(guardedLocker{locker, guard}), goose.WithTableName(migrationsTable))
}

// A guardedLocker runs the upgrade guard while it holds the migration lock. No
// other process can migrate and start meanwhile, so the guard cannot mistake a
// process of this release for an older one.
type guardedLocker struct {
	lock.SessionLocker
	guard upgradeGuard
}

func (l guardedLocker) SessionLock(ctx context.Context, conn *sql.Conn) error {
	if err := l.SessionLocker.SessionLock(ctx, conn); err != nil {
		return err
	}
	if err := l.guard.check(ctx, conn); err != nil {
		return errors.Join(err, l.SessionUnlock(context.WithoutCancel(ctx), conn))
	}
	return nil
}
