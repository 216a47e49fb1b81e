package chaos

import "slices"

// A failover is one promotion of the standby. Its period starts when replication may have stopped,
// and ends when clients can reach the new primary.
type failover struct {
	period
	isLagging     bool     // replication was asynchronous
	rolledBackIDs []string // of the events that only the former primary had committed
}

// checkFailovers checks what must hold for rolled-back events, and returns h without them. Every
// guarantee applies to the remainder.
func (c *checkResult) checkFailovers(h history) history {
	rolledBack, mayBeLost := map[string]bool{}, map[string]bool{}
	for _, f := range h.failovers {
		for _, id := range f.rolledBackIDs {
			rolledBack[id], mayBeLost[id] = true, f.isLagging
		}
	}
	feedIndexes := indexByID(h.feed, "*")
	for _, id := range slices.Concat(h.publishers...) {
		switch _, inFeed := feedIndexes[id]; {
		case inFeed || !rolledBack[id]:
		case mayBeLost[id]:
			c.rolledBackCount++
		default:
			c.addViolation(eventLost, id)
		}
	}
	for _, id := range h.listReceivedIDs() {
		if _, inFeed := feedIndexes[id]; rolledBack[id] && !mayBeLost[id] && !inFeed {
			c.addViolation(unreplicatedEvent, id)
		}
	}
	for _, r := range h.readers {
		c.checkInvalidations(r, rolledBack, feedIndexes, h.failovers)
	}
	// Hookline may retry a rolled-back commit with the same IDs. Such an event has had two
	// positions, so only its delivery is checked, not its order.
	for _, e := range h.feed {
		for _, w := range h.webhooks {
			if rolledBack[e.ID] && e.matches(w.eventType) && !w.hasDelivered(e.ID) {
				c.addViolation(undelivered, e.ID)
			}
		}
	}
	return h.withoutEvents(rolledBack)
}

// listReceivedIDs returns the event IDs that any reader or webhook received.
func (h history) listReceivedIDs() (ids []string) {
	for _, r := range h.readers {
		ids = append(ids, r.receivedIDs...)
	}
	for _, w := range h.webhooks {
		for _, r := range w.requests {
			for _, e := range r.events {
				ids = append(ids, e.ID)
			}
		}
	}
	return ids
}

func (w webhookHistory) hasDelivered(id string) bool {
	return slices.ContainsFunc(w.requests, func(r request) bool {
		return r.succeeded && slices.ContainsFunc(r.events, func(e sentEvent) bool { return e.ID == id })
	})
}

// checkInvalidations requires that a reader whose last event was rolled back gets
// feed.cursor_invalid before any event of the new primary, and that only a failover causes that error.
func (c *checkResult) checkInvalidations(r readerHistory, rolledBack map[string]bool, feedIndexes map[string]int, failovers []failover) {
	var periods []period
	for _, f := range failovers {
		periods = append(periods, f.period)
	}
	isInvalidatedAt := map[int]bool{}
	for _, i := range r.invalidations {
		isInvalidatedAt[i.receivedCount] = true
		if !rolledBack[i.eventID] && !overlapsAny(periods, period{i.at, i.at}) {
			c.addViolation(spuriousInvalidation, i.eventID+" at "+i.at.Format(logTimeLayout))
		}
	}
	c.invalidationCount += len(r.invalidations)
	var lostID string // of an event that was received and lost, with no error since
	for i, id := range r.receivedIDs {
		if _, inFeed := feedIndexes[id]; rolledBack[id] && !inFeed {
			lostID = id
		}
		if isInvalidatedAt[i+1] {
			lostID = ""
		}
		if lostID != "" && (i+1 == len(r.receivedIDs) || !rolledBack[r.receivedIDs[i+1]]) {
			c.addViolation(silentGap, "after "+lostID)
			lostID = ""
		}
	}
}

func (h history) withoutEvents(excluded map[string]bool) history {
	filterIDs := func(ids []string) []string {
		return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return excluded[id] })
	}
	result := history{faultHistory: h.faultHistory}
	result.feed = slices.DeleteFunc(slices.Clone(h.feed), func(e feedEvent) bool { return excluded[e.ID] })
	for _, ids := range h.publishers {
		result.publishers = append(result.publishers, filterIDs(ids))
	}
	for _, r := range h.readers {
		result.readers = append(result.readers, readerHistory{receivedIDs: filterIDs(r.receivedIDs)})
	}
	for _, w := range h.webhooks {
		filtered := webhookHistory{eventType: w.eventType}
		for _, r := range w.requests {
			r.events = slices.DeleteFunc(slices.Clone(r.events), func(e sentEvent) bool { return excluded[e.ID] })
			if len(r.events) > 0 {
				filtered.requests = append(filtered.requests, r)
			}
		}
		result.webhooks = append(result.webhooks, filtered)
	}
	return result
}
