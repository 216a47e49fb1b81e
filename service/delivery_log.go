package service

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

const maxDeliveriesPageSize = 200

// A DeliveryFilter selects the deliveries that match all of its non-nil fields.
type DeliveryFilter struct {
	Statuses     []webhook.DeliveryStatus
	EventTypes   []string // names or patterns
	EventID      *string
	Since, Until *time.Time // compared with CreatedAt; Until is exclusive
}

// LoadPages returns a page of each webhook's delivery log, newest first. A page
// can be short or empty and still have a next page.
func (s *Deliveries) LoadPages(ctx context.Context, webhooks []*webhook.Webhook, filter *DeliveryFilter, first *int, after *string) (map[*webhook.Webhook]*Page[*db.LogEntry], error) {
	p, authErr := s.authorizer.authorize(ctx, requireManageScope)
	limit, limitErr := validateIntRange("first", first, defaultPageSize, 0, maxDeliveriesPageSize)
	if err := cmp.Or(authErr, limitErr); err != nil {
		return nil, err
	}
	query, err := s.buildLogQuery(ctx, webhooks, valueOr(filter, DeliveryFilter{}), after)
	if err != nil {
		return nil, err
	}
	ids := collectKeys(webhooks, getWebhookID)
	lowerBound, err := s.db.GetScanLowerBound(ctx, ids, query)
	if err != nil {
		return nil, err
	}
	query.Limit, query.Since = limit+1, cmp.Or(lowerBound, query.Since)
	found, err := s.db.ListDeliveries(ctx, ids, query)
	if err != nil {
		return nil, err
	}

	deliveriesByWebhook := groupBy(found, (*db.LogEntry).WebhookID)
	pages := make(map[*webhook.Webhook]*Page[*db.LogEntry], len(webhooks))
	for _, w := range webhooks {
		page := buildDeliveryPage(p, deliveriesByWebhook[w.ID], limit)
		page.Info.HasPreviousPage = after != nil
		if lowerBound != nil && !page.Info.HasNextPage { // The next page continues where the scan stopped.
			page.Info.HasNextPage, page.Info.EndCursor = true, new(db.LogPosition{CreatedAt: *lowerBound, Nonce: math.MinInt64}.String())
		}
		pages[w] = page
	}
	return pages, nil
}

// buildDeliveryPage returns the accessible deliveries among the first limit. If
// more follow, the end cursor is that of the last delivery scanned, so that
// pagination advances past hidden ones. Otherwise no cursor reveals them.
func buildDeliveryPage(p permissions, deliveries []*db.LogEntry, limit int) *Page[*db.LogEntry] {
	page, pageBytes := new(Page[*db.LogEntry]), 0
	var lastScanned *string
	for i, d := range deliveries {
		if pageBytes += d.DataBytes; i == limit || pageBytes > feed.MaxPageBytes {
			page.Info.HasNextPage, page.Info.EndCursor = true, lastScanned
			break
		}
		lastScanned = new(FormatDeliveryCursor(d))
		if p.canAccessDelivery(d) {
			page.Items = append(page.Items, d)
			page.Info.StartCursor, page.Info.EndCursor = cmp.Or(page.Info.StartCursor, lastScanned), lastScanned
		}
	}
	return page
}

// FormatDeliveryCursor returns the cursor of d in Deliveries.LoadPages.
func FormatDeliveryCursor(d *db.LogEntry) string {
	return db.LogPosition{CreatedAt: d.CreatedAt, Nonce: d.ID.Nonce}.String()
}

func (s *Deliveries) buildLogQuery(ctx context.Context, webhooks []*webhook.Webhook, filter DeliveryFilter, after *string) (db.LogQuery, error) {
	query := db.LogQuery{Statuses: deduplicate(filter.Statuses), Since: filter.Since, Until: filter.Until}
	if after != nil {
		position, ok := db.ParseLogPosition(*after)
		if !ok {
			return query, errInvalidCursor
		}
		query.After = &position
	}
	if filter.EventID != nil {
		id, ok := event.ParseID(*filter.EventID)
		if !ok {
			return query, apierror.Invalid("filter.eventId", `filter.eventId must be "evt_" followed by 32 hexadecimal digits.`)
		}
		query.EventID = &id
	}
	if filter.EventTypes == nil {
		return query, nil
	}
	// The query takes names, so expand the patterns over every type that can be in the log.
	patterns, err := event.ParseTypePatterns("filter.eventTypes", filter.EventTypes)
	if err != nil {
		return query, err
	}
	publishedTypes, err := s.db.ListPublishedTypes(ctx, collectKeys(webhooks, getOrganizationKey)...)
	query.EventTypes = slices.DeleteFunc(append(publishedTypes, event.TypePing), func(name string) bool { return !patterns.Match(name) })
	return query, err
}
