package db

import (
	"context"
	"fmt"

	"github.com/lib/pq"
	"github.com/lib/pq/pqerror"

	"github.com/hookline/hookline/internal/apierror"
)

// CheckWritable returns an error unless this process can commit. It commits a write that
// changes no table and adds about 150 bytes of WAL.
//
// That write succeeds on a full disk too, since it extends no file. After any statement
// has failed for lack of space, CheckWritable therefore fails until a file can grow.
func (db *DB) CheckWritable(ctx context.Context) error {
	if _, err := db.exec(ctx, `SELECT `+writeBarrier); err != nil || !db.diskFull.Load() {
		return err
	}
	err := db.probeDiskSpace(ctx)
	db.diskFull.Store(apierror.Is(err, apierror.Unavailable))
	return err
}

// probeDiskSpace writes about 1 MiB to a new table and rolls back. The table is unlogged
// because PostgreSQL shuts down if it cannot write WAL.
func (db *DB) probeDiskSpace(ctx context.Context) error {
	return db.withConnection(ctx, func(ctx context.Context) error {
		tx, err := db.pool.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		_, err = tx.ExecContext(ctx, fmt.Sprintf(`CREATE UNLOGGED TABLE disk_probe_%d AS SELECT generate_series(1, 30000)`, NewKey()))
		return err
	})
}

// runStatement calls work, which uses the pool, and returns its error classified. It also
// records what the error reveals about the server.
func (db *DB) runStatement(work func() error) error {
	cancelledWaits := db.connector.cancelledWaitCount.Load()
	err := work()
	// The count covers all connections. If the cancelled commit was another caller's, the
	// error is still permitted: an Unavailable write may have committed.
	if db.connector.cancelledWaitCount.Load() != cancelledWaits {
		err = errReplicationWaitCancelled
	}
	switch {
	case err == nil:
	case pq.As(err, pqerror.DiskFull) != nil:
		db.diskFull.Store(true)
	case pq.As(err, pqerror.ReadOnlySQLTransaction) != nil, isSocketTimeout(err):
		db.connector.discardConnections()
	}
	return ClassifyError(err)
}
