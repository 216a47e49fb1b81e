package delivery_test

import (
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

// assertMinInterval compares the logged start times, because arrival times vary under load.
func assertMinInterval(t testing.TB, entries []logEntry, minimum time.Duration) {
	t.Helper()
	var previousStart time.Time
	for _, e := range entries {
		for _, a := range e.Attempts {
			if interval := a.StartedAt.Sub(previousStart); interval < minimum-time.Millisecond {
				t.Fatalf("sequence number %d started %v after the previous request, expected at least %v", e.Sequence, interval, minimum)
			}
			previousStart = a.StartedAt
		}
	}
}

func TestRateLimitDelaysEveryRequestWithoutCountingAttempts(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t, harness.Serve(t, fastRetryPolicy), vars{"requestsPerSecond": 10})
	hook.SetStatuses(200, 500, 200)
	hook.publish(4)
	hook.WaitForRequests(5)
	hook.mutateDelivery(testWebhookMutation, hook.id)
	hook.WaitForRequests(6)
	assertMinInterval(t, hook.waitForDeliveries("SUCCEEDED:1 SUCCEEDED:2 SUCCEEDED:1 SUCCEEDED:1 SUCCEEDED:1"), 100*time.Millisecond)
}

func TestRateLimitPersistsAcrossDispatchers(t *testing.T) {
	t.Parallel()
	api, first := harness.ServeSeparately(t, harness.NewConfig(t, ""))
	hook := newWebhook(t, api, vars{"requestsPerSecond": 0.001})
	ids := hook.publish(3)
	hook.WaitForRequests(1)
	requireNoError(t, first.Stop())
	startDispatcher(t, api)
	hook.update(vars{"name": "forces a reload"})
	openDatabase(t, api).waitUntilIdle()
	hook.expectEvents(0, ids[0])

	hook.update(vars{"requestsPerSecond": nil})
	hook.expectEvents(0, ids...)
	hook.waitForDeliveries(repeatText(3, "SUCCEEDED:1"))
}

func TestManualRetryOfPausedWebhookSurvivesLongRateLimitDelay(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, slowRetryPolicy)
	hook := newWebhook(t, s, vars{"requestsPerSecond": 0.001})
	_, blocking := hook.publishAndBlock(1)
	hook.SetStatuses(200)
	hook.update(vars{"status": "PAUSED"})
	hook.mutateDelivery(redeliverMutation, blocking.ID)
	openDatabase(t, s).waitUntilIdle()
	hook.update(vars{"requestsPerSecond": nil})
	hook.waitForDeliveries("SUCCEEDED:2")
}
