package resolvers

import (
	"context"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/graph"
	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
	"github.com/hookline/hookline/resolvers/transport"
	"github.com/hookline/hookline/service"
)

func (r queryResolver) Delivery(ctx context.Context, id string) (*db.LogEntry, error) {
	return nullIfNotFound(r.service.Deliveries.Get(ctx, id))
}

func (r queryResolver) Deliveries(ctx context.Context, webhookID string, filter *service.DeliveryFilter, first *int, after *string) (*graph.DeliveryConnection, error) {
	w, err := r.service.Webhooks.Get(ctx, webhookID)
	if err != nil {
		return nil, err
	}
	return webhookResolver(r).Deliveries(ctx, w, filter, first, after)
}

func toDeliveryEdge(d *db.LogEntry) *graph.DeliveryEdge {
	return &graph.DeliveryEdge{Cursor: service.FormatDeliveryCursor(d), Node: d}
}

func (r mutationResolver) TestWebhook(ctx context.Context, id string) (*db.LogEntry, error) {
	return r.service.Deliveries.SendTest(ctx, id)
}

func (r mutationResolver) Redeliver(ctx context.Context, deliveryID string) (*db.LogEntry, error) {
	return r.service.Deliveries.Redeliver(ctx, deliveryID)
}

func (r mutationResolver) RedeliverFailed(ctx context.Context, webhookID string, since *time.Time) (int, error) {
	return r.service.Deliveries.RedeliverFailed(ctx, webhookID, since)
}

func (r mutationResolver) CancelRedeliveries(ctx context.Context, webhookID string) (int, error) {
	return r.service.Deliveries.CancelRedeliveries(ctx, webhookID)
}

func (r mutationResolver) SkipDelivery(ctx context.Context, deliveryID string) (*db.LogEntry, error) {
	return r.service.Deliveries.Skip(ctx, deliveryID)
}

func (r deliveryResolver) Webhook(ctx context.Context, d *db.LogEntry) (*webhook.Webhook, error) {
	w, err := loadInBatch(ctx, d, r.service.Webhooks.LoadByDelivery)
	if w == nil && err == nil {
		return nil, db.NotFound("webhook", d.ID.Webhook.String())
	}
	return w, err
}

func (r deliveryResolver) Event(ctx context.Context, d *db.LogEntry) (*event.Event, error) {
	if !d.InFeed {
		return nil, nil
	}
	return loadInBatch(ctx, d, r.service.Events.LoadByDelivery)
}

// RequestBody rebuilds the body from the event, because only a test's body is stored.
func (r deliveryResolver) RequestBody(ctx context.Context, d *db.LogEntry) (*string, error) {
	if d.Kind == webhook.KindTest || len(d.Attempts) == 0 {
		return nullIfZero(d.TestBody)
	}
	e, err := r.Event(ctx, d)
	if e == nil {
		return nil, err
	}
	if err := transport.GetBudget(ctx).ChargeCopy(ctx, e.EstimateSize()); err != nil {
		return nil, err
	}
	return new(string(d.Envelope().Append(nil, e))), nil
}

func (deliveryResolver) EventID(_ context.Context, d *db.LogEntry) (*string, error) {
	if d.EventID == (event.ID{}) {
		return nil, nil
	}
	return new(d.EventID.String()), nil
}

func (deliveryResolver) EventType(_ context.Context, d *db.LogEntry) (*string, error) {
	return nullIfZero(d.EventType)
}

func (deliveryResolver) Note(_ context.Context, d *db.LogEntry) (*string, error) {
	return nullIfZero(d.Note)
}

func (attemptResolver) ResponseStatus(_ context.Context, a *webhook.Attempt) (*int, error) {
	return nullIfZero(a.ResponseStatus)
}

func (attemptResolver) ResponseExcerpt(_ context.Context, a *webhook.Attempt) (*string, error) {
	if a.ResponseStatus == 0 {
		return nil, nil
	}
	return &a.ResponseExcerpt, nil
}

func (attemptResolver) Error(_ context.Context, a *webhook.Attempt) (*egress.Failure, error) {
	return nullIfZero(a.Error)
}

func (attemptResolver) ErrorMessage(_ context.Context, a *webhook.Attempt) (*string, error) {
	return nullIfZero(a.ErrorMessage)
}
