package chaos

import (
	"fmt"
	"slices"
	"time"
)

// resendWindow is the bound in docs/guarantees.md on the requests that one fault may cause to be
// resent, in addition to the one in flight.
const resendWindow = 100 * time.Millisecond

// A span is a successful request, with the indexes of its first and last events.
type span struct {
	request
	first, last int
}

func (s span) follows(previous span) bool { return s.first == previous.last+1 }

// checkDuplicates finds each rewind: a request that starts at or before the last event of the
// previous one. Each requires a fault of its own, and may resend only the requests of resendWindow.
func (c *checkResult) checkDuplicates(requests []request, indexes map[string]int, faults faultHistory) {
	spans := dropLateSpans(listSpans(requests, indexes), faults)
	succeeded := make([]bool, len(indexes))
	runStart, rewindCount := 0, 0 // spans[runStart:i] are consecutive
	for i := 1; i < len(spans); i++ {
		previous, current := spans[i-1], spans[i]
		for index := previous.first; index <= previous.last; index++ {
			succeeded[index] = true
		}
		if current.follows(previous) {
			continue
		}
		run := spans[runStart:i]
		if runStart = i; current.first > previous.last || !succeeded[current.first] {
			continue // checkOrder reports an event that is skipped or out of order.
		}
		rewindCount++
		eventID := current.events[0].ID
		if rewindCount > len(faults.disruptions) || !overlapsAny(faults.disruptions, period{previous.end, current.start}) {
			c.addViolation(duplicateWithoutFault, eventID+" at "+current.start.Format(logTimeLayout))
		}
		resent := run[slices.IndexFunc(run, func(s span) bool { return s.last >= current.first }):]
		window := measureWindow(dropRolledBackSpans(resent, current.start, faults.failovers))
		if c.longestResendWindow = max(c.longestResendWindow, window); window > resendWindow {
			c.addViolation(tooManyDuplicates, fmt.Sprintf("%d requests over %v, from %s at %s",
				len(resent), window, eventID, current.start.Format(logTimeLayout)))
		}
	}
	c.rewindCount += rewindCount
}

func listSpans(requests []request, indexes map[string]int) (spans []span) {
	for _, r := range requests {
		first, hasFirst := indexes[r.events[0].ID]
		last, hasLast := indexes[r.events[len(r.events)-1].ID]
		if r.succeeded && hasFirst && hasLast {
			spans = append(spans, span{r, first, last})
		}
	}
	return spans
}

// dropLateSpans removes each request that arrived from a former lease holder between the requests
// of its successor.
func dropLateSpans(spans []span, faults faultHistory) (kept []span) {
	for i, s := range spans {
		if len(kept) > 0 && faults.mayBeLate(s.request) {
			previous := kept[len(kept)-1]
			isContinued := i+1 < len(spans) && spans[i+1].follows(s) && !spans[i+1].follows(previous)
			if !s.follows(previous) && !isContinued {
				continue
			}
		}
		kept = append(kept, s)
	}
	return kept
}

// dropRolledBackSpans removes the requests whose outcomes a lagging standby may have lacked when it
// was promoted.
func dropRolledBackSpans(resent []span, rewoundAt time.Time, failovers []failover) []span {
	for _, f := range failovers {
		if f.isLagging && f.start.Before(rewoundAt) && f.end.Add(lateRequestWindow).After(resent[0].start) {
			return slices.DeleteFunc(slices.Clone(resent), func(s span) bool { return s.end.After(f.start) })
		}
	}
	return resent
}

// measureWindow returns a lower bound on the time from the sender's receipt of the first response
// to its start of the last request. The former precedes the second request's arrival, and the latter
// follows the penultimate response, so scheduling delays cannot inflate the result.
func measureWindow(resent []span) time.Duration {
	if len(resent) < 3 {
		return 0
	}
	return resent[len(resent)-2].end.Sub(resent[1].start)
}
