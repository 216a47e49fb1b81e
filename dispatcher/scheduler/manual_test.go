package scheduler

import (
	"slices"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/webhook"
)

func newManualDelivery(kind webhook.Kind) *webhook.OpenDelivery {
	return &webhook.OpenDelivery{Kind: kind, Event: newEvent(1, 0)}
}

// runBothQueues runs a scheduler whose feed and redelivery queue never empty,
// and returns the kinds of its first requests: R for a redelivery, E for an event.
func runBothQueues(snapshot Snapshot, redeliveryDuration time.Duration, requestCount int) (kinds []byte) {
	snapshot.HasManualDeliveries = true
	s, clock := newScheduler(snapshot), now
	for len(kinds) < requestCount {
		switch action := s.Next(clock); action.Kind {
		case LoadManual:
			s.SetManualDelivery(newManualDelivery(webhook.KindRedelivery), true)
		case ReadFeed:
			s.Admit(newEvent(s.ReadPosition()+1, 0), true, clock)
		case Send:
			result := newResult(egress.Result{Status: 200}, clock)
			if clock = clock.Add(time.Second); action.Deliveries[0].Kind == webhook.KindRedelivery {
				clock = result.StartedAt.Add(redeliveryDuration)
			}
			result.EndedAt, kinds = clock, append(kinds, action.Deliveries[0].Kind[0])
			s.Complete(action.Deliveries, result, 0)
		case Release: // Another worker continues from the stored state.
			snapshot.Webhook.State = s.TakeChanges().State
			s, clock = newScheduler(snapshot), action.At
		case Wait:
			clock = action.At
		}
	}
	return kinds
}

func TestRedeliveriesShareRequestsAndTimeWithTheFeed(t *testing.T) {
	for name, c := range map[string]struct {
		edit               func(*webhook.Webhook)
		redeliveryDuration time.Duration
		expected           string
	}{
		"fast redeliveries":                    {func(*webhook.Webhook) {}, time.Millisecond, "RERERERE"},
		"slow redeliveries":                    {func(*webhook.Webhook) {}, 3 * time.Second, "REEEREEE"},
		"a rate limit that releases the lease": {func(w *webhook.Webhook) { w.RequestsPerSecond = new(0.01) }, time.Second, "RERERERE"},
		"a paused webhook":                     {func(w *webhook.Webhook) { w.Status = webhook.Paused }, time.Second, "RRRRRRRR"},
		"a feed in back-off":                   {func(w *webhook.Webhook) { w.RetryAt = now.Add(3 * time.Second) }, time.Second, "RRRERERE"},
	} {
		snapshot := newSnapshot()
		c.edit(snapshot.Webhook)
		if got := string(runBothQueues(snapshot, c.redeliveryDuration, len(c.expected))); got != c.expected {
			t.Errorf("%s: got %s, expected %s", name, got, c.expected)
		}
	}
}

func TestRetryAfterDelaysRedeliveriesButNotTests(t *testing.T) {
	for kind, expected := range map[webhook.Kind]ActionKind{webhook.KindRedelivery: Wait, webhook.KindTest: Send} {
		snapshot := newSnapshot()
		snapshot.Webhook.DeferredUntil = now.Add(time.Second)
		s := newScheduler(snapshot)
		s.SetManualDelivery(newManualDelivery(kind), true)
		if action := s.Next(now); action.Kind != expected {
			t.Errorf("%s: got %+v, expected kind %d", kind, action, expected)
		}
	}
}

func TestARedeliveryIsDeferredALimitedNumberOfTimes(t *testing.T) {
	var statuses []webhook.DeliveryStatus
	for count := range rules.Deferrals + 1 {
		deferred := attempt{kind: webhook.KindRedelivery, earlierAttemptCount: count, response: newFailure(429, "7"), endedAt: now}
		d := decideOutcome(deferred, webhook.RetryState{}, rules)
		if statuses = append(statuses, d.status); d.retry != (webhook.RetryState{DeferredUntil: now.Add(7 * time.Second)}) {
			t.Errorf("attempt %d: got %+v", count+1, d.retry)
		}
	}
	if expected := []webhook.DeliveryStatus{webhook.Pending, webhook.Pending, webhook.Failed}; !slices.Equal(statuses, expected) {
		t.Errorf("got %v, expected %v", statuses, expected)
	}
}
