package service

import (
	"context"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

// Deliveries implements the use cases for the delivery log and for manual deliveries.
type Deliveries struct {
	db         *db.DB
	bus        *bus.Bus
	authorizer *authorizer
	webhooks   *Webhooks
}

// Get returns a delivery.
func (s *Deliveries) Get(ctx context.Context, id string) (*db.LogEntry, error) {
	p, err := s.authorizer.authorizeLookup(ctx, requireManageScope)
	if err != nil {
		return nil, err
	}
	if parsedID, ok := webhook.ParseDeliveryID(id); ok {
		found, err := s.db.ListDeliveriesByID(ctx, parsedID)
		if err != nil {
			return nil, err
		}
		if len(found) > 0 && p.canAccessDelivery(found[0]) {
			return found[0], nil
		}
	}
	return nil, db.NotFound("delivery", id)
}

// LoadByEvent returns the deliveries of each event that the principal may access.
func (s *Deliveries) LoadByEvent(ctx context.Context, events []*event.Event) (map[*event.Event][]*db.LogEntry, error) {
	p, err := s.authorizer.authorize(ctx, requireManageScope)
	if err != nil {
		return nil, err
	}
	found, err := s.db.ListDeliveriesOfEvents(ctx, collectKeys(events, getEventID))
	return joinByKey(events, getEventID, groupBy(p.filterDeliveries(found), getDeliveryEventID)), err
}

func getDeliveryEventID(d *db.LogEntry) event.ID { return d.EventID }
