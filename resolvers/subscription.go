package resolvers

import (
	"context"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/graph"
	"github.com/hookline/hookline/internal/webhook"
	"github.com/hookline/hookline/resolvers/transport"
	"github.com/hookline/hookline/service"
)

func (r subscriptionResolver) Events(ctx context.Context, organizationID *string, filter *service.EventFilter, after *string) (<-chan *graph.EventEdge, error) {
	stream, err := r.service.Subscriptions.SubscribeToEvents(ctx, organizationID, filter, after)
	if err != nil {
		return nil, err
	}
	return startStream(ctx, stream, toEventEdge), nil
}

func (r subscriptionResolver) DeliveryUpdated(ctx context.Context, webhookID string) (<-chan *db.LogEntry, error) {
	stream, err := r.service.Subscriptions.SubscribeToDeliveries(ctx, webhookID)
	if err != nil {
		return nil, err
	}
	return startStream(ctx, stream, identity), nil
}

func (r subscriptionResolver) WebhookUpdated(ctx context.Context, organizationID *string) (<-chan *webhook.Webhook, error) {
	stream, err := r.service.Subscriptions.SubscribeToWebhooks(ctx, organizationID)
	if err != nil {
		return nil, err
	}
	return startStream(ctx, stream, identity), nil
}

// startStream runs stream in a goroutine, and reports its error to the client unless ctx is done.
func startStream[T, R any](ctx context.Context, stream *service.Stream[T], convert func(T) R) <-chan R {
	results := make(chan R)
	go func() {
		defer close(results)
		if err := stream.Run(ctx, results, transport.GetWrittenSignal(ctx), convert); ctx.Err() == nil {
			transport.FailSubscription(ctx, err)
		}
	}()
	return results
}

func identity[T any](value T) T { return value }
