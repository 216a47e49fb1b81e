package db

import (
	"context"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/hookline/hookline/internal/webhook"
)

// A LeaseRenewal is the latest renewal of a dispatcher's lease. The lease has expired once
// an observer has seen an equal LeaseRenewal for TTL; the database's clock is not involved.
type LeaseRenewal struct {
	DispatcherID int64
	Token        int64 // random for each renewal
	Incarnation  int64 // a failover may have lost later renewals; see Head
	TTL          time.Duration
}

// RegisterDispatcher creates a dispatcher's lease, which expires after ttl.
func (db *DB) RegisterDispatcher(ctx context.Context, dispatcher int64, ttl time.Duration) error {
	_, err := db.exec(ctx, `INSERT INTO dispatchers (id, ttl) VALUES ($1, make_interval(secs => $2)) ON CONFLICT DO NOTHING`, dispatcher, ttl.Seconds())
	return err
}

// RenewLease makes a dispatcher's lease expire after ttl, or returns ErrLeaseLost. It
// bypasses the connection queue; see reservedConns.
func (db *DB) RenewLease(ctx context.Context, dispatcher int64, ttl time.Duration) error {
	return db.runStatement(func() error {
		rowCount, err := getRowsAffected(db.pool.ExecContext(context.WithoutCancel(ctx),
			`UPDATE dispatchers SET renewal_token = $2, ttl = make_interval(secs => $3) WHERE id = $1 AND NOT is_expired`, dispatcher, NewKey(), ttl.Seconds()))
		if err == nil && rowCount == 0 {
			return ErrLeaseLost
		}
		return err
	})
}

// MarkDispatcherDraining excludes a dispatcher from assignment. It keeps its current
// leases.
func (db *DB) MarkDispatcherDraining(ctx context.Context, dispatcher int64) error {
	_, err := db.exec(ctx, `UPDATE dispatchers SET draining = true WHERE id = $1`, dispatcher)
	return err
}

// ListDispatchers returns the IDs of all registered dispatchers.
func (db *DB) ListDispatchers(ctx context.Context) ([]int64, error) {
	return db.queryColumn[int64](ctx, `SELECT id FROM dispatchers`)
}

// ListLeaseRenewals returns the latest renewal of each registered dispatcher.
func (db *DB) ListLeaseRenewals(ctx context.Context) ([]*LeaseRenewal, error) {
	fields := func(r *LeaseRenewal) []any { return []any{&r.DispatcherID, &r.Token, &r.Incarnation, &r.TTL} }
	return db.queryRows(ctx, fields, `SELECT id, renewal_token, `+currentIncarnation+`, (extract(epoch FROM ttl) * 1e9)::bigint FROM dispatchers`)
}

// ReleaseLeases deletes each dispatcher whose latest renewal is still the given one. It must
// have expired or finished sending. Its webhooks become due, and their
// max_unconfirmed_sequence is raised to cover deliveries that may have been sent without a
// checkpoint: the smaller of the backlog and webhook.MaxUncommittedSequences.
func (db *DB) ReleaseLeases(ctx context.Context, ended []*LeaseRenewal) error {
	const isEnded = `(id, renewal_token) IN (SELECT * FROM unnest($1::bigint[], $2::bigint[]))`
	dispatcherIDs := encodeInt8Array(ended, func(r *LeaseRenewal) int64 { return r.DispatcherID })
	tokens := encodeInt8Array(ended, func(r *LeaseRenewal) int64 { return r.Token })
	// Committed separately: if a lock delays the release, they are neither renewed nor assigned webhooks.
	_, err := db.exec(ctx, `
		UPDATE dispatchers SET is_expired = true
		WHERE id IN (SELECT id FROM dispatchers WHERE NOT is_expired AND `+isEnded+` FOR NO KEY UPDATE SKIP LOCKED)`, dispatcherIDs, tokens)
	if err != nil {
		return err
	}
	return db.transaction(ctx, func(ctx context.Context, tx *sqlx.Tx) error {
		// A suspended dispatcher may hold row locks for seconds, which must not block the caller.
		if _, err := tx.ExecContext(ctx, `SET LOCAL lock_timeout = '200ms'`); err != nil {
			return err
		}
		var ids []int64
		if err := tx.SelectContext(ctx, &ids, `SELECT id FROM dispatchers WHERE `+isEnded+` FOR UPDATE SKIP LOCKED`, dispatcherIDs, tokens); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `
			WITH released AS (
				UPDATE webhooks w SET dispatcher_id = NULL, due_at = now(),
					last_request_at = greatest(last_request_at, now()), -- A later time reveals that the clock has stepped back.
					max_unconfirmed_sequence = greatest(max_unconfirmed_sequence,
						sequence + least($2, (SELECT head FROM feeds WHERE organization_key = w.organization_key) - cursor))
				WHERE id IN (SELECT id FROM webhooks WHERE dispatcher_id = ANY ($1::bigint[]) ORDER BY id FOR NO KEY UPDATE)
			)
			DELETE FROM dispatchers WHERE id = ANY ($1::bigint[])`, encodeInt8Array(ids, identity), webhook.MaxUncommittedSequences)
		return err
	})
}
