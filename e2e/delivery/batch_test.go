package delivery_test

import (
	"strings"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

func collectBatchSizes(requests []harness.Request) (counts []int) {
	for _, r := range requests {
		counts = append(counts, len(r.Events))
	}
	return counts
}

func TestBatches(t *testing.T) {
	t.Parallel()
	api := serveSeparately(t, slowRetryPolicy)
	batchSizeFive := vars{"batchSize": 5}
	publishLarge := func(hook *webhookFixture, count int) (ids []string) {
		hook.update(vars{"status": "PAUSED"})
		for range count {
			ids = append(ids, hook.api.Publish(hook.org, "big.one", `{"x":"`+strings.Repeat("a", 400<<10)+`"}`))
		}
		hook.resume("BACKLOG")
		return ids
	}

	runParallel(t, "contain the backlog in order, with one log entry per event", func(t *testing.T) {
		hook := newWebhook(t, api, batchSizeFive)
		ids := hook.publish(12)
		requests := hook.expectEvents(0, ids...)
		assertEqual(t, "batch sizes", collectBatchSizes(requests), []int{5, 5, 2})
		for _, r := range requests {
			assertSignedBy(t, r, hook.secret)
			assertContains(t, "request body", string(r.Body), `{"id":"`+r.Header.Get("webhook-id")+`","type":"webhook.batch","events":[{"id":"evt_`)
			assertContains(t, "batch ID", r.ID, "bat_")
		}
		assertEqual(t, "two batches share an ID", requests[0].ID == requests[1].ID, false)
		for i, e := range hook.waitForDeliveries(repeatText(12, "SUCCEEDED:1")) {
			assertEqual(t, "log entry", []any{e.EventID, e.Sequence, collectSequences(requests)[i]}, []any{ids[i], int64(i + 1), int64(i + 1)})
			assertContains(t, "batch request body", string(requests[i/5].Body), e.RequestBody)
		}
	})

	runParallel(t, "do not delay a single event", func(t *testing.T) {
		hook := newWebhook(t, api, vars{"batchSize": 1000})
		assertEqual(t, "batch sizes", collectBatchSizes(hook.expectEvents(0, hook.publish(1)...)), []int{1})
	})

	runParallel(t, "are limited to 1 MiB", func(t *testing.T) {
		hook := newWebhook(t, api, batchSizeFive)
		assertEqual(t, "batch sizes", collectBatchSizes(hook.expectEvents(0, publishLarge(hook, 5)...)), []int{2, 2, 1})
	})

	runParallel(t, "are limited to 1 MiB when a retrying THIN batch becomes FULL", func(t *testing.T) {
		hook := newWebhook(t, api, batchSizeFive, vars{"payloadMode": "THIN"})
		hook.SetStatuses(500, 200)
		ids := publishLarge(hook, 5)
		hook.waitForDeliveries(repeatText(5, "RETRYING:1"))
		hook.update(vars{"payloadMode": "FULL", "status": "ACTIVE"})
		assertEqual(t, "batch sizes", collectBatchSizes(hook.expectEvents(1, ids...)), []int{2, 2, 1})
	})

	runParallel(t, "fail atomically, count as one failure, and are retried with the same members", func(t *testing.T) {
		hook := newWebhook(t, api, batchSizeFive)
		ids, _ := hook.publishAndBlock(3)
		ids = append(ids, hook.publish(3)...)
		got := hook.getState()
		assertEqual(t, "failure and backlog counts", []int{got.ConsecutiveFailures, got.Backlog.Count}, []int{1, 6})
		hook.SetStatuses(200)
		hook.mutateDelivery(redeliverMutation, hook.waitForDeliveries(repeatText(3, "RETRYING:1"))[1].ID)
		assertEqual(t, "retry body", string(hook.expectEvents(1, ids...)[0].Body), string(hook.Requests()[0].Body))
		hook.waitForDeliveries(repeatText(3, "SUCCEEDED:2") + repeatText(3, "SUCCEEDED:1"))
	})

	runParallel(t, "continue without a skipped member, which can be redelivered individually", func(t *testing.T) {
		hook := newWebhook(t, api, batchSizeFive)
		ids, _ := hook.publishAndBlock(3)
		hook.SetStatuses(200)
		skipped := hook.mutateDelivery(skipDeliveryMutation, hook.waitForDeliveries(repeatText(3, "RETRYING:1"))[1].ID)
		remaining := hook.expectEvents(1, ids[0], ids[2])
		assertEqual(t, "remaining members", []any{collectSequences(remaining), remaining[0].ID == hook.Requests()[0].ID}, []any{[]int64{1, 3}, false})
		hook.mutateDelivery(redeliverMutation, skipped.ID)
		assertEqual(t, "redelivered sequence numbers", collectSequences(hook.expectEvents(2, ids[1])), []int64{2})
		hook.waitForDeliveries("SUCCEEDED:2 SKIPPED:1 SUCCEEDED:2 SUCCEEDED:1")
	})

	runParallel(t, "finish the request in flight when paused", func(t *testing.T) {
		hook := newWebhook(t, api, batchSizeFive)
		release := hook.stallRequest(1)
		ids := hook.publish(5)
		hook.WaitForRequests(1)
		hook.update(vars{"status": "PAUSED"})
		ids = append(ids, hook.publish(3)...)
		release()
		hook.waitForDeliveries(repeatText(5, "SUCCEEDED:1"))
		hook.expectEvents(1, hook.mutateDelivery(testWebhookMutation, hook.id).EventID)
		hook.resume("BACKLOG")
		hook.expectEvents(2, ids[5:]...)
	})

	runParallel(t, "are rebuilt after a webhook update", func(t *testing.T) {
		hook := newWebhook(t, api, batchSizeFive)
		ids, _ := hook.publishAndBlock(6)
		hook.SetStatuses(200)
		hook.update(vars{"batchSize": 1, "condition": "data.n != 1", "status": "ACTIVE"})
		requests := hook.expectEvents(1, ids[0], ids[2], ids[3], ids[4], ids[5])
		assertEqual(t, "sequence numbers and event type", []any{collectSequences(requests), requests[0].Type}, []any{[]int64{1, 3, 4, 5, 6}, "order.paid"})
	})
}

func TestBatchIsDeadLetteredAtomically(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t, harness.Serve(t, `delivery: {retry_schedule: [10ms], disable_after_dead_letters: 2}`), vars{"batchSize": 3})
	hook.SetStatuses(500, 500, 200)
	hook.publish(4)
	hook.waitForDeliveries(repeatText(3, "DEAD_LETTERED:2") + "SUCCEEDED:1")
	hook.WaitForRequests(3)
}
