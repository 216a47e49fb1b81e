package chaos

import (
	"cmp"
	"maps"
	"slices"
	"testing"
	"time"
)

// newValidHistory returns a history in which every client observed events a, b and c once and in
// order.
func newValidHistory() history {
	return history{
		feed:       []feedEvent{{"a", "x"}, {"b", "x"}, {"c", "x"}},
		publishers: [][]string{{"a", "b", "c"}},
		readers:    []readerHistory{{receivedIDs: []string{"a", "b", "c"}}},
		webhooks:   []webhookHistory{{"*", []request{newRequest(0, "a"), newRequest(2, "b"), newRequest(4, "c")}}},
	}
}

// newRequest returns a successful request that lasts one second. Each letter is the ID of one
// event.
func newRequest(startSecond float64, letters string) request {
	start := time.Unix(0, int64(startSecond*1e9))
	r := request{period: period{start, start.Add(time.Second)}, succeeded: true}
	for _, letter := range letters {
		r.events = append(r.events, sentEvent{string(letter), int64(letter - 'a' + 1)})
	}
	return r
}

func markFailed(r request) request {
	r.succeeded = false
	return r
}

func TestChecker(t *testing.T) {
	withRequests := func(requests ...request) func(*history) {
		return func(h *history) { h.webhooks[0].requests = requests }
	}
	withFreeze := func(mutate func(*history)) func(*history) {
		return func(h *history) {
			h.freezes = []period{newRequest(0, "").period}
			h.disruptions = h.freezes
			mutate(h)
		}
	}
	withCrash := func(requests ...request) func(*history) {
		return func(h *history) { h.disruptions, h.webhooks[0].requests = []period{newRequest(0, "").period}, requests }
	}
	for name, testCase := range map[string]struct {
		mutate         func(*history)
		expected       violation
		duplicateCount int
	}{
		"a valid history":                      {mutate: func(*history) {}},
		"a retry":                              {mutate: withRequests(markFailed(newRequest(0, "a")), newRequest(2, "a"), newRequest(4, "bc"))},
		"a duplicate in a different batch":     {mutate: withCrash(newRequest(0, "ab"), newRequest(2, "abc")), duplicateCount: 2},
		"a late duplicate after a freeze":      {mutate: withFreeze(withRequests(newRequest(0, "a"), newRequest(2, "b"), newRequest(2.5, "a"), newRequest(4, "c"))), duplicateCount: 1},
		"an event missing from a feed":         {mutate: func(h *history) { h.publishers[0] = append(h.publishers[0], "d") }, expected: eventLost},
		"an event published twice":             {mutate: func(h *history) { h.publishers[0] = []string{"a", "c"} }, expected: publishedTwice},
		"a reordered feed":                     {mutate: func(h *history) { h.publishers[0] = []string{"b", "a", "c"} }, expected: feedReordered},
		"an event never sent":                  {mutate: withRequests(newRequest(0, "ab")), expected: undelivered},
		"an event that only failed":            {mutate: withRequests(newRequest(0, "ab"), markFailed(newRequest(2, "c"))), expected: undelivered},
		"another organization's event":         {mutate: withRequests(newRequest(0, "abcz")), expected: unexpectedEvent},
		"swapped requests":                     {mutate: withRequests(newRequest(0, "b"), newRequest(2, "a"), newRequest(4, "c")), expected: outOfOrder},
		"a swap within a batch":                {mutate: withRequests(newRequest(0, "acb")), expected: outOfOrder},
		"a later event sent after a failure":   {mutate: withRequests(markFailed(newRequest(0, "a")), newRequest(2, "b"), newRequest(4, "a"), newRequest(6, "c")), expected: outOfOrder},
		"a reused sequence number":             {mutate: func(h *history) { h.webhooks[0].requests[2].events[0].Sequence = 2 }, expected: sequenceReused},
		"an overlap":                           {mutate: withRequests(newRequest(0, "a"), newRequest(0.5, "bc")), expected: overlap},
		"an overlap in a freeze, no duplicate": {mutate: withFreeze(withRequests(newRequest(0, "a"), newRequest(0.5, "bc"))), expected: overlap},
		"an overlap of a duplicate, no freeze": {mutate: withCrash(newRequest(0, "abc"), newRequest(0.5, "c")), expected: overlap, duplicateCount: 1},
		"a gap in a subscription":              {mutate: func(h *history) { h.readers[0].receivedIDs = []string{"a", "c"} }, expected: readerGap},
		"an incomplete subscription":           {mutate: func(h *history) { h.readers[0].receivedIDs = []string{"a", "b"} }, expected: readerGap},
		"a duplicate in a subscription":        {mutate: func(h *history) { h.readers[0].receivedIDs = []string{"a", "b", "b", "c"} }, expected: readerDuplicate},
	} {
		t.Run(name, func(t *testing.T) {
			h := newValidHistory()
			testCase.mutate(&h)
			if result := assertViolation(t, h, testCase.expected); result.duplicateCount != testCase.duplicateCount {
				t.Errorf("got %d duplicates, expected %d", result.duplicateCount, testCase.duplicateCount)
			}
		})
	}
}

// assertViolation checks h, and requires that expected is its only kind of violation. The empty
// string means none.
func assertViolation(t *testing.T, h history, expected violation) (result checkResult) {
	t.Helper()
	result.checkHistory(h)
	if got := slices.Collect(maps.Keys(result.violations)); len(got) > 1 || cmp.Or(got...) != expected {
		t.Errorf("got violations %v, expected %q", result.violations, expected)
	}
	return result
}
