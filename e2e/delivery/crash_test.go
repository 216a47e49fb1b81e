package delivery_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

func TestSIGTERMFinishesInFlightRequestWithoutDuplicates(t *testing.T) {
	t.Parallel()
	api := serveAPI(t, slowRetryPolicy)
	process, hook, db := spawnDispatcher(t, api), newWebhook(t, api), openDatabase(t, api)
	release := hook.stallRequest(40)
	ids := hook.publish(100)
	hook.WaitForRequests(40)
	requireNoError(t, process.Cmd.Process.Signal(syscall.SIGTERM))
	db.waitForNoRows("dispatchers WHERE NOT draining")
	release()
	db.waitForNoRows("dispatchers")

	startDispatcher(t, api)
	hook.waitForDeliveries(repeatText(100, "SUCCEEDED:1"))
	assertEqual(t, "last sequence number", hook.expectEvents(0, ids...)[99].Sequence, 100)
}

func TestSIGKILLLosesNoEventAndDuplicatesAreIdentical(t *testing.T) {
	t.Parallel()
	api := serveAPI(t, slowRetryPolicy)
	process, single := spawnDispatcher(t, api), newWebhook(t, api)
	batched := addWebhook(t, single.api, single.org, vars{"batchSize": 10})
	single.stallRequest(40)
	batched.stallRequest(4)
	ids := single.publish(100)
	single.WaitForRequests(40)
	batched.WaitForRequests(4)
	process.Stop(syscall.SIGKILL)
	startDispatcher(t, api) // It claims the webhooks when the lease expires.

	for hook, minRequestCount := range map[*webhookFixture]int{single: 100, batched: 10} {
		hook.AllowExtraRequests() // The number of duplicates depends on the last checkpoint.
		requests := hook.waitForEvent(ids[99])
		assertEqual(t, "event IDs in order of first arrival", collectDistinctEventIDs(t, requests), ids)
		assertEqual(t, "the in-flight request was resent", len(requests) > minRequestCount, true)
		hook.waitForDeliveries(repeatText(100, "SUCCEEDED:1"))
		first := map[string]harness.Request{}
		for _, r := range requests {
			assertEqual(t, "attempt number", r.Header.Get("X-Hookline-Attempt"), "1")
			if original, ok := first[r.ID]; ok {
				assertEqual(t, "duplicate's delivery ID and body", getDeliveryID(r)+string(r.Body), getDeliveryID(original)+string(original.Body))
			}
			first[r.ID] = r
		}
		assertEqual(t, "last sequence number", collectEnvelopes(requests)[len(collectEnvelopes(requests))-1].Sequence, 100)
	}
}

func TestUpdateAfterCrashReusesNoSequenceNumber(t *testing.T) {
	t.Parallel()
	api := serveAPI(t, slowRetryPolicy)
	process, edited := spawnDispatcher(t, api), newWebhook(t, api)
	add := func(fields ...vars) *webhookFixture { return addWebhook(t, edited.api, edited.org, fields...) }
	batched, replayed, dropped, idle := add(vars{"batchSize": 4}), add(), add(), add()
	for _, hook := range []*webhookFixture{edited, batched, replayed, dropped} {
		hook.stallRequest(3)
	}
	ids := edited.publish(20)
	for _, hook := range []*webhookFixture{edited, batched, replayed, dropped} {
		hook.WaitForRequests(3)
	}
	idle.waitForDeliveries(repeatText(20, "SUCCEEDED:1"))
	replayed.waitForDeliveries(repeatText(2, "SUCCEEDED:1"))
	killDispatcher(t, api, process)

	oddEventsOnly := vars{"condition": "data.n in [1, 3, 5, 7, 9, 11, 13, 15, 17, 19] || type == 'last.one'"}
	edited.update(oddEventsOnly)
	batched.update(oddEventsOnly)
	idle.update(oddEventsOnly)
	replayed.replay(distantPast)
	dropped.resume("NOW")
	last := edited.api.Publish(edited.org, "last.one", `{}`)
	startDispatcher(t, api)

	for _, hook := range []*webhookFixture{edited, batched, replayed, dropped} {
		hook.AllowExtraRequests() // The number of duplicates depends on the last checkpoint.
		collectDistinctEventIDs(t, hook.waitForEvent(last))
	}
	replayed.expectEvents(3, append(ids, last)...)
	assertEqual(t, "next sequence number of the webhook with no unconfirmed request", idle.expectEvents(20, last)[0].Sequence, 21)
}

