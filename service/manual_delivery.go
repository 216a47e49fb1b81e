package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

// redeliveryBatchSize bounds one transaction that queues or skips redeliveries.
const redeliveryBatchSize = 2000

// SendTest queues a ping for a webhook, and waits for the request in flight and
// then for the ping. If that times out, it returns the delivery still PENDING.
func (s *Deliveries) SendTest(ctx context.Context, webhookID string) (*db.LogEntry, error) {
	p, w, err := s.authorizer.authorizeEnabledWebhook(ctx, webhookID)
	if err != nil {
		return nil, err
	}
	ping := &webhook.Delivery{ID: webhook.NewDeliveryID(w.ID, 0), Kind: webhook.KindTest, EventID: event.NewID(), EventType: event.TypePing}
	if _, err := s.queueDeliveries(ctx, w.ID, nil, ping); err != nil {
		return nil, err
	}
	return s.waitForStatusChange(ctx, ping, 2*p.policy.Delivery.Timeout+commandTimeout)
}

// Redeliver queues a new delivery of a finished delivery's event, and returns
// it. A retrying delivery is retried immediately instead, and a pending one is
// returned unchanged.
func (s *Deliveries) Redeliver(ctx context.Context, id string) (*db.LogEntry, error) {
	d, err := s.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	p, w, err := s.authorizer.authorizeEnabledWebhook(ctx, d.ID.Webhook.String())
	switch {
	case err != nil:
		return nil, err
	case d.Status == webhook.Retrying:
		if _, err := s.webhooks.queueCommand(ctx, w.ID, webhook.Command{Action: webhook.ManualRetry, Delivery: d.ID}); err != nil {
			return nil, err
		}
		return s.Get(ctx, id)
	case d.Status == webhook.Pending:
		return d, nil
	case d.Kind == webhook.KindTest:
		return nil, apierror.New(apierror.Conflict, "A test cannot be redelivered. Call testWebhook again.")
	case d.ID.Position == 0:
		return nil, apierror.New(apierror.Conflict, "This entry represents a dropped or expired backlog. Use replayEvents for its events that are still in the feed.")
	case !d.InFeed:
		return nil, apierror.New(apierror.NotFound, "The delivery's event has expired, so it cannot be redelivered.")
	case !p.policy.VisibilityFilter(w.Plan, w.Access).Allows(&d.EventMetadata):
		return nil, apierror.New(apierror.NotFound, "The webhook's access or plan no longer includes the delivery's event.")
	case !event.TypePatterns(w.EventTypes).Match(d.EventType):
		return nil, apierror.New(apierror.Conflict, "The webhook's eventTypes no longer include %q. Add the type before you redeliver.", d.EventType)
	}
	redelivery := newRedelivery(d)
	if _, err := s.queueDeliveries(ctx, w.ID, nil, redelivery); err != nil {
		return nil, err
	}
	return s.Get(ctx, redelivery.ID.String())
}

// RedeliverFailed queues, in feed order, a redelivery of each event that was
// dead-lettered or skipped at or after since and has not been delivered later.
// It commits in batches, so after an error queuedCount may be positive.
func (s *Deliveries) RedeliverFailed(ctx context.Context, webhookID string, since *time.Time) (queuedCount int, err error) {
	p, w, err := s.authorizer.authorizeEnabledWebhook(ctx, webhookID)
	if err != nil {
		return 0, err
	}
	if err := validateNotFuture("since", valueOr(since, time.Time{}), s.db.Now()); err != nil {
		return 0, err
	}
	visibility, startedAt := p.policy.VisibilityFilter(w.Plan, w.Access), s.db.Now()
	for afterPosition := int64(0); ; {
		failed, err := s.db.ListUndelivered(ctx, w.ID, valueOr(since, time.Time{}), afterPosition, redeliveryBatchSize)
		if err != nil || len(failed) == 0 {
			return queuedCount, err
		}
		slices.SortFunc(failed, func(a, b *db.LogEntry) int { return cmp.Compare(a.ID.Position, b.ID.Position) })
		afterPosition = failed[len(failed)-1].ID.Position
		failed = slices.DeleteFunc(failed, func(d *db.LogEntry) bool {
			// The dispatcher applies the other filters, which need the whole event.
			return !d.InFeed || !visibility.Allows(&d.EventMetadata) || !event.TypePatterns(w.EventTypes).Match(d.EventType)
		})
		batchCount, err := s.queueDeliveries(ctx, w.ID, &startedAt, mapSlice(failed, newRedelivery)...)
		if err != nil {
			return queuedCount, err
		}
		queuedCount += batchCount
	}
}

