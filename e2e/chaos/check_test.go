package chaos

import (
	"fmt"
	"time"
)

// A violation identifies one way in which a history can break docs/guarantees.md.
type violation string

const (
	eventLost             violation = "accepted and lost"
	unreplicatedEvent     violation = "received before it was on the synchronous standby"
	publishedTwice        violation = "in the feed but never accepted"
	feedReordered         violation = "in the feed out of its publisher's order"
	undelivered           violation = "never delivered"
	unexpectedEvent       violation = "delivered but not in the webhook's feed"
	outOfOrder            violation = "first arrival out of order"
	sequenceReused        violation = "sequence number used for two events"
	overlap               violation = "overlapping requests"
	duplicateWithoutFault violation = "duplicate without a fault"
	tooManyDuplicates     violation = "more requests resent than a fault allows"
	readerGap             violation = "gap in a reader's events"
	readerDuplicate       violation = "duplicate in a reader's events"
	silentGap             violation = "rollback not reported to a reader"
	spuriousInvalidation  violation = "cursor invalidated without a failover"
)

var allViolations = []violation{
	eventLost, unreplicatedEvent, publishedTwice, feedReordered, undelivered, unexpectedEvent, outOfOrder, sequenceReused, overlap,
	duplicateWithoutFault, tooManyDuplicates, readerGap, readerDuplicate, silentGap, spuriousInvalidation,
}

// A checkResult accumulates the results of checking one or more histories.
type checkResult struct {
	violations          map[violation][]string // a description of each occurrence
	eventCount          int
	deliveryCount       int
	duplicateCount      int
	lateOverlapCount    int
	rewindCount         int
	longestResendWindow time.Duration
	rolledBackCount     int // accepted events that a lagging standby lost
	invalidationCount   int
}

func (c *checkResult) addViolation(kind violation, detail string) {
	if c.violations == nil {
		c.violations = map[violation][]string{}
	}
	c.violations[kind] = append(c.violations[kind], detail)
}

func (c *checkResult) checkHistory(h history) {
	c.eventCount += len(h.feed)
	h = c.checkFailovers(h)
	feedIndexes := indexByID(h.feed, "*")
	c.checkPublishers(h, feedIndexes)
	for _, r := range h.readers {
		c.checkReader(r.receivedIDs, feedIndexes)
	}
	for _, w := range h.webhooks {
		indexes := indexByID(h.feed, w.eventType)
		c.checkOrder(w.requests, indexes)
		c.checkDuplicates(w.requests, indexes, h.faultHistory)
		c.checkSequences(w.requests)
		c.checkOverlaps(w.requests, h.faultHistory)
	}
}

// indexByID maps the ID of each event that matches eventType to its index among the matching
// events.
func indexByID(feed []feedEvent, eventType string) map[string]int {
	indexes := map[string]int{}
	for _, e := range feed {
		if e.matches(eventType) {
			indexes[e.ID] = len(indexes)
		}
	}
	return indexes
}

// checkPublishers assumes that every publish call was retried until it was accepted.
func (c *checkResult) checkPublishers(h history, indexes map[string]int) {
	accepted := make([]bool, len(indexes))
	for _, ids := range h.publishers {
		previous := -1
		for _, id := range ids {
			index, inFeed := indexes[id]
			if !inFeed {
				c.addViolation(eventLost, id)
				continue
			}
			if index <= previous {
				c.addViolation(feedReordered, id)
			}
			accepted[index], previous = true, index
		}
	}
	for _, e := range h.feed {
		if !accepted[indexes[e.ID]] {
			c.addViolation(publishedTwice, e.ID)
		}
	}
}

func (c *checkResult) checkReader(receivedIDs []string, indexes map[string]int) {
	next := 0
	for _, id := range receivedIDs {
		switch index, inFeed := indexes[id]; {
		case !inFeed:
			c.addViolation(eventLost, id)
		case index < next:
			c.addViolation(readerDuplicate, id)
		case index > next:
			c.addViolation(readerGap, "before "+id)
		}
		next = max(next, indexes[id]+1)
	}
	if next < len(indexes) {
		c.addViolation(readerGap, "at the end")
	}
}

// checkOrder requires that, when an event first arrives, every earlier event has succeeded or
// precedes it in the same request.
func (c *checkResult) checkOrder(requests []request, indexes map[string]int) {
	arrived, succeeded := make([]bool, len(indexes)), make([]bool, len(indexes))
	firstPending := 0 // index of the first event that has not succeeded
	for _, r := range requests {
		next := firstPending
		for _, e := range r.events {
			index, inFeed := indexes[e.ID]
			switch {
			case !inFeed:
				c.addViolation(unexpectedEvent, e.ID)
				continue
			case succeeded[index]:
				c.duplicateCount++
			case !arrived[index] && index != next:
				c.addViolation(outOfOrder, e.ID)
			}
			if index == next {
				next++
			}
			arrived[index], succeeded[index] = true, succeeded[index] || r.succeeded
		}
		for firstPending < len(indexes) && succeeded[firstPending] {
			firstPending++
		}
	}
	for id, index := range indexes {
		if succeeded[index] {
			c.deliveryCount++
		} else {
			c.addViolation(undelivered, id)
		}
	}
}

func (c *checkResult) checkSequences(requests []request) {
	idBySequence := map[int64]string{}
	for _, r := range requests {
		for _, e := range r.events {
			if first, used := idBySequence[e.Sequence]; used && first != e.ID {
				c.addViolation(sequenceReused, fmt.Sprint(e.Sequence, " for ", first, " and ", e.ID))
			}
			idBySequence[e.Sequence] = e.ID
		}
	}
}

// checkOverlaps allows two requests to overlap only if one is a duplicate and, in addition, one was
// abandoned by its sender or may be from a frozen dispatcher.
func (c *checkResult) checkOverlaps(requests []request, faults faultHistory) {
	seen := map[string]bool{}
	var latest request // the request with the latest end so far
	var latestIsDuplicate bool
	for _, r := range requests {
		isDuplicate := seen[r.events[0].ID]
		if r.start.Before(latest.end) {
			if (isDuplicate || latestIsDuplicate) && (latest.abandoned || faults.mayBeLate(r)) {
				c.lateOverlapCount++
			} else {
				c.addViolation(overlap, latest.events[0].ID+" and "+r.events[0].ID)
			}
		}
		if r.end.After(latest.end) {
			latest, latestIsDuplicate = r, isDuplicate
		}
		for _, e := range r.events {
			seen[e.ID] = true
		}
	}
}
