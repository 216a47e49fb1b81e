package delivery_test

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

const cancelRedeliveriesMutation = `mutation($id: ID!) { cancelRedeliveries(webhookId: $id) }`

// newWebhookWithDeadLetters returns a webhook whose first count events are
// dead-lettered, and whose receiver has recovered.
func newWebhookWithDeadLetters(t *testing.T, count int) (s *harness.Server, f *webhookFixture, ids []string) {
	s = harness.Serve(t, noRetryPolicy)
	f = newWebhook(t, s)
	f.SetStatuses(http.StatusInternalServerError)
	ids = f.publish(count)
	f.expectEvents(0, ids...)
	f.waitForDeliveries(repeatText(count, "DEAD_LETTERED:1"))
	f.SetStatuses(http.StatusOK)
	return s, f, ids
}

func TestRedeliveryQueuedAfterResumingFromNowIsSent(t *testing.T) {
	t.Parallel()
	_, f, ids := newWebhookWithDeadLetters(t, 1)
	release := f.stallRequest(1)
	ids = append(ids, f.publish(1)...)
	f.WaitForRequests(2)
	f.resume("NOW")
	assertEqual(t, "queued redeliveries", f.redeliverFailed(), 1)
	release()
	f.expectEvents(2, ids[0])
}

func TestFiltersApplyToRedeliveries(t *testing.T) {
	t.Parallel()
	s, f, _ := newWebhookWithDeadLetters(t, 2)
	f.update(vars{"eventTypes": []string{"refund.*"}})
	assertEqual(t, "redeliveries of a removed type", f.redeliverFailed(), 0)
	s.Operator.ExpectError("conflict", `mutation($id: ID!) { redeliver(deliveryId: $id) { id } }`, vars{"id": f.listDeliveries()[0].ID})

	f.update(vars{"eventTypes": []string{"*"}, "condition": `type == "refund.created"`})
	f.redeliverFailed()
	f.waitForDeliveries("DEAD_LETTERED:1 DEAD_LETTERED:1 SKIPPED:0 SKIPPED:0")

	f.update(vars{"condition": `1 / (size(type) - size(type)) > 0`})
	f.redeliverFailed()
	logged := f.waitForDeliveries("DEAD_LETTERED:1 DEAD_LETTERED:1 " + repeatText(4, "SKIPPED:0"))
	assertContains(t, "note", logged[5].Note, "The condition failed")
	assertEqual(t, "request count", len(f.Requests()), 2)
}

func TestRedeliveriesAlternateWithLiveEvents(t *testing.T) {
	t.Parallel()
	const deadLetterCount = 10
	_, f, _ := newWebhookWithDeadLetters(t, deadLetterCount)
	release := f.stallRequest(1)
	f.redeliverFailed()
	f.WaitForRequests(deadLetterCount + 1)
	liveID := f.publish(1)[0]
	f.update(vars{"name": "Reloaded, so that the worker knows of the new event"})
	release()
	order := harness.CollectEventIDs(f.WaitForRequests(2*deadLetterCount + 1)[deadLetterCount:])
	if index := slices.Index(order, liveID); index < 0 || index >= deadLetterCount {
		t.Errorf("the live event was request %d of %d, expected it before the last redelivery", index+1, len(order))
	}
}

func TestRetryAfterOnARedeliveryDefersTheWholeWebhook(t *testing.T) {
	t.Parallel()
	_, f, ids := newWebhookWithDeadLetters(t, 2)
	var deferredAt atomic.Pointer[time.Time]
	f.SetHandler(func(w http.ResponseWriter, _ *http.Request) {
		if deferredAt.CompareAndSwap(nil, new(time.Now())) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		} else if delay := time.Since(*deferredAt.Load()); delay < time.Second {
			t.Errorf("a request arrived %v after Retry-After: 1", delay)
		}
	})
	f.redeliverFailed()
	f.expectEvents(2, ids[0], ids[0], ids[1])
	f.waitForDeliveries("DEAD_LETTERED:1 DEAD_LETTERED:1 SUCCEEDED:2 SUCCEEDED:1")
}

func TestADeferredRedeliveryMarksItsWebhookAsTroubled(t *testing.T) {
	t.Parallel()
	s, f, _ := newWebhookWithDeadLetters(t, 1)
	f.expectEvents(1, f.publish(1)...) // A success resets the failure counts.
	f.waitForDeliveries("DEAD_LETTERED:1 SUCCEEDED:1")
	f.SetHandler(respondWith(http.StatusTooManyRequests, "", "Retry-After", "3600"))
	f.redeliverFailed()
	f.WaitForRequests(3)
	f.waitForDeliveries("DEAD_LETTERED:1 SUCCEEDED:1 PENDING:1")
	troubled := s.Operator.MustQuery[[]struct{ ID string }](`{ troubledWebhooks { id } }`, nil)
	assertEqual(t, "troubled webhooks", troubled, []struct{ ID string }{{f.id}})
}

func TestCancelRedeliveriesSkipsTheQueueAndLeavesItRedeliverable(t *testing.T) {
	t.Parallel()
	api, id, receiver := createDeadLetters(t, 5)
	api.Operator.MustExecute(redeliverFailedMutation, vars{"id": id})
	counts := []int{
		api.Operator.MustQuery[int](cancelRedeliveriesMutation, vars{"id": id}),
		api.Operator.MustQuery[int](cancelRedeliveriesMutation, vars{"id": id}),
	}
	assertEqual(t, "cancelled counts", counts, []int{5, 0})
	startDispatcher(t, api)
	openDatabase(t, api).waitUntilIdle()
	assertEqual(t, "request count", len(receiver.Requests()), 5)
	assertEqual(t, "count queued again", api.Operator.MustQuery[int](redeliverFailedMutation, vars{"id": id}), 5)
	receiver.WaitForRequests(10)
}
