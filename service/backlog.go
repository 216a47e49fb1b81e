package service

import (
	"context"
	"slices"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

const (
	// maxBacklogEvents is how many feed positions, and how many redeliveries, are examined for one webhook.
	maxBacklogEvents = 100_000
	// maxBacklogTypes is the number of types above which a backlog is counted without the type index.
	maxBacklogTypes = 64
)

// A Backlog describes the events that are waiting to be sent to a webhook.
type Backlog struct {
	Count           int
	RedeliveryCount int          // the part of Count that is queued redeliveries
	Capped          bool         // counting reached a limit, so Count is a lower bound
	OldestAt        *time.Time   // when the oldest event was recorded or, for a redelivery, queued
	BlockedBy       *db.LogEntry // the delivery that is being retried, if the principal may access it
}

// add counts eventCount events, the oldest of which has been waiting since the given time.
func (b *Backlog) add(eventCount int, since time.Time) {
	b.Count += eventCount
	if eventCount > 0 && (b.OldestAt == nil || since.Before(*b.OldestAt)) {
		b.OldestAt = new(since)
	}
}

// LoadBacklogs returns the backlog of each webhook. webhooks must not contain a pointer twice.
// The number of queries grows with the ranges of feeds to count, which webhooks share.
func (s *Webhooks) LoadBacklogs(ctx context.Context, webhooks []*webhook.Webhook) (map[*webhook.Webhook]*Backlog, error) {
	p, err := s.authorizer.authorize(ctx, requireManageScope)
	if err != nil {
		return nil, err
	}
	backlogs := make(map[*webhook.Webhook]*Backlog, len(webhooks))
	for _, w := range webhooks {
		backlogs[w] = new(Backlog)
	}
	if err := s.countRetryingDeliveries(ctx, p, webhooks, backlogs); err != nil {
		return nil, err
	}
	return backlogs, s.countUnsentEvents(ctx, p, webhooks, backlogs)
}

// countRetryingDeliveries adds the deliveries that are being retried. Their events are at or before the cursor.
func (s *Webhooks) countRetryingDeliveries(ctx context.Context, p permissions, webhooks []*webhook.Webhook, backlogs map[*webhook.Webhook]*Backlog) error {
	blocking, err := s.db.ListBlockingDeliveries(ctx, collectKeys(webhooks, getWebhookID))
	if err != nil || len(blocking) == 0 {
		return err
	}
	deliveries, err := s.db.ListDeliveriesByID(ctx, mapSlice(blocking, func(b *db.BlockingDelivery) webhook.DeliveryID { return b.ID })...)
	if err != nil {
		return err
	}
	blockingByWebhook := indexBy(blocking, func(b *db.BlockingDelivery) webhook.ID { return b.ID.Webhook })
	deliveryByWebhook := indexBy(p.filterDeliveries(deliveries), (*db.LogEntry).WebhookID)
	for w, backlog := range backlogs {
		if b := blockingByWebhook[w.ID]; b != nil {
			backlog.add(b.Count, b.RecordedAt)
			backlog.BlockedBy = deliveryByWebhook[w.ID]
		}
	}
	return nil
}

// countUnsentEvents adds the queued redeliveries, and the matching events after each webhook's cursor.
func (s *Webhooks) countUnsentEvents(ctx context.Context, p permissions, webhooks []*webhook.Webhook, backlogs map[*webhook.Webhook]*Backlog) error {
	publishedTypes, err := s.db.ListPublishedTypes(ctx, collectKeys(webhooks, getOrganizationKey)...)
	if err != nil {
		return err
	}
	queries := mapSlice(webhooks, func(w *webhook.Webhook) *db.BacklogQuery {
		return &db.BacklogQuery{Webhook: w, Types: selectIndexedTypes(p, w, publishedTypes)}
	})
	summaries, err := s.db.ListBacklogSummaries(ctx, queries, maxBacklogEvents+1)
	if err != nil {
		return err
	}
	var counters []*backlogCounter
	for i, summary := range summaries {
		backlog := backlogs[webhooks[i]]
		backlog.RedeliveryCount, backlog.Capped = min(summary.RedeliveryCount, maxBacklogEvents), summary.RedeliveryCount > maxBacklogEvents
		backlog.add(backlog.RedeliveryCount, summary.RedeliveryQueuedAt)
		if summary.FirstPosition > 0 {
			last := min(summary.LastPosition, summary.FirstPosition+maxBacklogEvents-1)
			backlog.Capped = backlog.Capped || last < summary.LastPosition
			counters = append(counters, &backlogCounter{BacklogQuery: queries[i], backlog: backlog, first: summary.FirstPosition, last: last})
		}
	}
	for _, scan := range planBacklogScans(counters) {
		if err := s.runBacklogScan(ctx, p, scan); err != nil {
			return err
		}
	}
	return nil
}

// selectIndexedTypes returns the published types that w can receive, or nil if the type index would not help.
func selectIndexedTypes(p permissions, w *webhook.Webhook, publishedTypes []string) []string {
	visibility := p.policy.VisibilityFilter(w.Plan, w.Access)
	types := slices.DeleteFunc(slices.Clone(publishedTypes), func(name string) bool {
		return !event.TypePatterns(w.EventTypes).Match(name) || !visibility.AllowsType(name)
	})
	if len(types) == len(publishedTypes) || len(types) > maxBacklogTypes {
		return nil
	}
	return types
}
