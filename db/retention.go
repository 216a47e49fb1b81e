package db

import (
	"context"
	"time"

	"github.com/jmoiron/sqlx"
)

// Each function in this file deletes one bounded batch, and reports whether it
// found any work. Without work, it reads one index entry. Any number of
// processes may call the functions concurrently. After an error on one feed or
// webhook, a function continues with the others, and omits that one for a while.
const (
	maxParentsPerBatch = 20 // feeds or webhooks
	maxExpiredRows     = 5000
	maxExpiredBytes    = 32 << 20
	maxDeletedRows     = 500 // per deleted feed or webhook
)

// ExpireEvents deletes events recorded before cutoff, including their idempotency
// keys. It deletes only a prefix of each feed and advances the low watermark in the
// same statement, so a feed never has a gap. An event that is dated in the future expires
// with the clock step that follows it.
func (db *DB) ExpireEvents(ctx context.Context, cutoff time.Time) (found bool, err error) {
	keys, err := db.queryColumn[int64](ctx, `
		SELECT organization_key FROM feeds WHERE oldest_retained_at < $1 AND organization_key <> ALL ($3::bigint[]) ORDER BY oldest_retained_at LIMIT $2`,
		cutoff, maxParentsPerBatch, db.failedFeeds.encodeKeys())
	if err != nil {
		return false, err
	}
	return len(keys) > 0, db.failedFeeds.processKeys(keys, "expire events of feed", func(key int64) error {
		// The scan ends at the first retained event. Only the final UPDATE locks
		// the feed's row, so publishing is blocked only briefly.
		_, err := db.exec(ctx, `
			WITH oldest AS MATERIALIZED (
				SELECT position, recorded_at, sum(pg_column_size(data)) OVER (ORDER BY position ROWS UNBOUNDED PRECEDING) AS bytes
				FROM events WHERE organization_key = $1 AND position > (SELECT low_watermark FROM feeds WHERE organization_key = $1)
				ORDER BY position LIMIT $3
			), first_retained AS MATERIALIZED (
				SELECT position, recorded_at FROM oldest
				WHERE recorded_at >= $2 AND NOT (recorded_at > now() AND position < coalesce(`+lastClockStepBefore+`, 0)) OR bytes > $4 LIMIT 1
			), deleted AS (
				DELETE FROM events WHERE organization_key = $1 AND position >= (SELECT position FROM oldest LIMIT 1)
					AND position <= coalesce((SELECT position - 1 FROM first_retained), (SELECT max(position) FROM oldest))
				RETURNING position
			)
			UPDATE feeds SET low_watermark = greatest(low_watermark, d.position),
				low_watermark_at = CASE WHEN d.position > low_watermark THEN (SELECT recorded_at FROM oldest WHERE position = d.position) ELSE low_watermark_at END,
				clock_steps = ARRAY(SELECT step FROM unnest(clock_steps) step WHERE step > greatest(low_watermark, d.position)),
				oldest_retained_at = least(greatest(now(), $2),
					coalesce((SELECT recorded_at FROM first_retained), (SELECT max(least(recorded_at, $2 - interval '1 microsecond')) FROM oldest)))
			FROM (SELECT max(position) AS position FROM deleted) d
			WHERE organization_key = $1`, key, cutoff, maxExpiredRows, maxExpiredBytes)
		return err
	})
}

// ExpireDeliveries deletes finished deliveries and stats buckets older than cutoff. A
// webhook with an unfinished delivery is checked again within an hour.
func (db *DB) ExpireDeliveries(ctx context.Context, cutoff time.Time) (found bool, err error) {
	ids, err := db.queryColumn[int64](ctx, `
		SELECT id FROM webhooks WHERE oldest_retained_at < $1 AND id <> ALL ($3::bigint[]) ORDER BY oldest_retained_at LIMIT $2`,
		cutoff, maxParentsPerBatch, db.failedWebhooks.encodeKeys())
	if err != nil {
		return false, err
	}
	return len(ids) > 0, db.failedWebhooks.processKeys(ids, "expire deliveries of webhook", func(id int64) error {
		_, err := db.exec(ctx, `
			WITH deleted AS (
				DELETE FROM deliveries WHERE ctid = ANY (ARRAY(
					SELECT ctid FROM deliveries WHERE webhook_id = $1 AND created_at < $2 AND status NOT IN ('PENDING', 'RETRYING')
					ORDER BY created_at LIMIT $3))
				RETURNING 1
			), deleted_stats AS (
				DELETE FROM attempt_stats WHERE ctid = ANY (ARRAY(
					SELECT ctid FROM attempt_stats WHERE webhook_id = $1 AND resolution_seconds IN (60, 3600) AND start < $2
						AND start + make_interval(secs => resolution_seconds) < $2 LIMIT $3))
				RETURNING 1
			)
			UPDATE webhooks SET oldest_retained_at = least(greatest(now(), $2),
				(SELECT min(created_at) FROM deliveries WHERE webhook_id = $1 AND created_at >= $2),
				(SELECT min(start) + interval '1 hour' FROM attempt_stats WHERE webhook_id = $1 AND resolution_seconds = 3600 AND start >= $2 - interval '1 hour'),
				(SELECT $2 + interval '1 hour' FROM deliveries WHERE webhook_id = $1 AND status IN ('PENDING', 'RETRYING') LIMIT 1))
			WHERE id = $1 AND (SELECT count(*) FROM deleted) < $3 AND (SELECT count(*) FROM deleted_stats) < $3`, id, cutoff, maxExpiredRows)
		return err
	})
}

