package chaos

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func newPeriod(startMillis, endMillis int) period {
	return period{time.UnixMilli(int64(startMillis)), time.UnixMilli(int64(endMillis))}
}

// newRequests returns one successful request for each letter. Each lasts 39 ms, and they start
// 40 ms apart.
func newRequests(startMillis int, letters string) (requests []request) {
	for i, letter := range letters {
		r := newRequest(0, string(letter))
		r.period = newPeriod(startMillis+40*i, startMillis+40*i+39)
		requests = append(requests, r)
	}
	return requests
}

func newFeed(letters string) (feed []feedEvent) {
	for _, letter := range letters {
		feed = append(feed, feedEvent{string(letter), "x"})
	}
	return feed
}

func TestCheckerBoundsDuplicates(t *testing.T) {
	crash := []period{newPeriod(240, 500)}
	crashes := append(slices.Clone(crash), newPeriod(1100, 1500))
	for name, testCase := range map[string]struct {
		faults   faultHistory
		resent   []request // after "abcdef", which ends at 239 ms
		expected violation
	}{
		"79 ms resent":              {faultHistory{disruptions: crash}, newRequests(1000, "cdef"), ""},
		"119 ms resent":             {faultHistory{disruptions: crash}, newRequests(1000, "bcdef"), tooManyDuplicates},
		"no fault":                  {faultHistory{}, newRequests(1000, "f"), duplicateWithoutFault},
		"a fault long before":       {faultHistory{disruptions: []period{newPeriod(-9000, -8000)}}, newRequests(1000, "f"), duplicateWithoutFault},
		"a fault after the rewind":  {faultHistory{disruptions: crashes[1:]}, newRequests(1000, "f"), duplicateWithoutFault},
		"two rewinds for one fault": {faultHistory{disruptions: crash}, newRequests(1000, "efef"), duplicateWithoutFault},
		"two rewinds for two faults": {
			faultHistory{disruptions: crashes}, append(newRequests(1000, "cd"), newRequests(2000, "cdef")...), "",
		},
		"one late request":             {faultHistory{disruptions: crash, freezes: crash}, newRequests(1000, "a"), ""},
		"119 ms resent after a freeze": {faultHistory{disruptions: crash, freezes: crash}, newRequests(1000, "bcdef"), tooManyDuplicates},
		"a synchronous failover": {
			faultHistory{disruptions: crash, failovers: []failover{{period: newPeriod(50, 500)}}}, newRequests(1000, "abcdef"), tooManyDuplicates,
		},
		"the requests since a standby started to lag": {
			faultHistory{disruptions: crash, failovers: []failover{{period: newPeriod(50, 500), isLagging: true}}}, newRequests(1000, "abcdef"), "",
		},
		"119 ms from before a standby started to lag": {
			faultHistory{disruptions: crash, failovers: []failover{{period: newPeriod(200, 500), isLagging: true}}}, newRequests(1000, "abcdef"), tooManyDuplicates,
		},
	} {
		t.Run(name, func(t *testing.T) {
			assertViolation(t, history{
				faultHistory: testCase.faults, feed: newFeed("abcdef"), publishers: [][]string{strings.Split("abcdef", "")},
				webhooks: []webhookHistory{{"*", append(newRequests(0, "abcdef"), testCase.resent...)}},
			}, testCase.expected)
		})
	}
}

// newRolledBackHistory returns a valid history in which a lagging standby lost b, after every client
// had observed it, and c and d were published afterwards.
func newRolledBackHistory() history {
	return history{
		failovers:  []failover{{newPeriod(40, 100), true, []string{"b"}}},
		feed:       newFeed("acd"),
		publishers: [][]string{{"a", "b", "c", "d"}},
		readers:    []readerHistory{{[]string{"a", "b", "c", "d"}, []invalidation{{2, "b", time.UnixMilli(200)}}}},
		webhooks:   []webhookHistory{{"*", newRequests(0, "abcd")}},
	}
}

func TestCheckerHandlesRollbacks(t *testing.T) {
	for name, testCase := range map[string]struct {
		mutate   func(*history)
		expected violation
	}{
		"a valid history": {func(*history) {}, ""},
		"a loss under synchronous replication": {func(h *history) {
			h.failovers[0].isLagging, h.readers, h.webhooks = false, nil, nil
		}, eventLost},
		"a synchronous rollback that no client observed": {func(h *history) {
			h.failovers[0].isLagging, h.publishers[0], h.readers, h.webhooks = false, []string{"a", "c", "d"}, nil, nil
		}, ""},
		"a synchronous rollback that a reader observed": {func(h *history) {
			h.failovers[0].isLagging, h.publishers[0], h.webhooks = false, []string{"a", "c", "d"}, nil
		}, unreplicatedEvent},
		"a synchronous rollback that a webhook observed": {func(h *history) {
			h.failovers[0].isLagging, h.publishers[0], h.readers = false, []string{"a", "c", "d"}, nil
		}, unreplicatedEvent},
		"a loss of an event accepted afterwards": {func(h *history) { h.publishers[0] = append(h.publishers[0], "e") }, eventLost},
		"a later event never delivered":          {func(h *history) { h.webhooks[0].requests = newRequests(0, "abc") }, undelivered},
		"later events out of order":              {func(h *history) { h.webhooks[0].requests = newRequests(0, "abdc") }, outOfOrder},
		"an event committed again and never delivered": {func(h *history) {
			h.feed, h.webhooks[0].requests = newFeed("abcd"), newRequests(0, "acd")
		}, undelivered},
		"a reader that got no error":             {func(h *history) { h.readers[0].invalidations = nil }, silentGap},
		"a reader that got the error too late":   {func(h *history) { h.readers[0].invalidations[0].receivedCount = 3 }, silentGap},
		"a reader that skipped after its error":  {func(h *history) { h.readers[0].receivedIDs = []string{"a", "b", "d"} }, readerGap},
		"a reader that never received the event": {func(h *history) { h.readers[0] = readerHistory{receivedIDs: []string{"a", "c", "d"}} }, ""},
		"an error long after the failover": {func(h *history) {
			h.readers[0].invalidations = append(h.readers[0].invalidations, invalidation{4, "d", time.UnixMilli(60_000)})
		}, spuriousInvalidation},
	} {
		t.Run(name, func(t *testing.T) {
			h := newRolledBackHistory()
			testCase.mutate(&h)
			assertViolation(t, h, testCase.expected)
		})
	}
}
