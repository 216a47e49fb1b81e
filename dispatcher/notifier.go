package dispatcher

import (
	"maps"
	"sync"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/webhook"
)

// watchTTL tolerates a few lost or late heartbeats of a subscriber.
const watchTTL = 5 * bus.WatchInterval

type updatePublisher interface {
	PublishDeliveriesUpdated(id webhook.ID, deliveries []webhook.DeliveryID)
	PublishWebhookUpdated(organizationKey int64, id webhook.ID)
	PublishWake(notification bus.WakeNotification)
}

// A notifier publishes what has been committed to subscribers and to the other dispatchers.
type notifier struct {
	bus     updatePublisher
	onAlert func()

	mu           sync.Mutex
	watchedUntil map[webhook.ID]time.Time // the webhooks whose delivery log has a subscriber
	prunedAt     time.Time
}

func newNotifier(publisher updatePublisher, onAlert func()) *notifier {
	return &notifier{bus: publisher, onAlert: onAlert, watchedUntil: map[webhook.ID]time.Time{}}
}

func (n *notifier) publishUpdates(committed []*db.Checkpoint) {
	now, isAnyDue := time.Now(), false
	for _, checkpoint := range committed {
		if len(checkpoint.Deliveries) > 0 && n.isWatched(checkpoint.WebhookID, now) {
			ids := make([]webhook.DeliveryID, len(checkpoint.Deliveries))
			for i := range ids {
				ids[i] = checkpoint.Deliveries[i].ID
			}
			n.bus.PublishDeliveriesUpdated(checkpoint.WebhookID, ids)
		}
		if checkpoint.NotifySubscribers || checkpoint.CommandsApplied > 0 {
			n.bus.PublishWebhookUpdated(checkpoint.OrganizationKey, checkpoint.WebhookID)
		}
		if checkpoint.StopReason != "" {
			n.onAlert()
		}
		isAnyDue = isAnyDue || checkpoint.ShouldRelease && !checkpoint.DueAt.IsZero() && !checkpoint.DueAt.After(now)
	}
	if isAnyDue {
		n.notifyDue()
	}
}

// notifyDue makes every dispatcher claim the webhooks that are due.
func (n *notifier) notifyDue() { n.bus.PublishWake(bus.WakeNotification{Due: true}) }

func (n *notifier) addWatch(id webhook.ID) {
	now := time.Now()
	n.mu.Lock()
	defer n.mu.Unlock()
	if now.Sub(n.prunedAt) > watchTTL {
		maps.DeleteFunc(n.watchedUntil, func(_ webhook.ID, until time.Time) bool { return until.Before(now) })
		n.prunedAt = now
	}
	n.watchedUntil[id] = now.Add(watchTTL)
}

func (n *notifier) isWatched(id webhook.ID, now time.Time) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.watchedUntil[id].After(now)
}
