package service

import (
	"cmp"
	"context"
	"errors"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/cpu"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/payload"
)

const (
	defaultEventsPageSize = 100
	maxEventsPageSize     = 1000
)

// Events implements the use cases for publishing and reading events.
type Events struct {
	db           *db.DB
	publisher    *feed.Publisher
	authorizer   *authorizer
	chargeBytes  ChargeFunc
	throttle     *cpu.Throttle
	getCPUBudget func(context.Context) *cpu.Budget
}

// Get returns an event, or nil if it is not in the feed or the principal may not read it.
func (s *Events) Get(ctx context.Context, id string) (*event.Event, error) {
	p, err := s.authorizer.authorizeLookup(ctx, requireFeedAccess)
	parsedID, ok := event.ParseID(id)
	if err != nil || !ok {
		return nil, err
	}
	found, err := s.db.ListEventsByID(ctx, []event.ID{parsedID})
	if err != nil || len(found) == 0 {
		return nil, err
	}
	e := found[0]
	isOrganizationDeleted := e.OrganizationID == ""
	if isOrganizationDeleted || !p.canAccessOrganization(e.OrganizationKey) {
		return nil, nil
	}
	o, err := s.authorizer.getOrganization(ctx, p, &e.OrganizationID)
	if err != nil || !p.buildEventFilter(o.OwnPlan)(e) {
		return nil, err
	}
	return e, nil
}

// ListEventsInput is the input of Events.List. The page is read backwards if Last is set, or only Before is.
type ListEventsInput struct {
	OrganizationID *string
	Filter         *EventFilter
	First, Last    *int
	After, Before  *string
}

// List returns a page of an organization's feed, oldest first.
func (s *Events) List(ctx context.Context, input ListEventsInput) (*Page[*event.Event], error) {
	query, err := s.buildFeedQuery(ctx, input.OrganizationID, input.Filter)
	if err != nil {
		return nil, err
	}
	if input.First != nil && input.Last != nil {
		return nil, apierror.Invalid("last", "Specify first or last, not both.")
	}
	var limitErr, afterErr, beforeErr error
	query.FromEnd = input.Last != nil || input.First == nil && input.After == nil && input.Before != nil
	if query.FromEnd {
		query.Limit, limitErr = validateIntRange("last", input.Last, defaultEventsPageSize, 0, maxEventsPageSize)
	} else {
		query.Limit, limitErr = validateIntRange("first", input.First, defaultEventsPageSize, 0, maxEventsPageSize)
	}
	query.After, afterErr = parseEventCursor("after", input.After)
	query.Before, beforeErr = parseEventCursor("before", input.Before)
	if err := cmp.Or(limitErr, afterErr, beforeErr); err != nil {
		return nil, err
	}

	page, err := s.readPage(ctx, query)
	if err != nil {
		return nil, err
	}
	info := PageInfo{HasNextPage: page.HasNext, HasPreviousPage: page.HasPrevious, EndCursor: new(page.End.String())}
	if page.Start != nil {
		info.StartCursor = new(page.Start.String())
	}
	return &Page[*event.Event]{Items: page.Events, Info: info}, nil
}

// readPage reads within the request's CPU budget. It charges for each event as it is added
// to the page, because one response may read many pages.
func (s *Events) readPage(ctx context.Context, query feed.Query) (*feed.Page, error) {
	defer s.getCPUBudget(ctx).Begin(query.Meter)()
	accept := query.Accept
	query.Accept = func(ctx context.Context, e *event.Event) (bool, error) {
		if isAccepted, err := accept(ctx, e); !isAccepted || err != nil {
			return false, err
		}
		return true, s.chargeBytes(ctx, e.EstimateSize())
	}
	return feed.ReadPage(db.WithTransientRows(ctx), s.db, query)
}

// FormatEventCursor returns the cursor of e in Events.List and Subscriptions.SubscribeToEvents.
func FormatEventCursor(e *event.Event) string { return feed.CursorOf(e).String() }

func parseEventCursor(field string, text *string) (*feed.Cursor, error) {
	if text == nil {
		return nil, nil
	}
	cursor, err := feed.ParseCursor(*text)
	if apiErr, ok := errors.AsType[*apierror.Error](err); ok {
		return nil, apiErr.At(field)
	}
	return &cursor, err
}

// LoadByDelivery returns the event of each delivery, if it is still in the feed. Access to a delivery implies access to its event.
func (s *Events) LoadByDelivery(ctx context.Context, deliveries []*db.LogEntry) (map[*db.LogEntry]*event.Event, error) {
	found, err := s.db.ListEventsByID(ctx, collectKeys(deliveries, getDeliveryEventID))
	return joinByKey(deliveries, getDeliveryEventID, indexBy(found, getEventID)), err
}

// FormatEnvelope returns the request body that a webhook would receive for e, with sequence number 0.
func (s *Events) FormatEnvelope(e *event.Event) string {
	return string(payload.Envelope{Style: s.db.Policy().Envelope}.Append(nil, e))
}

func getEventID(e *event.Event) event.ID { return e.ID }