// ExpireSessions deletes the console links and sessions that expired before cutoff.
func (db *DB) ExpireSessions(ctx context.Context, cutoff time.Time) (found bool, err error) {
	rowCount, err := db.exec(ctx, `
		DELETE FROM credentials WHERE id = ANY (ARRAY(SELECT id FROM credentials WHERE kind <> 'key' AND expires_at < $1 LIMIT $2))`, cutoff, maxExpiredRows)
	return rowCount > 0, err
}

// ProcessPendingDeletions deletes the events of deleted organizations, and the
// deliveries and stats of deleted webhooks.
func (db *DB) ProcessPendingDeletions(ctx context.Context) (found bool, err error) {
	keys, err := db.queryColumn[int64](ctx, `SELECT key FROM pending_deletions WHERE key <> ALL ($2::bigint[]) LIMIT $1 FOR UPDATE SKIP LOCKED`,
		maxParentsPerBatch, db.failedDeletions.encodeKeys())
	if err != nil {
		return false, err
	}
	return len(keys) > 0, db.failedDeletions.processKeys(keys, "process pending deletion", func(key int64) error {
		return db.transaction(ctx, func(ctx context.Context, tx *sqlx.Tx) error { return deletePendingBatch(ctx, tx, key) })
	})
}

// deletePendingBatch does nothing if another process is deleting the rows of key.
func deletePendingBatch(ctx context.Context, tx *sqlx.Tx, key int64) error {
	var kinds []string
	err := tx.SelectContext(ctx, &kinds, `SELECT kind FROM pending_deletions WHERE kind IN ('feed', 'deliveries') AND key = $1 FOR UPDATE SKIP LOCKED`, key)
	if err != nil || len(kinds) == 0 {
		return err
	}
	var rowCount int64
	if err := tx.GetContext(ctx, &rowCount, deleteStatements[kinds[0]], key, maxDeletedRows); err != nil || rowCount >= maxDeletedRows {
		return err
	}
	// A short batch may not be the last: it misses a delivery whose ctid a concurrent update changed.
	_, err = tx.ExecContext(ctx, `
		DELETE FROM pending_deletions WHERE kind = $1 AND key = $2
			AND (kind <> 'deliveries' OR NOT EXISTS (SELECT FROM deliveries WHERE webhook_id = $2))`, kinds[0], key)
	return err
}

// deleteStatements maps pending_deletions.kind to a statement that deletes one batch
// and returns the row count.
var deleteStatements = map[string]string{
	"feed": `
		WITH deleted AS (DELETE FROM events WHERE ctid = ANY (ARRAY(SELECT ctid FROM events WHERE organization_key = $1 ORDER BY position LIMIT $2)) RETURNING 1)
		SELECT count(*) FROM deleted`,
	"deliveries": `
		WITH deleted AS (DELETE FROM deliveries WHERE ctid = ANY (ARRAY(SELECT ctid FROM deliveries WHERE webhook_id = $1 ORDER BY created_at LIMIT $2)) RETURNING 1),
		deleted_stats AS (DELETE FROM attempt_stats WHERE ctid = ANY (ARRAY(SELECT ctid FROM attempt_stats WHERE webhook_id = $1 LIMIT $2)) RETURNING 1)
		SELECT (SELECT count(*) FROM deleted) + (SELECT count(*) FROM deleted_stats)`,
}
