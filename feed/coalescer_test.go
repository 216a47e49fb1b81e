package feed

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/event"
)

// A coalescerFixture records each batch that its coalescer sends, as "organization:first-head".
type coalescerFixture struct {
	*testing.T
	coalescer coalescer

	mu   sync.Mutex
	sent []string
}

func runCoalescerTest(t *testing.T, test func(*coalescerFixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := &coalescerFixture{T: t}
		f.coalescer.send = func(batches []bus.EventBatch) {
			f.mu.Lock()
			defer f.mu.Unlock()
			for _, batch := range batches {
				first := batch.Events[0].Position
				if first+int64(len(batch.Events))-1 != batch.Head.Position || batch.Head.Version != batch.Head.Position {
					t.Errorf("batch of %d events from position %d has the inconsistent head %+v", len(batch.Events), first, batch.Head)
				}
				f.sent = append(f.sent, fmt.Sprintf("%d:%d-%d", batch.Head.OrganizationKey, first, batch.Head.Position))
			}
		}
		test(f)
	})
}

func newBatch(organizationKey, position int64) bus.EventBatch {
	return bus.EventBatch{
		Head:   db.Head{OrganizationKey: organizationKey, Position: position, Version: position},
		Events: []*event.Event{{Position: position, Data: make([]byte, maxCoalescedBytes/4-event.OverheadBytes)}},
	}
}

func (f *coalescerFixture) commitEvents(organizationKey int64, positions ...int64) {
	for _, position := range positions {
		f.coalescer.add([]bus.EventBatch{newBatch(organizationKey, position)})
	}
}

// commitFeeds commits the first event of feedCount other organizations, and checks that none is
// buffered.
func (f *coalescerFixture) commitFeeds(feedCount int) {
	batches := make([]bus.EventBatch, feedCount)
	for i := range batches {
		batches[i] = newBatch(db.NewKey(), 1)
	}
	if f.coalescer.add(batches); len(f.sent) != feedCount {
		f.Errorf("sent %v, expected %d batches", f.sent, feedCount)
	}
	f.sent = nil
}

func (f *coalescerFixture) expectSentAfter(delay time.Duration, expected ...string) {
	f.Helper()
	synctest.Sleep(delay)
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Equal(f.sent, expected) {
		f.Errorf("sent %v, expected %v", f.sent, expected)
	}
	f.sent = nil
}

func TestCoalescerDoesNotBufferBelowSaturation(t *testing.T) {
	runCoalescerTest(t, func(f *coalescerFixture) {
		f.commitFeeds(saturationThreshold - 1)
		f.commitEvents(1, 1, 2, 3)
		f.expectSentAfter(0, "1:1-1", "1:2-2", "1:3-3")
	})
}

func TestCoalescerBuffersOnlyActiveFeedsWhenSaturated(t *testing.T) {
	runCoalescerTest(t, func(f *coalescerFixture) {
		f.commitFeeds(saturationThreshold)
		f.commitEvents(1, 1, 2, 3)
		f.commitEvents(2, 1)
		f.expectSentAfter(0, "1:1-1", "2:1-1")
		f.expectSentAfter(coalesceInterval, "1:2-3")

		f.commitEvents(1, 4, 5)
		f.commitEvents(2, 2)
		f.expectSentAfter(0, "2:2-2")
		f.expectSentAfter(coalesceInterval, "1:4-5")

		f.commitEvents(1, 6, 7) // No commit reached saturationThreshold in the last interval.
		f.expectSentAfter(0, "1:6-6", "1:7-7")
	})
}

func TestCoalescerSendsBufferAtSizeLimitAndOnFlush(t *testing.T) {
	runCoalescerTest(t, func(f *coalescerFixture) {
		f.commitFeeds(saturationThreshold)
		f.commitEvents(1, 1, 2, 3, 4, 5, 6)
		f.expectSentAfter(0, "1:1-1", "1:2-5")
		f.coalescer.flush()
		f.expectSentAfter(0, "1:6-6")
		f.expectSentAfter(coalesceInterval)
	})
}

func TestCoalescerStopsBufferingWhenAnotherProcessAppends(t *testing.T) {
	runCoalescerTest(t, func(f *coalescerFixture) {
		f.commitFeeds(saturationThreshold)
		f.commitEvents(2, 1, 2)
		f.commitEvents(1, 1, 3)
		f.expectSentAfter(0, "2:1-1", "1:1-1", "2:2-2", "1:3-3")
		f.commitFeeds(saturationThreshold)
		f.commitEvents(2, 3, 4)
		f.expectSentAfter(0, "2:3-3", "2:4-4")

		f.expectSentAfter(contentionCooldown + time.Millisecond)
		f.commitFeeds(saturationThreshold)
		f.commitEvents(1, 4, 5, 6)
		f.expectSentAfter(coalesceInterval, "1:4-4", "1:5-6")
	})
}
