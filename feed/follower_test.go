package feed

import (
	"context"
	"errors"
	"flag"
	"os"
	"testing"

	"pgregory.net/rapid"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/pgtest"
	"github.com/hookline/hookline/internal/telemetry"
)

func TestMain(metrics *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "500")
	os.Exit(pgtest.Main(metrics))
}

// memoryStore is a Store whose events have only a position.
type memoryStore struct {
	lowWatermark, head, version, incarnation int64
	readCount                                int
	unavailable                              bool
}

var errStoreUnavailable = errors.New("the store is unavailable")

func (s *memoryStore) ListEventEntries(_ context.Context, r db.Range) (events []db.EventEntry, err error) {
	if s.readCount++; s.unavailable {
		return nil, errStoreUnavailable
	}
	if r.Incarnation != s.incarnation {
		return nil, nil
	}
	for position := max(r.After, s.lowWatermark) + 1; position <= min(r.Through, s.head) && len(events) < min(r.Limit, r.MaxBytes/event.OverheadBytes); position++ {
		events = append(events, db.EventEntry{Position: position, Size: event.OverheadBytes, Event: &event.Event{Position: position}})
	}
	return events, nil
}

func (s *memoryStore) GetFeed(context.Context, int64) (db.Feed, error) {
	return db.Feed{LowWatermark: s.lowWatermark, Head: s.getHead()}, nil
}

func (s *memoryStore) getHead() db.Head {
	return db.Head{Position: s.head, Version: s.version, Incarnation: s.incarnation}
}

func (s *memoryStore) appendEvents(n int) bus.EventBatch {
	var batch bus.EventBatch
	for range n {
		s.head++
		batch.Events = append(batch.Events, &event.Event{Position: s.head})
	}
	batch.Head = s.getHead()
	return batch
}

// readPositions reads up to limit events and returns their positions.
func readPositions(follower *Follower, limit int) (positions []int64, err error) {
	for range limit {
		e, err := follower.Peek(context.Background())
		if e == nil {
			return positions, err
		}
		positions = append(positions, e.Position)
		follower.Advance()
	}
	return positions, nil
}

func TestFollowerYieldsEachPositionOnceDespiteLossDuplicationAndReordering(t *testing.T) {
	metrics := telemetry.NewMetrics()
	rapid.Check(t, func(t *rapid.T) {
		store := &memoryStore{}
		follower := NewSource(store, nil, rapid.IntRange(0, 50*event.OverheadBytes).Draw(t, "prefetchBytes"), metrics).NewFollower(1, 0)
		var sent []bus.EventBatch // each may be offered at any time, zero or more times
		versionByPosition := map[int64]int64{}
		var lastPosition int64
		readAndVerify := func(limit int) {
			positions, err := readPositions(follower, limit)
			if err != nil && !errors.Is(err, errStoreUnavailable) {
				t.Fatal(err)
			}
			for _, position := range positions {
				if lastPosition++; position != lastPosition {
					t.Fatalf("got position %d, expected %d", position, lastPosition)
				}
				if follower.Version() < versionByPosition[position] {
					t.Fatalf("position %d was published under version %d, but Version() = %d", position, versionByPosition[position], follower.Version())
				}
			}
		}

		t.Repeat(map[string]func(*rapid.T){
			"publish": func(t *rapid.T) {
				batch := store.appendEvents(rapid.IntRange(1, 40).Draw(t, "events"))
				for _, e := range batch.Events {
					versionByPosition[e.Position] = store.version
				}
				if rapid.Bool().Draw(t, "exceeds the message size limit") {
					batch.Events = nil
				}
				sent = append(sent, batch)
			},
			"offer": func(t *rapid.T) {
				if len(sent) > 0 {
					follower.Offer(sent[len(sent)-1-rapid.IntRange(0, len(sent)-1).Draw(t, "age")])
				}
			},
			"increment version":   func(*rapid.T) { store.version++ },
			"toggle availability": func(*rapid.T) { store.unavailable = !store.unavailable },
			"invalidate head":     func(*rapid.T) { follower.InvalidateHead() },
			"read":                func(t *rapid.T) { readAndVerify(rapid.IntRange(1, 60).Draw(t, "limit")) },
			"set cursor": func(t *rapid.T) {
				lastPosition = rapid.Int64Range(0, store.head).Draw(t, "cursor")
				follower.SetCursor(lastPosition)
			},
		})

		store.unavailable = false
		follower.UpdateHead(db.Head{Position: store.head, Version: store.version})
		if readAndVerify(int(store.head) + 1); lastPosition != store.head {
			t.Fatalf("last position = %d, expected the head %d", lastPosition, store.head)
		}
		if heldBytes := follower.bufferedBytes + follower.takenBytes + follower.reservation.Size(); heldBytes != 0 {
			t.Fatalf("%d bytes are held at the head, expected 0", heldBytes)
		}
	})
}

func TestFollowerDoesNotReadStoreWhenBatchesAreInOrder(t *testing.T) {
	store := &memoryStore{}
	follower := NewSource(store, nil, 2<<20, telemetry.NewMetrics()).NewFollower(1, 0)
	for range 100 {
		follower.Offer(store.appendEvents(3))
		if positions, err := readPositions(follower, 10); len(positions) != 3 || err != nil {
			t.Fatalf("got %v and %v, expected 3 events", positions, err)
		}
	}
	if store.readCount != 0 {
		t.Errorf("read the store %d times, expected 0", store.readCount)
	}
}

func TestFollowerBoundsBufferOfStalledReader(t *testing.T) {
	store := &memoryStore{}
	follower := NewSource(store, nil, 2<<20, telemetry.NewMetrics()).NewFollower(1, 0)
	for range 1000 {
		follower.Offer(store.appendEvents(10))
	}
	if expected := minFairShareBytes / event.OverheadBytes / 10 * 10; len(follower.buffer) != expected {
		t.Errorf("buffered %d events, expected %d", len(follower.buffer), expected)
	}
	if positions, err := readPositions(follower, 20_000); len(positions) != 10_000 || err != nil {
		t.Errorf("got %d events and %v, expected all 10000", len(positions), err)
	}
}

func TestFollowerReportsExpiredEvents(t *testing.T) {
	store := &memoryStore{lowWatermark: 5, head: 8}
	follower := NewSource(store, nil, 2<<20, telemetry.NewMetrics()).NewFollower(1, 2)
	follower.Offer(store.appendEvents(1))

	positions, err := readPositions(follower, 10)
	expired, ok := errors.AsType[*ExpiredError](err)
	if len(positions) > 0 || !ok || expired.LowWatermark != 5 {
		t.Fatalf("got %v and %v, expected an ExpiredError with low watermark 5", positions, err)
	}
	follower.SetCursor(expired.LowWatermark)
	if positions, err := readPositions(follower, 10); len(positions) != 4 || positions[0] != 6 || err != nil {
		t.Errorf("got %v and %v, expected 6 to 9", positions, err)
	}
}
