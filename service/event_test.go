package service

import (
	"context"
	"errors"
	"testing"

	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
)

func TestPublishIsAtomic(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	publisher := f.authenticateNewKey("acme", access.EventsPublish, nil)
	_, err := f.Events.Publish(publisher, []*event.Input{{Type: "card.created"}, {OrganizationID: "other", Type: "card.created"}}, nil)
	if itemErr, ok := errors.AsType[*feed.BatchItemError](err); !ok || itemErr.Index != 1 || itemErr.Err.Code != apierror.NotFound {
		t.Errorf("got error %v, expected not_found at index 1", err)
	}
	assertEqual(t, "stored events", f.queryText(`SELECT count(*) FROM events`), "0")
}

func TestReadingEventsAppliesAccessAndFilter(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	visible, hidden, user := f.publishEvent("card.created", "sales"), f.publishEvent("card.created", "legal"), f.publishEvent("user.invited", "sales")
	reader := f.authenticateNewKey("acme", access.EventsRead, salesAdmin)
	listIDs := func(input ListEventsInput) []event.ID {
		return mapSlice(must(f.Events.List(reader, input)).Items, getEventID)
	}

	assertEqual(t, "no filter", listIDs(ListEventsInput{}), []event.ID{visible.ID, user.ID})
	assertEqual(t, "type filter", listIDs(ListEventsInput{Filter: &EventFilter{Types: []string{"card.*"}}}), []event.ID{visible.ID})
	assertEqual(t, "after a cursor", listIDs(ListEventsInput{After: new(FormatEventCursor(visible))}), []event.ID{user.ID})
	assertEqual(t, "last", listIDs(ListEventsInput{Last: new(1)}), []event.ID{user.ID})
	assertEqual(t, "visible event", must(f.Events.Get(reader, visible.ID.String())).ID, visible.ID)
	assertEqual(t, "hidden event", must(f.Events.Get(reader, hidden.ID.String())), nil)
}

func TestListEventsFailsWhenTheResponseLimitIsExceeded(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.publishEvent("card.created", "")
	f.config.ChargeBytes = func(context.Context, int) error { return apierror.New(apierror.TooLarge, "limit exceeded") }
	_, err := New(f.config).Events.List(f.operator, ListEventsInput{OrganizationID: new("acme")})
	assertCode(t, "list", err, apierror.TooLarge)
}
