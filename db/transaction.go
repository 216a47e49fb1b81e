package db

import "context"

// A Tx is an open transaction. The changes that the API makes are its methods,
// so that a use case can combine several of them atomically.
type Tx struct {
	sql preparedTx
}

// InTransaction runs work in one transaction. It commits if work returns nil,
// and otherwise rolls back and returns the error.
//
// work must use the context that it is passed, and must not keep tx. It must
// not query through db: that waits for a second connection while holding one.
func (db *DB) InTransaction(ctx context.Context, work func(context.Context, *Tx) error) error {
	return db.withPreparedTx(ctx, func(ctx context.Context, tx preparedTx) error {
		return work(ctx, &Tx{sql: tx})
	})
}
