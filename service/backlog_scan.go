package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/cpu"
	"github.com/hookline/hookline/internal/webhook"
)

// A scan reads the feed in chunks, which bound its memory and each statement's duration.
const (
	maxChunkRows  = 1000 // events or groups
	maxChunkBytes = 1 << 20
	maxChunkSpan  = 32_000 // feed positions that one statement aggregates

	// aggregationCost is the estimated CPU time that the database spends on each event of a group.
	aggregationCost = 400 * time.Nanosecond
)

// A backlogCounter counts one webhook's matching events in a range of its feed.
type backlogCounter struct {
	*db.BacklogQuery
	backlog     *Backlog
	matcher     *webhook.Matcher
	first, last int64 // feed positions, inclusive
}

func (c *backlogCounter) contains(position int64) bool {
	return c.first <= position && position <= c.last
}

// A backlogScan reads a range of one feed once for several counters. Either all of
// their webhooks have a condition, or none has.
type backlogScan struct {
	remainder    db.Range
	hasCondition bool
	counters     []*backlogCounter
}

// planBacklogScans combines counters whose ranges overlap. The cheapest scans come
// first, so that an exhausted CPU budget caps only the largest backlogs.
func planBacklogScans(counters []*backlogCounter) (scans []*backlogScan) {
	type scanKey struct {
		organizationKey int64
		hasCondition    bool
	}
	slices.SortFunc(counters, func(a, b *backlogCounter) int { return cmp.Compare(a.first, b.first) })
	latestScans := map[scanKey]*backlogScan{}
	for _, c := range counters {
		key := scanKey{c.Webhook.OrganizationKey, c.Webhook.Condition != nil}
		scan := latestScans[key]
		if scan == nil || c.first > scan.remainder.Through {
			scan = &backlogScan{remainder: db.Range{OrganizationKey: key.organizationKey, After: c.first - 1, Types: c.Types}, hasCondition: key.hasCondition}
			scans, latestScans[key] = append(scans, scan), scan
		}
		scan.counters = append(scan.counters, c)
		scan.remainder.Through, scan.remainder.Types = max(scan.remainder.Through, c.last), mergeIndexedTypes(scan.remainder.Types, c.Types)
	}
	slices.SortStableFunc(scans, func(a, b *backlogScan) int { return cmp.Compare(a.estimateCost(), b.estimateCost()) })
	return scans
}

// mergeIndexedTypes returns the union of two results of selectIndexedTypes.
func mergeIndexedTypes(a, b []string) []string {
	union := deduplicate(slices.Concat(a, b))
	if a == nil || b == nil || len(union) > maxBacklogTypes {
		return nil
	}
	return union
}

func (scan *backlogScan) estimateCost() int64 {
	const conditionCostFactor = 20
	span := scan.remainder.Through - scan.remainder.After
	if scan.hasCondition {
		return span * conditionCostFactor
	}
	return span
}

func (scan *backlogScan) isComplete() bool { return scan.remainder.After >= scan.remainder.Through }

// runBacklogScan counts until the request's CPU budget is exhausted, and caps the backlogs that it did not finish.
func (s *Webhooks) runBacklogScan(ctx context.Context, p permissions, scan *backlogScan) error {
	meter := s.throttle.NewMeter(scan.remainder.OrganizationKey)
	defer s.getCPUBudget(ctx).Begin(meter)()
	for _, c := range scan.counters {
		c.matcher = c.Webhook.NewMatcher(p.policy, meter)
	}
	count := scan.countGroups
	if scan.hasCondition {
		count = scan.countEvents
	}
	err := count(db.WithTransientRows(ctx), s.db, meter)
	for _, c := range scan.counters {
		c.backlog.Capped = c.backlog.Capped || scan.remainder.After < c.last
	}
	return err
}

// countEvents evaluates conditions on each event.
func (scan *backlogScan) countEvents(ctx context.Context, database *db.DB, meter *cpu.Meter) error {
	scan.remainder.Limit, scan.remainder.MaxBytes = maxChunkRows, maxChunkBytes
	for !scan.isComplete() && !meter.IsExhausted() {
		events, err := database.ListEvents(ctx, scan.remainder)
		if err != nil {
			return err
		}
		if len(events) == 0 {
			scan.remainder = scan.remainder.EmptyAtEnd()
		}
		for _, e := range events {
			for _, c := range scan.counters {
				if meter.IsExhausted() {
					return nil
				} else if !c.contains(e.Position) {
					continue
				}
				if isMatch, err := c.matcher.Match(ctx, e); err != nil {
					return err
				} else if isMatch {
					c.backlog.add(1, e.RecordedAt)
				}
			}
			scan.remainder = scan.remainder.AdvancePast(e.Position)
			if err := meter.ChargeScan(ctx, 1, len(e.Data)); err != nil {
				return err
			}
		}
	}
	return nil
}

// countGroups lets the database aggregate events with equal metadata, and matches each group
// once. It counts the first chunk even without a budget, so that every webhook has a lower bound.
func (scan *backlogScan) countGroups(ctx context.Context, database *db.DB, meter *cpu.Meter) error {
	grouping := scan.buildGrouping()
	for span := int64(maxChunkRows); ; {
		chunk := scan.remainder
		chunk.Through, chunk.Limit = min(chunk.Through, chunk.After+span), maxChunkRows+1
		groups, err := database.ListEventGroups(ctx, chunk, grouping)
		if err != nil {
			return err
		}
		startedAt, eventCount, byteCount := time.Now(), 0, 0
		for _, g := range groups {
			eventCount, byteCount = eventCount+g.Count, byteCount+g.EstimateSize()
		}
		if len(groups) <= maxChunkRows { // Otherwise the result is truncated, and a shorter chunk repeats it.
			scan.addGroups(groups)
			scan.remainder = scan.remainder.AdvancePast(chunk.Through)
		}
		work := time.Since(startedAt) + time.Duration(eventCount)*aggregationCost
		err = cmp.Or(meter.Charge(ctx, work), meter.ChargeScan(ctx, len(groups), byteCount))
		if err != nil || scan.isComplete() || meter.IsExhausted() {
			return err
		}
		// Aim at half of the row limit, given this chunk's ratio of positions to groups.
		span = min(max(span*maxChunkRows/2/int64(len(groups)+1), maxChunkRows), maxChunkSpan)
	}
}

func (scan *backlogScan) buildGrouping() (grouping db.Grouping) {
	for _, c := range scan.counters {
		grouping.ByCollection = grouping.ByCollection || c.Webhook.Collections != nil || c.Webhook.Access.Collections != nil
		grouping.ByTags = grouping.ByTags || c.Webhook.Tags != nil
		grouping.Boundaries = append(grouping.Boundaries, c.first, c.last+1)
	}
	slices.Sort(grouping.Boundaries)
	return grouping
}

func (scan *backlogScan) addGroups(groups []*db.EventGroup) {
	for _, g := range groups {
		for _, c := range scan.counters {
			if c.contains(g.Position) && c.matcher.MatchMetadata(&g.Event) {
				c.backlog.add(g.Count, g.RecordedAt)
			}
		}
	}
}
