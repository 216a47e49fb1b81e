package resolvers

import (
	"context"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/graph"
	"github.com/hookline/hookline/internal/webhook"
	"github.com/hookline/hookline/service"
)

func (r queryResolver) Webhook(ctx context.Context, id string) (*webhook.Webhook, error) {
	return nullIfNotFound(r.service.Webhooks.Get(ctx, id))
}

func (r queryResolver) Webhooks(ctx context.Context, organizationID *string) ([]*webhook.Webhook, error) {
	return r.service.Webhooks.List(ctx, organizationID)
}

func (r queryResolver) TroubledWebhooks(ctx context.Context, first *int) ([]*webhook.Webhook, error) {
	return r.service.Webhooks.ListTroubled(ctx, first)
}

func (r mutationResolver) CreateWebhook(ctx context.Context, input service.CreateWebhookInput) (*service.WebhookWithSecret, error) {
	return r.service.Webhooks.Create(ctx, input)
}

func (r mutationResolver) UpdateWebhook(ctx context.Context, id string, input graph.UpdateWebhookInput) (*webhook.Webhook, error) {
	return r.service.Webhooks.Update(ctx, id, service.UpdateWebhookInput{
		Name:              toOptional(input.Name),
		URL:               toOptional(input.URL),
		EventTypes:        toOptional(input.EventTypes),
		Collections:       toOptional(input.Collections),
		Tags:              toOptional(input.Tags),
		Condition:         toOptional(input.Condition),
		Access:            toOptional(input.Access),
		PayloadMode:       toOptional(input.PayloadMode),
		Headers:           toOptional(input.Headers),
		RequestsPerSecond: toOptional(input.RequestsPerSecond),
		BatchSize:         toOptional(input.BatchSize),
		Status:            toOptional(input.Status),
	})
}

func (r mutationResolver) RotateWebhookSecret(ctx context.Context, id string, overlapSeconds *int) (*service.WebhookWithSecret, error) {
	return r.service.Webhooks.RotateSecret(ctx, id, overlapSeconds)
}

func (r mutationResolver) ResumeWebhook(ctx context.Context, id string, from *graph.ResumeFrom) (*webhook.Webhook, error) {
	dropBacklog := from != nil && *from == graph.ResumeFromNow
	return r.service.Webhooks.Resume(ctx, id, dropBacklog)
}

func (r mutationResolver) ReplayEvents(ctx context.Context, webhookID string, since time.Time) (*webhook.Webhook, error) {
	return r.service.Webhooks.Replay(ctx, webhookID, since)
}

func (r mutationResolver) DeleteWebhook(ctx context.Context, id string) (string, error) {
	return r.service.Webhooks.Delete(ctx, id)
}

func (r webhookResolver) URL(_ context.Context, w *webhook.Webhook) (string, error) {
	return r.service.Webhooks.DecryptURL(w)
}

func (r webhookResolver) Organization(ctx context.Context, w *webhook.Webhook) (*db.Organization, error) {
	o, err := loadInBatch(ctx, w, r.service.Organizations.LoadByWebhook)
	if o == nil && err == nil {
		return nil, db.NotFound("organization", w.OrganizationID)
	}
	return o, err
}

func (r webhookResolver) Backlog(ctx context.Context, w *webhook.Webhook) (*service.Backlog, error) {
	return loadInBatch(ctx, w, r.service.Webhooks.LoadBacklogs)
}

func (r webhookResolver) Stats(ctx context.Context, w *webhook.Webhook, since time.Time, buckets *int) ([]*webhook.StatsBucket, error) {
	return loadInBatch(ctx, w, func(ctx context.Context, webhooks []*webhook.Webhook) (map[*webhook.Webhook][]*webhook.StatsBucket, error) {
		return r.service.Webhooks.LoadStats(ctx, webhooks, since, buckets)
	})
}

func (r webhookResolver) Deliveries(ctx context.Context, w *webhook.Webhook, filter *service.DeliveryFilter, first *int, after *string) (*graph.DeliveryConnection, error) {
	page, err := loadInBatch(ctx, w, func(ctx context.Context, webhooks []*webhook.Webhook) (map[*webhook.Webhook]*service.Page[*db.LogEntry], error) {
		return r.service.Deliveries.LoadPages(ctx, webhooks, filter, first, after)
	})
	if err != nil {
		return nil, err
	}
	return &graph.DeliveryConnection{Nodes: page.Items, Edges: toEdges(page.Items, toDeliveryEdge), PageInfo: &page.Info}, nil
}

func (webhookResolver) PreviousSecretExpiresAt(_ context.Context, w *webhook.Webhook) (*time.Time, error) {
	if !w.IsPreviousSecretActive() {
		return nil, nil
	}
	return w.PreviousSecretExpiresAt, nil
}
