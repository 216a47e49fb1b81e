package service

import (
	"cmp"
	"context"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/internal/event"
)

// An EventFilter selects the events that match all of its non-nil fields.
type EventFilter struct {
	Types        []string // names or patterns
	Collections  []string
	Tags         []string
	ObjectID     *string
	WebhookID    *string    // only the events that this webhook receives
	Since, Until *time.Time // compared with RecordedAt; Until is exclusive
}

// buildFeedQuery authorizes a read of the feed, and returns a query for the
// events that the principal may read and that match the filter. Pages and
// subscriptions share it, so they return the same events.
func (s *Events) buildFeedQuery(ctx context.Context, organizationID *string, optionalFilter *EventFilter) (feed.Query, error) {
	p, o, err := s.authorizer.authorizeInOrganization(ctx, requireFeedAccess, organizationID)
	if err != nil {
		return feed.Query{}, err
	}
	filter := valueOr(optionalFilter, EventFilter{})
	query, err := filter.compile()
	if err != nil {
		return feed.Query{}, err
	}
	query.OrganizationKey, query.Match = o.Key, matchBoth(p.buildEventFilter(o.OwnPlan), query.Match)
	query.Meter = s.throttle.NewMeter(o.Key)
	if filter.WebhookID == nil {
		query.Accept = func(context.Context, *event.Event) (bool, error) { return true, nil }
		return query, nil
	}

	_, w, err := s.authorizer.authorizeWebhook(ctx, *filter.WebhookID)
	if err != nil {
		return feed.Query{}, err
	} else if w.OrganizationKey != o.Key {
		return feed.Query{}, db.NotFound("webhook", *filter.WebhookID)
	}
	query.Accept = w.NewMatcher(p.policy, query.Meter).Match
	if query.MatchType == nil {
		query.MatchType = event.TypePatterns(w.EventTypes).Match
	}
	return query, nil
}

// compile validates every field but WebhookID, and converts them to a query.
func (f EventFilter) compile() (feed.Query, error) {
	query := feed.Query{Since: f.Since, Until: f.Until}
	var selector event.Selector
	var objectID string
	var typesErr, collectionsErr, tagsErr, objectErr error
	if f.Types != nil {
		selector.Types, typesErr = event.ParseTypePatterns("filter.types", f.Types)
		query.MatchType = selector.Types.Match
	}
	selector.Collections, collectionsErr = event.NormalizeLabels("filter.collections", f.Collections)
	selector.Tags, tagsErr = event.NormalizeLabels("filter.tags", f.Tags)
	if f.ObjectID != nil {
		objectID, objectErr = normalizeRequiredText("filter.objectId", *f.ObjectID)
	}
	query.ObjectID = objectID
	query.Match = func(e *event.Event) bool {
		return selector.Match(e) && (objectID == "" || e.Object != nil && e.Object.ID == objectID)
	}
	return query, cmp.Or(typesErr, collectionsErr, tagsErr, objectErr)
}

// matchTime applies a query's Since and Until to a live event. A page converts them to
// positions instead, which selects an event by its order even if it is dated in the future.
func matchTime(q feed.Query, e *event.Event) bool {
	return (q.Since == nil || !e.RecordedAt.Before(*q.Since)) && (q.Until == nil || e.RecordedAt.Before(*q.Until))
}

func matchBoth(first, second func(*event.Event) bool) func(*event.Event) bool {
	return func(e *event.Event) bool { return first(e) && second(e) }
}
