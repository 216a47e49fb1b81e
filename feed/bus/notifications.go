package bus

import (
	"context"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/webhook"
)

// A WakeNotification notifies every dispatcher that webhooks may have pending work.
type WakeNotification struct {
	Heads []db.Head
	Due   bool // a webhook became due, or a dispatcher started or stopped
}

// PublishWake sends n to every dispatcher.
func (b *Bus) PublishWake(n WakeNotification) { b.enqueue(func() { b.sendWakeNotification(n) }) }

func (b *Bus) sendWakeNotification(n WakeNotification) {
	var due int64
	if n.Due {
		due = 1
	}
	message := newEncoder(b.encodeBuffer).appendInts(due)
	for _, head := range n.Heads {
		message = message.appendHead(head)
	}
	b.publish(b.formatSubject("wakeups", 0), message)
	b.encodeBuffer = message
}

// OnWake passes each WakeNotification to handle until ctx is done.
func (b *Bus) OnWake(ctx context.Context, handle func(WakeNotification)) {
	b.subscribeUntilDone(ctx, b.formatSubject("wakeups", 0), func(d *decoder) {
		n := WakeNotification{Due: d.readInt() == 1}
		for d.hasMore() {
			n.Heads = append(n.Heads, d.readHead())
		}
		if !d.malformed {
			handle(n)
		}
	})
}

// PublishWebhookUpdated notifies subscribers that a webhook's settings, status or failure count
// changed.
func (b *Bus) PublishWebhookUpdated(organizationKey int64, id webhook.ID) {
	b.enqueue(func() { b.publish(b.formatSubject("webhooks", organizationKey), newEncoder(nil).appendInts(int64(id))) })
}

// OnWebhookUpdated passes the ID of each updated webhook of an organization to handle until ctx is
// done.
func (b *Bus) OnWebhookUpdated(ctx context.Context, organizationKey int64, handle func(webhook.ID)) {
	b.subscribeUntilDone(ctx, b.formatSubject("webhooks", organizationKey), func(d *decoder) { handle(webhook.ID(d.readInt())) })
}

// PublishDeliveriesUpdated notifies subscribers of new or changed entries in a webhook's delivery
// log.
func (b *Bus) PublishDeliveriesUpdated(id webhook.ID, deliveries []webhook.DeliveryID) {
	b.enqueue(func() {
		message := newEncoder(nil)
		for _, d := range deliveries {
			message = message.appendInts(d.Position, d.Nonce)
		}
		b.publish(b.formatSubject("deliveries", int64(id)), message)
	})
}

// WatchInterval is the heartbeat interval of a delivery log subscriber. Dispatchers publish
// delivery updates only for webhooks with a recent heartbeat.
const WatchInterval = time.Second

// OnDeliveriesUpdated passes the IDs of a webhook's updated deliveries to handle, and sends
// heartbeats, until ctx is done.
func (b *Bus) OnDeliveriesUpdated(ctx context.Context, id webhook.ID, handle func([]webhook.DeliveryID)) {
	b.subscribeUntilDone(ctx, b.formatSubject("deliveries", int64(id)), func(d *decoder) {
		var deliveries []webhook.DeliveryID
		for d.hasMore() {
			deliveries = append(deliveries, webhook.DeliveryID{Webhook: id, Position: d.readInt(), Nonce: d.readInt()})
		}
		handle(deliveries)
	})
	b.goroutines.Go(func() {
		for tick := time.Tick(WatchInterval); ; {
			b.publish(b.formatSubject("watches", 0), newEncoder(nil).appendInts(int64(id)))
			select {
			case <-tick:
			case <-ctx.Done():
				return
			case <-b.lifetime.Done():
				return
			}
		}
	})
}

// OnWatch passes the webhook ID of each subscriber heartbeat to handle until ctx is done.
func (b *Bus) OnWatch(ctx context.Context, handle func(webhook.ID)) {
	b.subscribeUntilDone(ctx, b.formatSubject("watches", 0), func(d *decoder) { handle(webhook.ID(d.readInt())) })
}
