package db

import (
	"context"
	"testing"
	"time"
)

// runUntilDone calls deleteBatch until it finds no work, and returns the number of batches.
func (f dbFixture) runUntilDone(deleteBatch func(context.Context) (bool, error)) (batchCount int) {
	f.t.Helper()
	for ; batchCount < 20; batchCount++ {
		found, err := deleteBatch(f.t.Context())
		f.requireNoError(err)
		if !found {
			return batchCount
		}
	}
	f.t.Fatalf("work remains after %d batches", batchCount)
	return batchCount
}

func (f dbFixture) insertDeliveries(webhookID, count int, status string, age time.Duration) {
	f.t.Helper()
	f.mustExec(`
		INSERT INTO deliveries SELECT $1, position, (SELECT count(*) FROM deliveries), position, now() - make_interval(secs => $4),
			gen_random_uuid(), false, 'EVENT', $3, 'order.paid', '', '', '', '[]'
		FROM generate_series(1, $2::int) position`, webhookID, count, status, age.Seconds())
}

func TestExpireEventsDeletesAPrefixInBatches(t *testing.T) {
	f := newDBFixture(t)
	const expiredCount = maxExpiredRows + 10
	f.appendEvents(1, expiredCount+2)
	f.appendEvents(2, 1)
	f.mustExec(`UPDATE events SET recorded_at = to_timestamp(position) WHERE organization_key = 1 AND position <= $1`, expiredCount)
	f.mustExec(`UPDATE feeds SET oldest_retained_at = to_timestamp(0), low_watermark_at = to_timestamp(0)`)

	cutoff := time.Now().Add(-time.Hour)
	f.assertEqual("batches", f.runUntilDone(func(ctx context.Context) (bool, error) { return f.ExpireEvents(ctx, cutoff) }), 2)
	f.assertEqual("retained events", f.countRows(`events`), 3)
	feed, err := f.GetFeed(t.Context(), 1)
	f.requireNoError(err)
	f.assertEqual("low watermark and its time", []int64{feed.LowWatermark, feed.LowWatermarkAt.Unix()}, []int64{expiredCount, expiredCount})
}

func TestFutureDatedEventsExpireWithTheClockStepAfterThem(t *testing.T) {
	f := newDBFixture(t)
	f.appendEvents(1, 2)
	f.mustExec(`UPDATE events SET recorded_at = now() + interval '1 year'; UPDATE feeds SET head_at = now() + interval '1 year'`)
	step, retained := f.appendEvents(1, 1)[0], f.appendEvents(1, 1)[0]

	for _, c := range []struct {
		cutoff        time.Time
		expectedCount int
	}{{step.RecordedAt, 4}, {retained.RecordedAt, 1}} {
		f.mustExec(`UPDATE feeds SET oldest_retained_at = to_timestamp(0)`)
		f.runUntilDone(func(ctx context.Context) (bool, error) { return f.ExpireEvents(ctx, c.cutoff) })
		f.assertEqual("retained events", f.countRows(`events`), c.expectedCount)
	}
	feed, err := f.GetFeed(t.Context(), 1)
	f.requireNoError(err)
	f.assertEqual("time of the low watermark", feed.LowWatermarkAt, step.RecordedAt)
	f.assertEqual("feeds with clock steps", f.countRows(`feeds WHERE clock_steps <> '{}'`), 0)
}

func TestExpireDeliveriesKeepsUnfinishedAndRecentRows(t *testing.T) {
	f := newDBFixture(t)
	f.insertWebhooks(1)
	f.insertDeliveries(1, maxExpiredRows+1, "SUCCEEDED", 48*time.Hour)
	for _, status := range []string{"DEAD_LETTERED", "RETRYING", "PENDING"} {
		f.insertDeliveries(1, 1, status, 48*time.Hour)
	}
	f.insertDeliveries(1, 1, "SKIPPED", time.Hour)
	f.mustExec(`
		UPDATE webhooks SET oldest_retained_at = to_timestamp(0);
		INSERT INTO attempt_stats VALUES (1, 60, now() - interval '24.5 hours', 'expired'), (1, 3600, now() - interval '24.5 hours', 'overlapping')`)

	cutoff := time.Now().Add(-24 * time.Hour)
	f.assertEqual("batches", f.runUntilDone(func(ctx context.Context) (bool, error) { return f.ExpireDeliveries(ctx, cutoff) }), 2)
	f.assertEqual("deliveries", f.mustQuery[string](`SELECT string_agg(status, ' ' ORDER BY status) FROM deliveries`), "PENDING RETRYING SKIPPED")
	f.assertEqual("stats buckets", f.mustQuery[string](`SELECT string_agg(counts, ' ') FROM attempt_stats`), "overlapping")
}

func TestExpireSessionsKeepsAPIKeysAndValidSessions(t *testing.T) {
	f := newDBFixture(t)
	f.mustExec(`
		INSERT INTO credentials (id, kind, token_hash, name, scopes, role, expires_at)
		SELECT kind || ' ' || hours, kind, (kind || hours)::bytea, '', '{}', 'ADMIN', now() + make_interval(hours => hours)
		FROM (VALUES ('key', -1), ('link', -1), ('session', -1), ('session', 1)) v (kind, hours)`)
	f.runUntilDone(func(ctx context.Context) (bool, error) { return f.ExpireSessions(ctx, f.Now()) })
	f.assertEqual("credentials", f.mustQuery[string](`SELECT string_agg(id, ', ' ORDER BY id) FROM credentials`), "key -1, session 1")
}

func TestPendingDeletionsDeleteOnlyTheListedRows(t *testing.T) {
	f := newDBFixture(t)
	f.appendEvents(1, maxDeletedRows+1)
	f.appendEvents(2, 1)
	f.insertDeliveries(1, 1, "SUCCEEDED", 0)
	f.insertDeliveries(2, maxDeletedRows+1, "RETRYING", 0)
	f.mustExec(`
		INSERT INTO attempt_stats VALUES (1, 60, now(), ''), (2, 60, now(), '');
		INSERT INTO pending_deletions VALUES ('feed', 1), ('deliveries', 2)`)

	f.assertEqual("batches", f.runUntilDone(f.ProcessPendingDeletions), 2)
	f.assertEqual("pending deletions", f.countRows(`pending_deletions`), 0)
	f.assertEqual("keys of the remaining events, deliveries and stats buckets", f.mustQuery[string](`
		SELECT concat((SELECT array_agg(organization_key) FROM events), (SELECT array_agg(webhook_id) FROM deliveries), (SELECT array_agg(webhook_id) FROM attempt_stats))`),
		"{2}{1}{1}")
}
