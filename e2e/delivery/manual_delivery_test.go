package delivery_test

import (
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

func TestPing(t *testing.T) {
	t.Parallel()
	api := serveSeparately(t, slowRetryPolicy)

	runParallel(t, "bypasses filters and a pause, and is not in the feed", func(t *testing.T) {
		hook := newWebhook(t, api, vars{"eventTypes": []string{"order.paid"}, "condition": "data.n > 5"})
		hook.update(vars{"status": "PAUSED"})
		hook.publish(10)
		hook.SetHandler(respondWith(200, "pong"))
		got := hook.mutateDelivery(testWebhookMutation, hook.id)
		r := hook.expectEvents(0, got.EventID)[0]
		assertSignedBy(t, r, hook.secret)
		assertEqual(t, "ping request", []any{r.Type, r.Test, r.Sequence, string(r.Body)}, []any{"webhook.ping", true, int64(0), got.RequestBody})
		assertEqual(t, "ping delivery", []string{got.Kind, got.Status, got.Attempts[0].ResponseExcerpt}, []string{"TEST", "SUCCEEDED", "pong"})
		assertEqual(t, "pings in the feed", len(listEvents(hook.api, hook.org, "webhook.*")), 0)
		hook.waitUntilStopped("PAUSED", "MANUAL")
		hook.api.ExpectError("conflict", redeliverMutation, vars{"id": got.ID})
	})

	runParallel(t, "changes no failure counter, and on success ends the backoff", func(t *testing.T) {
		hook := newWebhook(t, api)
		ids, blocking := hook.publishAndBlock(2)
		hook.SetStatuses(410)
		assertEqual(t, "status of a failed ping", hook.mutateDelivery(testWebhookMutation, hook.id).Status, "FAILED")
		after := hook.getState()
		assertEqual(t, "webhook state", []any{after.Status, after.ConsecutiveFailures, *after.Backlog.BlockedBy}, []any{"ACTIVE", 1, blocking})
		hook.SetStatuses(200)
		hook.expectEvents(2, hook.mutateDelivery(testWebhookMutation, hook.id).EventID, ids[0], ids[1])
	})

	runParallel(t, "waits for the request in flight", func(t *testing.T) {
		hook := newWebhook(t, api)
		release := hook.stallRequest(1)
		hook.publish(3)
		hook.WaitForRequests(1)
		done := make(chan error)
		go func() { done <- hook.api.Execute(testWebhookMutation, vars{"id": hook.id}, nil) }()
		harness.WaitUntil(t, "the ping is queued", func() bool { return len(hook.listDeliveries()) == 1 })
		assertEqual(t, "request count", len(hook.Requests()), 1)
		release()
		requireNoError(t, <-done)
		hook.WaitForRequests(4)
		assertEqual(t, "overlapping requests", hook.OverlapCount(), 0)
	})
}

func TestRedeliver(t *testing.T) {
	t.Parallel()
	api := serveSeparately(t, slowRetryPolicy)

	runParallel(t, "keeps the event and its sequence number, and makes one attempt", func(t *testing.T) {
		hook := newWebhook(t, api)
		ids := hook.publish(2)
		first := hook.waitForDeliveries("SUCCEEDED:1 SUCCEEDED:1")[0]
		hook.update(vars{"status": "DISABLED"})
		hook.SetStatuses(500, 200)
		hook.mutateDelivery(redeliverMutation, first.ID)
		hook.waitForDeliveries("SUCCEEDED:1 SUCCEEDED:1 FAILED:1")
		redelivery := hook.mutateDelivery(redeliverMutation, first.ID)
		hook.waitForDeliveries("SUCCEEDED:1 SUCCEEDED:1 FAILED:1 SUCCEEDED:1")
		r := hook.expectEvents(2, ids[0], ids[0])[1]
		assertEqual(t, "redelivery", []any{redelivery.Kind, string(r.Body), getDeliveryID(r), redelivery.ID == first.ID},
			[]any{"REDELIVERY", first.RequestBody, redelivery.ID, false})
		assertEqual(t, "consecutive failures", hook.getState().ConsecutiveFailures, 0)
	})

	runParallel(t, "retries the blocking delivery immediately", func(t *testing.T) {
		hook := newWebhook(t, api)
		ids, blocking := hook.publishAndBlock(2)
		hook.SetStatuses(200)
		assertEqual(t, "delivery ID", hook.mutateDelivery(redeliverMutation, blocking.ID).ID, blocking.ID)
		hook.expectEvents(1, ids...)
		hook.waitForDeliveries("SUCCEEDED:2 SUCCEEDED:1")
	})

	runParallel(t, "attempts the blocking delivery of a paused webhook once", func(t *testing.T) {
		hook := newWebhook(t, api)
		ids, blocking := hook.publishAndBlock(2)
		hook.update(vars{"status": "PAUSED"})
		hook.mutateDelivery(redeliverMutation, blocking.ID)
		hook.waitForDeliveries("RETRYING:2")
		assertEqual(t, "consecutive failures", hook.getState().ConsecutiveFailures, 1)
		hook.SetStatuses(200)
		hook.mutateDelivery(redeliverMutation, blocking.ID)
		hook.waitForDeliveries("SUCCEEDED:3")
		hook.expectEvents(2, ids[0], hook.mutateDelivery(testWebhookMutation, hook.id).EventID)
	})
}

func TestQueuedRedeliveryIsDroppedWhenAccessNarrows(t *testing.T) {
	t.Parallel()
	api, dispatcher := harness.ServeSeparately(t, harness.NewConfig(t, ""))
	hook := newWebhook(t, api)
	id := hook.api.Publish(hook.org, "order.paid", `{}`, vars{"collection": "closed"})
	first := hook.waitForDeliveries("SUCCEEDED:1")[0]
	requireNoError(t, dispatcher.Stop())
	assertEqual(t, "status without a dispatcher", hook.mutateDelivery(redeliverMutation, first.ID).Status, "PENDING")
	hook.update(vars{"access": vars{"role": "ADMIN", "collections": []string{"open"}}})

	startDispatcher(t, api)
	assertContains(t, "log entry note", hook.waitForDeliveries("SUCCEEDED:1 SKIPPED:0")[1].Note, "access")
	hook.expectEvents(0, id)
}

func TestRedeliverFailedSendsOnlyUndeliveredEventsInOrder(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t, serveSeparately(t, noRetryPolicy))
	hook.SetStatuses(500, 500, 200, 500, 500, 200)
	ids := hook.publish(5)
	const firstRound = "DEAD_LETTERED:1 DEAD_LETTERED:1 SUCCEEDED:1 DEAD_LETTERED:1 DEAD_LETTERED:1 "
	hook.mutateDelivery(redeliverMutation, hook.waitForDeliveries(firstRound)[1].ID)
	hook.waitForDeliveries(firstRound + "SUCCEEDED:1")

	assertEqual(t, "queued redeliveries", hook.redeliverFailed(), 3)
	assertEqual(t, "sequence numbers", collectSequences(hook.expectEvents(6, ids[0], ids[3], ids[4])), []int64{1, 4, 5})
	assertEqual(t, "redeliveries queued by a second call", hook.redeliverFailed(), 0)
}

func TestSkipDeliveryUnblocksNextEvent(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t, serveSeparately(t, slowRetryPolicy))
	ids, blocking := hook.publishAndBlock(3)
	hook.SetStatuses(200)
	assertEqual(t, "delivery status", hook.mutateDelivery(skipDeliveryMutation, blocking.ID).Status, "SKIPPED")
	assertEqual(t, "sequence numbers", collectSequences(hook.expectEvents(1, ids[1:]...)), []int64{2, 3})
	hook.api.ExpectError("conflict", skipDeliveryMutation, vars{"id": blocking.ID})
	assertEqual(t, "queued redeliveries", hook.redeliverFailed(), 1)
	hook.expectEvents(3, ids[0])
}
