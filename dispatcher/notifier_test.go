package dispatcher

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/webhook"
)

type messageLog []string

func (l *messageLog) PublishDeliveriesUpdated(_ webhook.ID, deliveries []webhook.DeliveryID) {
	*l = append(*l, fmt.Sprint(len(deliveries), " deliveries"))
}
func (l *messageLog) PublishWebhookUpdated(int64, webhook.ID) { *l = append(*l, "webhook") }
func (l *messageLog) PublishWake(bus.WakeNotification)        { *l = append(*l, "wake") }

func TestNotifierPublishesOnlyWhatHasARecipient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var messages messageLog
		n := newNotifier(&messages, func() { messages = append(messages, "alert") })
		expectMessages := func(step string, checkpoint db.Checkpoint, expected ...string) {
			t.Helper()
			messages, checkpoint.WebhookID = nil, 1
			if n.publishUpdates([]*db.Checkpoint{&checkpoint}); !slices.Equal(messages, expected) {
				t.Errorf("%s: got %q, expected %q", step, messages, expected)
			}
		}
		successes := db.Checkpoint{Deliveries: make([]webhook.Delivery, 2)}
		expectMessages("unwatched log", successes)
		n.addWatch(1)
		expectMessages("watched log", successes, "2 deliveries")
		time.Sleep(watchTTL)
		expectMessages("expired watch", successes)
		expectMessages("automatic stop", db.Checkpoint{NotifySubscribers: true, StopReason: webhook.Gone}, "webhook", "alert")
		expectMessages("idle release", db.Checkpoint{ShouldRelease: true})
		expectMessages("release until a retry", db.Checkpoint{ShouldRelease: true, DueAt: time.Now().Add(time.Hour)})
		expectMessages("handover", db.Checkpoint{ShouldRelease: true, DueAt: time.Now()}, "wake")
	})
}