// CancelRedeliveries skips a webhook's queued redeliveries, and returns their number.
func (s *Deliveries) CancelRedeliveries(ctx context.Context, webhookID string) (int, error) {
	_, w, err := s.authorizer.authorizeWebhook(ctx, webhookID)
	if err != nil {
		return 0, err
	}
	return s.webhooks.skipRedeliveries(ctx, w.ID, "The redelivery was cancelled.")
}

// skipRedeliveries commits in batches, so after an error skippedCount may be positive.
func (s *Webhooks) skipRedeliveries(ctx context.Context, id webhook.ID, note string) (skippedCount int, err error) {
	for {
		var skipped []webhook.DeliveryID
		var head db.Head
		err := s.db.InTransaction(ctx, func(ctx context.Context, tx *db.Tx) (err error) {
			skipped, head, err = tx.SkipRedeliveries(ctx, id, note, redeliveryBatchSize)
			return err
		})
		if err != nil || len(skipped) == 0 {
			return skippedCount, err
		}
		skippedCount += len(skipped)
		s.bus.PublishDeliveriesUpdated(id, skipped)
		s.notifyChanged(id, head)
	}
}

// Skip stops retrying a delivery, which unblocks its webhook.
func (s *Deliveries) Skip(ctx context.Context, id string) (*db.LogEntry, error) {
	d, err := s.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	if d.Status != webhook.Retrying {
		return nil, apierror.New(apierror.Conflict, "Only a RETRYING delivery can be skipped, and this one is %s.", d.Status)
	}
	if _, err := s.webhooks.queueCommand(ctx, d.ID.Webhook, webhook.Command{Action: webhook.Skip, Delivery: d.ID}); err != nil {
		return nil, err
	}
	return s.waitForStatusChange(ctx, &d.Delivery, s.db.Policy().Delivery.Timeout)
}

func newRedelivery(original *db.LogEntry) *webhook.Delivery {
	return &webhook.Delivery{
		ID: webhook.NewDeliveryID(original.ID.Webhook, original.ID.Position), Kind: webhook.KindRedelivery,
		EventID: original.EventID, EventType: original.EventType, Sequence: original.Sequence,
	}
}

// queueDeliveries queues deliveries to be sent in the given order, and returns
// how many it queued. See db.Tx.QueueDeliveries for deduplicateSince.
func (s *Deliveries) queueDeliveries(ctx context.Context, id webhook.ID, deduplicateSince *time.Time, deliveries ...*webhook.Delivery) (int, error) {
	now := s.db.Now()
	for i, d := range deliveries { // The queue is ordered by CreatedAt.
		d.Status, d.CreatedAt = webhook.Pending, now.Add(time.Duration(i)*time.Microsecond)
	}
	var queued []*webhook.Delivery
	var head db.Head
	err := s.db.InTransaction(ctx, func(ctx context.Context, tx *db.Tx) (err error) {
		queued, head, err = tx.QueueDeliveries(ctx, id, deliveries, deduplicateSince)
		return err
	})
	if err != nil {
		return 0, err
	}
	s.bus.PublishDeliveriesUpdated(id, mapSlice(queued, func(d *webhook.Delivery) webhook.DeliveryID { return d.ID }))
	wakeDispatchers(s.bus, head)
	return len(queued), nil
}

// waitForStatusChange reloads d once its status has changed, or after timeout.
func (s *Deliveries) waitForStatusChange(ctx context.Context, d *webhook.Delivery, timeout time.Duration) (*db.LogEntry, error) {
	pollUntil(ctx, timeout, func() bool {
		found, err := s.db.ListDeliveriesByID(ctx, d.ID)
		return err != nil || len(found) == 0 || found[0].Status != d.Status
	})
	return s.Get(ctx, d.ID.String())
}
