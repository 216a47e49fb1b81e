package service

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

// These bound a read that skips non-matching events, so that it cannot delay reauthorization.
const (
	maxEventsPerRead = 1000
	maxReadTime      = 20 * time.Millisecond
)

// Subscriptions implements the use cases that stream events and updates.
type Subscriptions struct {
	db            *db.DB
	bus           *bus.Bus
	hub           *feed.Hub
	authenticator *Authenticator
	authorizer    *authorizer
	events        *Events
	openCount     prometheus.Gauge
}

// SubscribeToEvents streams the matching events after a cursor, with no gap or
// duplicate. With a nil cursor it starts at the feed's head.
func (s *Subscriptions) SubscribeToEvents(ctx context.Context, organizationID *string, filter *EventFilter, after *string) (*Stream[*event.Event], error) {
	query, err := s.events.buildFeedQuery(ctx, organizationID, filter)
	if err != nil {
		return nil, err
	}
	cursor, err := parseEventCursor("after", after)
	if err != nil {
		return nil, err
	}
	tail, err := s.hub.Tail(ctx, query.OrganizationKey, cursor)
	if err != nil {
		return nil, err
	}
	return s.open(Stream[*event.Event]{
		readable: tail.Notified(), close: tail.Close,
		reauthorize: func(ctx context.Context) error {
			current, err := s.events.buildFeedQuery(ctx, organizationID, filter)
			if err != nil {
				return err
			} else if current.OrganizationKey != query.OrganizationKey { // A new organization has reused the ID.
				return db.ErrOrganizationDeleted
			}
			query = current
			return nil
		},
		read: func(ctx context.Context) ([]*event.Event, error) { return readNextMatch(ctx, tail, query) },
	}), nil
}

// readNextMatch returns at most one event. If it stops before the feed's head without one, it notifies tail.
func readNextMatch(ctx context.Context, tail *feed.Tail, query feed.Query) ([]*event.Event, error) {
	query.Meter.SetLimit(maxReadTime)
	for skipCount := 1; skipCount <= maxEventsPerRead && !query.Meter.IsExhausted(); skipCount++ {
		e, err := tail.Next(ctx)
		if e == nil {
			return nil, err
		}
		if matchTime(query, e) && query.Match(e) {
			if isAccepted, err := query.Accept(ctx, e); err != nil {
				return nil, err
			} else if isAccepted {
				return []*event.Event{e}, nil
			}
		}
		if err := feed.ChargeSkip(ctx, query.Meter, e, skipCount); err != nil {
			return nil, err
		}
	}
	tail.Notify()
	return nil, nil
}

// SubscribeToDeliveries streams a webhook's deliveries as they change. Changes made while NATS is down are not sent.
func (s *Subscriptions) SubscribeToDeliveries(ctx context.Context, webhookID string) (*Stream[*db.LogEntry], error) {
	p, w, err := s.authorizer.authorizeWebhook(ctx, webhookID)
	if err != nil {
		return nil, err
	}
	busCtx, unsubscribe := context.WithCancel(ctx)
	updates := newUpdateQueue[webhook.DeliveryID]()
	s.bus.OnDeliveriesUpdated(busCtx, w.ID, func(ids []webhook.DeliveryID) { updates.push(ids...) })
	return s.open(Stream[*db.LogEntry]{
		readable: updates.readable, close: unsubscribe,
		reauthorize: func(ctx context.Context) (err error) {
			p, _, err = s.authorizer.authorizeWebhook(ctx, webhookID)
			return err
		},
		read: func(ctx context.Context) ([]*db.LogEntry, error) {
			deliveries, err := updates.loadBatch(ctx, s.db.ListDeliveriesByID)
			slices.Reverse(deliveries) // The query returns the newest first.
			return p.filterDeliveries(deliveries), err
		},
	}), nil
}

// SubscribeToWebhooks streams an organization's webhooks as they change. Changes made while NATS is down are not sent.
func (s *Subscriptions) SubscribeToWebhooks(ctx context.Context, organizationID *string) (*Stream[*webhook.Webhook], error) {
	p, o, err := s.authorizer.authorizeInOrganization(ctx, requireManageScope, organizationID)
	if err != nil {
		return nil, err
	}
	busCtx, unsubscribe := context.WithCancel(ctx)
	updates := newUpdateQueue[webhook.ID]()
	s.bus.OnWebhookUpdated(busCtx, o.Key, func(id webhook.ID) { updates.push(id) })
	return s.open(Stream[*webhook.Webhook]{
		readable: updates.readable, close: unsubscribe,
		reauthorize: func(ctx context.Context) (err error) {
			var current *db.Organization
			p, current, err = s.authorizer.authorizeInOrganization(ctx, requireManageScope, organizationID)
			if err == nil && current.Key != o.Key { // A new organization has reused the ID.
				return db.ErrOrganizationDeleted
			}
			return err
		},
		read: func(ctx context.Context) ([]*webhook.Webhook, error) {
			webhooks, err := updates.loadBatch(ctx, s.db.ListWebhooksByID)
			return p.filterWebhooks(webhooks), err
		},
	}), nil
}

// open wraps a stream with what all subscriptions share: credential revalidation and the gauge.
func (s *Subscriptions) open[T any](inner Stream[T]) *Stream[T] {
	s.openCount.Inc()
	return &Stream[T]{
		read: inner.read, readable: inner.readable,
		reauthorize: func(ctx context.Context) error {
			if err := s.authenticator.revalidateCredential(ctx); err != nil {
				return err
			}
			return inner.reauthorize(withCachedOrganizations(ctx))
		},
		close: func() {
			inner.close()
			s.openCount.Dec()
		},
	}
}