func TestSuspendedDispatcherIsFencedAfterSIGCONT(t *testing.T) {
	t.Parallel()
	api := serveAPI(t, slowRetryPolicy)
	process, hook := spawnDispatcher(t, api), newWebhook(t, api)
	release := hook.stallRequest(1)
	ids := hook.publish(10)
	hook.WaitForRequests(1)
	requireNoError(t, process.Cmd.Process.Signal(syscall.SIGSTOP))
	startDispatcher(t, api)
	hook.expectEvents(1, ids...)

	release()
	requireNoError(t, process.Cmd.Process.Signal(syscall.SIGCONT))
	process.WaitForOutput(t, "lost the lease")
	hook.expectEvents(1, append(ids, hook.publish(1)...)...)
	hook.waitForDeliveries(repeatText(11, "SUCCEEDED:1"))
}

func TestLostLeaseCancelsRequestWithoutCountingAttempt(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, `delivery: {timeout: 5m}`)
	hook := newWebhook(t, s)
	hook.stallRequest(1)
	ids := hook.publish(2)
	hook.WaitForRequests(1)
	openDatabase(t, s).exec(`UPDATE dispatchers SET is_expired = true`)
	assertEqual(t, "sequence numbers", collectSequences(hook.expectEvents(1, ids...)), []int64{1, 2})
	hook.waitForDeliveries("SUCCEEDED:1 SUCCEEDED:1")
}

func TestSendingStopsWhileCheckpointsFail(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, "")
	hook := newWebhook(t, s, vars{"requestsPerSecond": 50})
	hook.expectEvents(0, hook.publish(1)...)
	hook.waitForDeliveries("SUCCEEDED:1")
	db := openDatabase(t, s)
	db.exec(`ALTER TABLE deliveries ADD CONSTRAINT reject_all CHECK (false) NOT VALID`)
	ids := hook.publish(30)
	harness.WaitUntil(t, "6 checkpoint commits have failed", func() bool { return strings.Count(s.Log.String(), "cannot commit checkpoints") >= 6 })
	assertEqual(t, "at most 10 requests (200 ms) were sent without a checkpoint", len(hook.Requests()) <= 1+10, true)
	db.exec(`ALTER TABLE deliveries DROP CONSTRAINT reject_all`)
	hook.expectEvents(1, ids...)
	hook.waitForDeliveries(repeatText(31, "SUCCEEDED:1"))
}

func TestDispatchersRebalanceWebhooksWithoutDuplicates(t *testing.T) {
	t.Parallel()
	api, first := harness.ServeSeparately(t, harness.NewConfig(t, ""))
	db, hooks := openDatabase(t, api), []*webhookFixture{newWebhook(t, api)}
	for range 19 {
		hooks = append(hooks, addWebhook(t, api.Operator, hooks[0].org))
	}
	ids := hooks[0].publish(5)
	hooks[0].WaitForMinRequests(1)
	startDispatcher(t, api)
	harness.WaitUntil(t, "both dispatchers hold leases", func() bool {
		ids = append(ids, hooks[0].publish(1)...)
		return db.countRows(`(SELECT DISTINCT dispatcher_id FROM webhooks WHERE dispatcher_id IS NOT NULL) lease_holders`) == 2
	})
	ids = append(ids, hooks[0].publish(20)...)
	requireNoError(t, first.Stop())
	ids = append(ids, hooks[0].publish(5)...)
	for _, hook := range hooks {
		assertEqual(t, "last sequence number", hook.expectEvents(0, ids...)[len(ids)-1].Sequence, int64(len(ids)))
		assertEqual(t, "overlapping requests", hook.OverlapCount(), 0)
	}
}

func TestLockedRowOfExpiredDispatcherBlocksNoOtherWebhook(t *testing.T) {
	t.Parallel()
	api := serveAPI(t, "")
	locked, db := newWebhook(t, api), openDatabase(t, api)
	db.exec(`INSERT INTO dispatchers (id, ttl) VALUES (1, '0 seconds'); UPDATE webhooks SET dispatcher_id = 1`)
	unlocked := addWebhook(t, locked.api, locked.org)
	tx, err := db.BeginTx(t.Context(), nil)
	requireNoError(t, err)
	_, err = tx.ExecContext(t.Context(), `SELECT FROM webhooks WHERE dispatcher_id = 1 FOR NO KEY UPDATE`)
	requireNoError(t, err)
	ids := locked.publish(1)

	startDispatcher(t, api)
	unlocked.expectEvents(0, ids...)
	requireNoError(t, tx.Rollback())
	locked.expectEvents(0, ids...)
}
