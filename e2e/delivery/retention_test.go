package delivery_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

const retentionPeriod = 30 * 24 * time.Hour

// backdateRows makes all stored events and deliveries older than retentionPeriod.
func (db testDatabase) backdateRows() {
	db.t.Helper()
	db.exec(`
		UPDATE events SET recorded_at = recorded_at - interval '31 days';
		UPDATE deliveries SET created_at = created_at - interval '31 days';
		UPDATE webhooks SET oldest_retained_at = oldest_retained_at - interval '31 days', cursor_at = cursor_at - interval '31 days';
		UPDATE feeds SET oldest_retained_at = oldest_retained_at - interval '31 days'`)
}

func TestRetentionSkipsUnexpiredRowsAndDeletesInBatches(t *testing.T) {
	t.Parallel()
	const rowCount = 12_000
	api := serveAPI(t, "")
	hook, db := newWebhook(t, api, vars{"eventTypes": []string{"fresh.*"}}), openDatabase(t, api)
	hook.api.Publish(hook.org, "old.one", `{}`, vars{"idempotencyKey": "first"})
	db.exec(fmt.Sprintf(`
		INSERT INTO events SELECT organization_key, n, recorded_at, created_at, gen_random_uuid(), type, api_version, branch_id, object_type,
			object_id, collection, tags, data_class, min_role, traceparent, n::text, fingerprint, data FROM events, generate_series(2, %[1]d) n;
		UPDATE feeds SET head = %[1]d;
		UPDATE webhooks SET cursor = %[1]d;
		INSERT INTO deliveries SELECT id, n, n, n, now(), gen_random_uuid(), false, 'EVENT', 'SUCCEEDED', 'old.one', '', '', '', '[]'
			FROM webhooks, generate_series(1, %[1]d) n;
		INSERT INTO attempt_stats SELECT id, 60, now() - interval '31 days' - n * interval '1 minute', '' FROM webhooks, generate_series(1, %[1]d) n`, rowCount))
	expireByTable := map[string]func(context.Context, time.Time) (bool, error){"events": api.DB.ExpireEvents, "deliveries": api.DB.ExpireDeliveries}

	lock, err := db.BeginTx(t.Context(), nil)
	requireNoError(t, err)
	_, err = lock.ExecContext(t.Context(), `LOCK events, deliveries, attempt_stats`) // Any query of these tables now times out.
	requireNoError(t, err)
	for table, expire := range expireByTable {
		found, err := expire(t.Context(), time.Now().Add(-retentionPeriod))
		assertEqual(t, "result of expiring recent "+table, []any{found, err}, []any{false, nil})
	}
	requireNoError(t, lock.Rollback())

	db.backdateRows()
	ids := []string{hook.api.Publish(hook.org, "fresh.one", `{}`)}
	for table, expire := range expireByTable {
		before := db.countRows(table)
		_, err := expire(t.Context(), time.Now().Add(-retentionPeriod))
		requireNoError(t, err)
		assertEqual(t, "rows deleted in one batch of "+table, before-db.countRows(table), 5000)
	}

	startDispatcher(t, api)
	harness.WaitUntil(t, "all expired rows are deleted", func() bool {
		ids = append(ids, hook.api.Publish(hook.org, "fresh.one", `{}`))
		return db.countRows("events WHERE type = 'old.one'")+db.countRows("deliveries WHERE event_type = 'old.one'")+db.countRows("attempt_stats WHERE counts = ''") == 0
	})
	ids = append(ids, hook.api.Publish(hook.org, "fresh.one", `{}`, vars{"idempotencyKey": "first"}))
	hook.expectEvents(0, ids...)
	hook.waitForDeliveries(repeatText(len(ids), "SUCCEEDED:1"))
	assertEqual(t, "events in the feed", len(listEvents(hook.api, hook.org)), len(ids))
	db.waitForNoRows(`feeds, webhooks WHERE least(feeds.oldest_retained_at, webhooks.oldest_retained_at) < now() - interval '1 day'`)
}

func TestExpiredBacklogIsLoggedAndLaterEventsAreDelivered(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, slowRetryPolicy)
	hook, db := newWebhook(t, s), openDatabase(t, s)
	hook.expectEvents(0, hook.publish(1)...)
	hook.update(vars{"status": "PAUSED"})
	hook.publish(5)
	db.waitUntilIdle()
	db.backdateRows()
	ids := hook.publish(2)
	hook.waitForDeliveries("")
	db.waitForNoRows("events WHERE position <= 6")

	hook.resume("BACKLOG")
	assertEqual(t, "sequence numbers", collectSequences(hook.expectEvents(1, ids...)), []int64{3, 4})
	assertContains(t, "log entry note", hook.waitForDeliveries("SKIPPED:0 SUCCEEDED:1 SUCCEEDED:1")[0].Note, "expired")
}

func TestExpiredBlockingDeliveryStaysInTheLog(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, slowRetryPolicy)
	hook, db := newWebhook(t, s), openDatabase(t, s)
	expiredIDs, _ := hook.publishAndBlock(1)
	hook.update(vars{"status": "PAUSED"})
	db.waitUntilIdle()
	db.backdateRows()
	ids := hook.publish(1)
	db.waitForNoRows("events WHERE position = 1")

	hook.SetStatuses(200)
	hook.resume("BACKLOG")
	assertEqual(t, "sequence numbers", collectSequences(hook.expectEvents(1, ids...)), []int64{2})
	db.exec(`UPDATE webhooks SET oldest_retained_at = now() - interval '31 days'`)
	db.waitForNoRows(`webhooks WHERE oldest_retained_at < now() - interval '30 days'`)
	lossEntry := hook.waitForDeliveries("SKIPPED:1 SUCCEEDED:1")[0]
	assertEqual(t, "event ID", lossEntry.EventID, expiredIDs[0])
	assertContains(t, "log entry note", lossEntry.Note, "expired")
}
