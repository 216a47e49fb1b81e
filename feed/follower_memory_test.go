package feed

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/budget"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/telemetry"
)

const largeEventBytes = 1 << 20

// largeEventStore is a memoryStore whose events are all too large for a page. Their ID is their position.
type largeEventStore struct {
	memoryStore
	loadCount atomic.Int32
}

func (s *largeEventStore) ListEventEntries(ctx context.Context, r db.Range) ([]db.EventEntry, error) {
	entries, err := s.memoryStore.ListEventEntries(ctx, r)
	for i, entry := range entries {
		entries[i] = db.EventEntry{ID: event.ID{byte(entry.Position)}, Position: entry.Position, Size: largeEventBytes}
	}
	return entries, err
}

func (s *largeEventStore) ListEventsByID(_ context.Context, ids []event.ID) ([]*event.Event, error) {
	s.loadCount.Add(1)
	if position := int64(ids[0][0]); position > s.lowWatermark {
		return []*event.Event{{ID: ids[0], Position: position}}, nil
	}
	return nil, nil
}

type largeEventFixture struct {
	t      *testing.T
	store  *largeEventStore
	budget *budget.Budget
	source *Source
}

// runLargeEventTest runs test with a feed of 10 events, and a budget in which an organization may hold 2.
func runLargeEventTest(t *testing.T, test func(largeEventFixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := largeEventFixture{t: t, store: &largeEventStore{head: 10}, budget: budget.New(5 * largeEventBytes)}
		f.source = NewSource(f.store, NewEventCache(f.store, f.budget), 0, telemetry.NewMetrics())
		test(f)
		if synctest.Wait(); f.budget.Used() != 0 {
			t.Errorf("%d bytes are reserved after every follower has closed, expected 0", f.budget.Used())
		}
	})
}

func (f largeEventFixture) newFollower(after int64) *Follower {
	follower := f.source.NewFollower(1, after)
	follower.UpdateHead(db.Head{Position: f.store.head})
	<-follower.Notified()
	return follower
}

// assertPeek expects an event at the given position, or none for position 0.
func (f largeEventFixture) assertPeek(follower *Follower, expectedPosition int64) {
	f.t.Helper()
	var position int64
	e, err := follower.Peek(f.t.Context())
	if e != nil {
		position = e.Position
	}
	if position != expectedPosition || err != nil {
		f.t.Fatalf("Peek returned position %d and %v, expected position %d", position, err, expectedPosition)
	}
}

func TestFollowersShareOneCopyOfLargeEvent(t *testing.T) {
	runLargeEventTest(t, func(f largeEventFixture) {
		for range 100 {
			follower := f.newFollower(0)
			defer follower.Close()
			f.assertPeek(follower, 1)
		}
		if loadCount := f.store.loadCount.Load(); loadCount != 1 || f.budget.Used() != largeEventBytes {
			t.Errorf("%d loads reserved %d bytes, expected 1 and %d", loadCount, f.budget.Used(), largeEventBytes)
		}
	})
}

func TestFollowerIsNotifiedWhenMemoryIsFreed(t *testing.T) {
	runLargeEventTest(t, func(f largeEventFixture) {
		retaining, cancelled, waiting := f.newFollower(0), f.newFollower(4), f.newFollower(6)
		defer retaining.Close()
		defer waiting.Close()
		retaining.Retain()
		for _, position := range []int64{1, 2} {
			f.assertPeek(retaining, position)
			retaining.Advance()
		}
		f.assertPeek(cancelled, 0)
		f.assertPeek(waiting, 0)
		if !waiting.IsLoading() {
			t.Error("IsLoading() = false while waiting for memory")
		}

		cancelled.Close()
		retaining.Release()
		<-waiting.Notified()
		f.assertPeek(waiting, 7)
	})
}

func TestFollowerReportsLargeEventThatExpiresBeforeItLoads(t *testing.T) {
	runLargeEventTest(t, func(f largeEventFixture) {
		follower := f.newFollower(0)
		defer follower.Close()
		f.assertPeek(follower, 1)
		follower.Advance()
		f.store.lowWatermark = 5
		if _, err := follower.Peek(f.t.Context()); !errors.As(err, new(*ExpiredError)) {
			t.Errorf("Peek returned %v, expected an ExpiredError", err)
		}
	})
}

func TestFollowersTogetherStayWithinPrefetchBudget(t *testing.T) {
	const prefetchBytes, followerCount = 1 << 20, 50
	store := &memoryStore{}
	source, batch := NewSource(store, nil, prefetchBytes, telemetry.NewMetrics()), store.appendEvents(200)
	store.appendEvents(10_000)
	heldCount := 0
	for key := range int64(followerCount) {
		follower := source.NewFollower(key, 0)
		follower.Offer(batch)
		follower.UpdateHead(db.Head{Position: store.head})
		follower.Retain()
		positions, err := readPositions(follower, 1000)
		if len(positions) == 0 || err != nil {
			t.Fatalf("follower %d read %d events and %v, expected at least 1", key, len(positions), err)
		}
		heldCount += len(positions) + len(follower.ready) + len(follower.buffer)
	}
	if limit := (prefetchBytes + followerCount*UnreservedBytes) / event.OverheadBytes; heldCount > limit {
		t.Errorf("the followers hold %d events, expected at most %d", heldCount, limit)
	}
}
