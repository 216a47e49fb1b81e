package db

import (
	"context"

	"github.com/jmoiron/sqlx"
)

// A preparedTx executes statements with large parameters as prepared statements. No
// session timeout applies between a Parse message and the Bind that directly follows
// it, so a process suspended while sending the parameters would hold its locks
// indefinitely.
type preparedTx struct {
	*sqlx.Tx
	db *DB
}

// prepared returns the statement for a query that withPreparedTx has prepared.
func (tx preparedTx) prepared(ctx context.Context, query string) *sqlx.Stmt {
	stmt, _ := tx.db.prepared.Load(query)
	return tx.StmtxContext(ctx, stmt)
}

// withPreparedTx runs work in a transaction. It prepares the statements first, because
// preparing takes a separate connection.
func (db *DB) withPreparedTx(ctx context.Context, work func(context.Context, preparedTx) error) error {
	for _, query := range [...]string{lockWebhooks, updateStates, insertDeliveries, upsertDeliveries, insertStatsBuckets, updateAttempts} {
		if _, ok := db.prepared.Load(query); ok {
			continue
		}
		if err := db.withStatement(ctx, query, func(context.Context, *sqlx.Stmt) error { return nil }); err != nil {
			return err
		}
	}
	return db.transaction(ctx, func(ctx context.Context, tx *sqlx.Tx) error { return work(ctx, preparedTx{tx, db}) })
}
