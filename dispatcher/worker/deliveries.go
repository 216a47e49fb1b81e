package worker

import (
	"context"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

// loadRetryingDeliveries waits for the memory of the webhook's RETRYING deliveries, and loads them.
func (w *worker) loadRetryingDeliveries(ctx context.Context, leased *db.LeasedWebhook) ([]*webhook.OpenDelivery, error) {
	if !leased.HasRetrying {
		return nil, nil
	}
	w.follower.CancelLoad()
	count, size, err := w.config.Store.MeasureRetryingDeliveries(ctx, leased.ID)
	if err != nil {
		return nil, err
	}
	if count > 1 && size > feed.UnreservedBytes {
		// A batch is reserved as a whole, and doubled for its request body.
		if w.retryingMemory.reservation, err = w.acquire(ctx, w.config.Memory.events, 2*size); err != nil {
			return nil, err
		}
	}
	deliveries, err := w.config.Store.ListRetryingDeliveries(ctx, leased.ID)
	if err != nil {
		return nil, err
	}
	if count > 1 || len(deliveries) != 1 {
		return w.attachEvents(ctx, deliveries)
	}
	d, err := w.attachSharedEvent(ctx, deliveries[0], w.config.Memory.eventCache, &w.retryingMemory)
	return []*webhook.OpenDelivery{d}, err
}

// matchDeliveries returns a predicate for those events of deliveries that the webhook still receives.
func (w *worker) matchDeliveries(deliveries []*webhook.OpenDelivery) (_ func(*event.Event) bool, err error) {
	isMatch := make(map[*event.Event]bool, len(deliveries))
	for _, d := range deliveries {
		if d.Event == nil {
			continue
		}
		if isMatch[d.Event], err = w.matchDelivery(d); err != nil {
			return nil, err
		}
	}
	return func(e *event.Event) bool { return isMatch[e] }, nil
}

// matchDelivery reports whether the webhook still receives the event of d, and sets d.ConditionFailure.
func (w *worker) matchDelivery(d *webhook.OpenDelivery) (bool, error) {
	result, err := w.settings.matcher.Evaluate(w.matchCtx, d.Event)
	d.ConditionFailure = result.Failure
	return result.IsMatch, err
}

// loadManualDelivery passes the next queued test or redelivery to the scheduler.
func (w *worker) loadManualDelivery(ctx context.Context) error {
	d, err := w.getNextManualDelivery(ctx)
	if err != nil {
		return err
	}
	var isMatch bool
	if d != nil && d.Event != nil && d.Kind == webhook.KindRedelivery {
		if isMatch, err = w.matchDelivery(d); err != nil {
			return err
		}
	}
	if isSkipped := w.scheduler.SetManualDelivery(d, isMatch); isSkipped {
		return w.commit(ctx, w.takeCheckpoint())
	}
	return nil
}

// getNextManualDelivery returns nil if none is queued.
func (w *worker) getNextManualDelivery(ctx context.Context) (*webhook.OpenDelivery, error) {
	d, err := w.config.Store.GetNextManualDelivery(ctx, w.lease.WebhookID)
	if d == nil {
		return nil, err
	}
	if d.Kind == webhook.KindTest {
		return &webhook.OpenDelivery{Delivery: *d, Event: w.settings.hook.NewTestEvent(d, w.settings.policy.APIVersion)}, nil
	}
	return w.attachSharedEvent(ctx, d, w.config.Memory.redeliveries, &w.manualMemory)
}

// attachSharedEvent loads the event of d. Unless that is small, it waits for it in cache and
// stores the reference in memory. It leaves Event nil if it has expired.
func (w *worker) attachSharedEvent(ctx context.Context, d *webhook.Delivery, cache *feed.EventCache, memory *heldMemory) (*webhook.OpenDelivery, error) {
	open := &webhook.OpenDelivery{Delivery: *d}
	entry, err := w.config.Store.GetEventEntry(ctx, d.EventID, feed.UnreservedBytes)
	if entry == nil {
		return open, err
	}
	if open.Event = entry.Event; open.Event != nil {
		return open, nil
	}
	memory.event = cache.Get(w.lease.OrganizationKey, entry.ID, entry.Size)
	if err := w.waitInterruptibly(ctx, memory.event.Loaded()); err != nil {
		return nil, err
	}
	open.Event, err = memory.event.Result()
	return open, err
}

// attachEvents leaves a delivery's Event nil if it has expired.
func (w *worker) attachEvents(ctx context.Context, deliveries []*webhook.Delivery) ([]*webhook.OpenDelivery, error) {
	ids := make([]event.ID, len(deliveries))
	for i, d := range deliveries {
		ids[i] = d.EventID
	}
	events, err := w.config.Store.ListEventsByID(ctx, ids)
	if err != nil {
		return nil, err
	}
	eventsByID := make(map[event.ID]*event.Event, len(events))
	for _, e := range events {
		eventsByID[e.ID] = e
	}
	open := make([]*webhook.OpenDelivery, len(deliveries))
	for i, d := range deliveries {
		open[i] = &webhook.OpenDelivery{Delivery: *d, Event: eventsByID[d.EventID]}
	}
	return open, nil
}
