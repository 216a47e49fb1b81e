package chaos

import (
	"slices"
	"time"
)

// lateRequestWindow is how long after a freeze a request that started before it may still arrive.
const lateRequestWindow = 5 * time.Second

// logTimeLayout formats the times of faults and violations, for comparison with the nodes' logs.
const logTimeLayout = "15:04:05.000"

type period struct{ start, end time.Time }

// overlapsAny reports whether p overlaps one of faults or the lateRequestWindow after it.
func overlapsAny(faults []period, p period) bool {
	return slices.ContainsFunc(faults, func(f period) bool {
		return p.end.After(f.start) && p.start.Before(f.end.Add(lateRequestWindow))
	})
}

// A history is everything that the clients of one organization observed.
type history struct {
	faultHistory
	feed       []feedEvent // read after the workload has stopped
	publishers [][]string  // for each publisher, the IDs of its accepted events, in order
	webhooks   []webhookHistory
	readers    []readerHistory
}

// A faultHistory holds the faults that affect what the guarantees allow.
type faultHistory struct {
	disruptions []period // faults that can prevent the outcome of a request from being committed
	freezes     []period // of dispatchers
	failovers   []failover
}

// mayBeLate reports whether r was abandoned by its sender, or may be from a frozen dispatcher.
func (f faultHistory) mayBeLate(r request) bool {
	return r.abandoned || overlapsAny(f.freezes, period{r.start, r.start})
}

type feedEvent struct{ ID, Type string }

func (e feedEvent) matches(eventType string) bool { return eventType == "*" || e.Type == eventType }

// A readerHistory is what one subscriber or poller received.
type readerHistory struct {
	receivedIDs   []string
	invalidations []invalidation
}

// An invalidation is one feed.cursor_invalid error.
type invalidation struct {
	receivedCount int    // the length of receivedIDs at that time
	eventID       string // of the rejected cursor
	at            time.Time
}

type webhookHistory struct {
	eventType string    // the subscribed event type, or "*"
	requests  []request // in the order of arrival
}

type request struct {
	period    // from arrival until just before the response
	events    []sentEvent
	succeeded bool
	abandoned bool // the sender disconnected before the response
}

type sentEvent struct {
	ID       string
	Sequence int64
}
