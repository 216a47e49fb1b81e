package db

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
	"github.com/lib/pq/oid"
	"github.com/lib/pq/pqerror"

	"github.com/hookline/hookline/internal/webhook"
)

const maxEncryptedRows = 500 // per batch

type storedAttemptsRow struct {
	deliveryKeyRow
	Attempts []byte `db:"attempts"`
}

// HasPlaintextAttempts reports whether EncryptPlaintextAttempts has rows left to scan.
func (db *DB) HasPlaintextAttempts(ctx context.Context) (bool, error) {
	return db.queryValue[bool](ctx, `SELECT EXISTS (SELECT FROM attempt_encryption_cursor)`)
}

// EncryptPlaintextAttempts encrypts the attempts that schema version 1 stored in the
// next batch of deliveries, and reports whether it advanced. It waits for no row lock,
// so it cannot deadlock with a checkpoint, and any number of processes may call it.
func (db *DB) EncryptPlaintextAttempts(ctx context.Context) (hasAdvanced bool, err error) {
	err = db.withPreparedTx(ctx, func(ctx context.Context, tx preparedTx) error {
		var cursor deliveryKeyRow
		if err := tx.GetContext(ctx, &cursor, `SELECT webhook_id, position, nonce FROM attempt_encryption_cursor FOR UPDATE NOWAIT`); err != nil {
			return err
		}
		var rows []storedAttemptsRow
		err := tx.SelectContext(ctx, &rows, `
			SELECT webhook_id, position, nonce, attempts FROM deliveries WHERE (webhook_id, position, nonce) > ($1, $2, $3)
			ORDER BY webhook_id, position, nonce LIMIT $4 FOR NO KEY UPDATE NOWAIT`, cursor.Webhook, cursor.Position, cursor.Nonce, maxEncryptedRows)
		if err != nil {
			return err
		}
		if err := advanceEncryptionCursor(ctx, tx.Tx, rows); err != nil {
			return err
		}
		return encryptAttempts(ctx, tx, slices.DeleteFunc(rows, func(row storedAttemptsRow) bool { return !webhook.IsPlaintextAttempts(row.Attempts) }))
	})
	if errors.Is(err, sql.ErrNoRows) || pq.As(err, pqerror.LockNotAvailable) != nil {
		return false, nil
	}
	return err == nil, err
}

func advanceEncryptionCursor(ctx context.Context, tx *sqlx.Tx, batch []storedAttemptsRow) error {
	if len(batch) < maxEncryptedRows {
		_, err := tx.ExecContext(ctx, `DELETE FROM attempt_encryption_cursor`)
		return err
	}
	last := batch[len(batch)-1]
	_, err := tx.ExecContext(ctx, `UPDATE attempt_encryption_cursor SET (webhook_id, position, nonce) = ($1, $2, $3)`, last.Webhook, last.Position, last.Nonce)
	return err
}

const updateAttempts = `
	UPDATE deliveries d SET attempts = u.attempts
	FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bytea[]) u (webhook_id, position, nonce, attempts)
	WHERE (d.webhook_id, d.position, d.nonce) = (u.webhook_id, u.position, u.nonce)`

func encryptAttempts(ctx context.Context, tx preparedTx, rows []storedAttemptsRow) error {
	type row = storedAttemptsRow
	for i, r := range rows {
		attempts, err := tx.db.attemptCipher.Open(r.Attempts, r.Webhook)
		if err != nil {
			return err
		}
		rows[i].Attempts = tx.db.attemptCipher.Seal(nil, r.Webhook, attempts)
	}
	_, err := tx.prepared(ctx, updateAttempts).ExecContext(ctx,
		encodeInt8Array(rows, func(r row) webhook.ID { return r.Webhook }),
		encodeInt8Array(rows, func(r row) int64 { return r.Position }),
		encodeInt8Array(rows, func(r row) int64 { return r.Nonce }),
		encodeArray(oid.T_bytea, rows, 128, func(buf []byte, r row) []byte { return append(buf, r.Attempts...) }))
	return err
}
