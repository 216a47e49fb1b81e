package main

import (
	"database/sql"
	"fmt"
	"time"

	"github.com/lib/pq"

	"github.com/hookline/hookline/internal/webhook"
)

const day = 24 * time.Hour

// The intervals, in feed positions, between events that have the rare type, the same object ID, and
// a dead-lettered delivery.
const (
	rareTypeInterval   = 50_000
	sameObjectInterval = 100_000
	failureInterval    = 20_000
)

// A seedConfig describes a feed that is inserted directly into the tables, because publishing it
// would be too slow and could not backdate it.
type seedConfig struct {
	eventCount, dataBytes int
	start                 time.Time
	duration              time.Duration
	webhookID             string // the ID of a webhook that has received every event; may be empty
}

func (config seedConfig) eventInterval() time.Duration {
	return (config.duration / time.Duration(config.eventCount)).Truncate(time.Microsecond)
}

// formatSeededEventID returns the ID of the event at position. Like real IDs, they increase with
// the position.
func formatSeededEventID(position int) string { return fmt.Sprintf("evt_%032x", position) }

// seededRowsSQL is a subquery with one row per event. $1 is the event count, $2 the start time, and
// $3 the interval between events in microseconds.
var seededRowsSQL = fmt.Sprintf(`(
	SELECT position, $2::timestamptz + position * $3::bigint * interval '1 microsecond' AS recorded_at,
		lpad(to_hex(position), 32, '0')::uuid AS event_id,
		CASE WHEN position %% %d = 1 THEN 'refund.created'
			WHEN position %% 3 = 0 THEN 'order.updated' ELSE 'order.created' END AS type,
		(position %% %d)::text AS object_id, position %% %d = 1 AS failed
	FROM (SELECT generate_series(1, $1::bigint) AS position) positions
) seeded`, rareTypeInterval, sameObjectInterval, failureInterval)

// seedDatabase stops the server and inserts the feed of its only organization.
func (s *server) seedDatabase(config seedConfig) {
	t := s.t
	s.stop()
	db, postgres := t.startPostgres(s.dataDir, "max_wal_size=8GB", "wal_level=minimal", "max_wal_senders=0", "autovacuum=off")
	lastRecordedAt := config.start.Add(config.eventInterval() * time.Duration(config.eventCount))
	t.execSQL(db, `UPDATE feeds SET head = $1, head_at = $2, low_watermark_at = $3, oldest_retained_at = $3`,
		config.eventCount, lastRecordedAt, config.start)
	t.execSQL(db, `UPDATE webhooks SET cursor_at = $1, oldest_retained_at = $1`, config.start)

	tasks := []func(){func() { t.seedFeed(db, config) }}
	if id, ok := webhook.ParseID(config.webhookID); ok {
		t.execSQL(db, `UPDATE webhooks SET cursor = $2, sequence = $2, cursor_at = $3 WHERE id = $1`, id,
			config.eventCount, lastRecordedAt)
		tasks = append(tasks, func() { t.seedDeliveries(db, config, id) })
	}
	t.runConcurrently(tasks...)
	t.failOnError(db.Close())
	t.failOnError(postgres.Stop())
}

func (t *trial) seedFeed(db *sql.DB, config seedConfig) {
	t.execSQL(db, `
		INSERT INTO events (organization_key, position, recorded_at, created_at, id, type, api_version, branch_id, object_type,
			object_id, collection, data_class, min_role, traceparent, idempotency_key, fingerprint, data)
		SELECT (SELECT key FROM organizations), position, recorded_at, recorded_at, event_id, type, '1', '', 'order',
			object_id, '', '', 'VIEWER', '', '', '',
			convert_to('{"probe":"`+probeMarker+`0.' || position || '.0~"' || $4 || '}', 'UTF8')
		FROM `+seededRowsSQL, config.eventCount, config.start, config.eventInterval().Microseconds(), buildFiller(config.dataBytes))
	t.execSQL(db, `INSERT INTO published_types SELECT key, unnest('{order.created,order.updated,refund.created}'::text[]) FROM organizations`)
	t.execSQL(db, `VACUUM ANALYZE events`)
}

func (t *trial) seedDeliveries(db *sql.DB, config seedConfig, id webhook.ID) {
	t.execSQL(db, `
		INSERT INTO deliveries (webhook_id, position, nonce, sequence, created_at, event_id, thin, kind, status, event_type,
			style, note, test_body, attempts)
		SELECT $4, position, position, position, recorded_at, event_id, false, 'EVENT',
			CASE WHEN failed THEN 'DEAD_LETTERED' ELSE 'SUCCEEDED' END, type, 'snake_case', '', '', convert_to(
				'[{"n":1,"url":"https://example.com/webhooks","at":' || $5::bigint + position * $3 || ',"took":42000,"status":' ||
				CASE WHEN failed THEN '500,"error":"HTTP_STATUS"' ELSE '200' END || '}]', 'UTF8')
		FROM `+seededRowsSQL, config.eventCount, config.start, config.eventInterval().Microseconds(), id, config.start.UnixMicro())
	t.seedAttemptStats(db, config, id)
	t.execSQL(db, `VACUUM ANALYZE deliveries, attempt_stats`)
}

// seedAttemptStats inserts attempt statistics for every minute of the seeded period.
func (t *trial) seedAttemptStats(db *sql.DB, config seedConfig, id webhook.ID) {
	var openBuckets webhook.OpenStatsBuckets
	var resolutions, starts []int64
	var counts [][]byte
	minutes := int(config.duration / time.Minute)
	for minute := range minutes {
		at, elapsed := config.start.Add(time.Duration(minute)*time.Minute), time.Duration(20+minute%60)*time.Millisecond
		for range max(1, config.eventCount/minutes) {
			for _, closed := range openBuckets.Record(at, elapsed, true) {
				resolutions, starts = append(resolutions, int64(closed.Resolution.Seconds())), append(starts, closed.Start.Unix())
				counts = append(counts, closed.Encode(nil))
			}
		}
	}
	t.execSQL(db, `
		INSERT INTO attempt_stats (webhook_id, resolution_seconds, start, counts)
		SELECT $1, unnest($2::bigint[]), to_timestamp(unnest($3::bigint[])), unnest($4::bytea[])`,
		id, pq.Array(resolutions), pq.Array(starts), pq.Array(counts))
}
