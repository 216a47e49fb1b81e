package db

import (
	"context"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq/oid"

	"github.com/hookline/hookline/internal/webhook"
)

type closedStatsBucket struct {
	webhook webhook.ID
	*webhook.StatsBucket
}

// insertStatsBuckets concatenates the buckets of a period that closes more than once.
const insertStatsBuckets = `
	INSERT INTO attempt_stats (webhook_id, resolution_seconds, start, counts)
	SELECT webhook_id, resolution_seconds, start, string_agg(counts, '')
	FROM unnest($1::bigint[], $2::bigint[], $3::timestamptz[], $4::bytea[]) closed (webhook_id, resolution_seconds, start, counts)
	GROUP BY webhook_id, resolution_seconds, start
	ON CONFLICT (webhook_id, resolution_seconds, start) DO UPDATE SET counts = attempt_stats.counts || excluded.counts`

func writeStatsBuckets(ctx context.Context, tx preparedTx, buckets []closedStatsBucket) error {
	if len(buckets) == 0 {
		return nil
	}
	_, err := tx.prepared(ctx, insertStatsBuckets).ExecContext(ctx,
		encodeInt8Array(buckets, func(b closedStatsBucket) webhook.ID { return b.webhook }),
		encodeInt8Array(buckets, func(b closedStatsBucket) int64 { return int64(b.Resolution.Seconds()) }),
		encodeTimestampArray(buckets, func(b closedStatsBucket) time.Time { return b.Start }),
		encodeArray(oid.T_bytea, buckets, 64, func(buf []byte, b closedStatsBucket) []byte { return b.Encode(buf) }))
	return err
}

// ForEachStatsBucket calls visit with each of the given webhooks' buckets of one
// resolution, from the bucket that contains since through the open one. It holds
// one webhook's buckets in memory at a time.
func (db *DB) ForEachStatsBucket(ctx context.Context, ids []webhook.ID, resolution time.Duration, since time.Time, visit func(webhook.ID, *webhook.StatsBucket)) error {
	since = since.Truncate(resolution)
	const query = `
		SELECT id, open_stats_buckets || coalesce((
			SELECT string_agg(counts, '') FROM attempt_stats WHERE webhook_id = w.id AND resolution_seconds = $2 AND start >= $3
		), '') FROM webhooks w WHERE id = ANY ($1::bigint[])`
	return db.withStatement(ctx, query, func(ctx context.Context, stmt *sqlx.Stmt) error {
		rows, err := stmt.QueryContext(ctx, encodeInt8Array(ids, identity), int64(resolution.Seconds()), since)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var id webhook.ID
			var encoded []byte
			if err := rows.Scan(&id, &encoded); err != nil {
				return err
			}
			for len(encoded) > 0 {
				var bucket webhook.StatsBucket
				if encoded, err = bucket.Decode(encoded); err != nil {
					return err
				}
				if bucket.Resolution == resolution && !bucket.Start.Before(since) {
					visit(id, &bucket)
				}
			}
		}
		return rows.Err()
	})
}
