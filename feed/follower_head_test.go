package feed

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/telemetry"
)

func TestFollowerStopsAtARollbackUntilItsHeadIsSet(t *testing.T) {
	for name, revealRollback := range map[string]func(*Follower, *memoryStore){
		"a batch of another incarnation": func(f *Follower, s *memoryStore) {
			s.incarnation++
			f.Offer(s.appendEvents(10))
		},
		"a polled head of another incarnation": func(f *Follower, s *memoryStore) {
			s.incarnation++
			s.appendEvents(10)
			f.CheckHead(s.getHead())
		},
		"a page of another incarnation": func(f *Follower, s *memoryStore) {
			s.incarnation++
			s.appendEvents(10)
			f.SetCursor(0)
		},
		"a polled head below the known one": func(f *Follower, s *memoryStore) { f.CheckHead(s.getHead()) },
		"a page that ends below the head":   func(f *Follower, _ *memoryStore) { f.SetCursor(2) },
		"a position that was recorded again": func(f *Follower, s *memoryStore) {
			f.Offer(bus.EventBatch{Head: db.Head{Position: 20, Incarnation: s.incarnation}, Events: []*event.Event{{Position: 3, RecordedAt: time.Now()}}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			store := &memoryStore{version: 5, incarnation: 1}
			follower := NewSource(store, nil, 1<<20, telemetry.NewMetrics()).NewFollower(1, 0)
			follower.Offer(store.appendEvents(8))
			follower.CheckHead(store.getHead())
			if positions, err := readPositions(follower, 1); len(positions) != 1 {
				t.Fatalf("got %v and %v, expected 1 event", positions, err)
			}

			store.head, store.version = 2, 3
			revealRollback(follower, store)
			if positions, err := readPositions(follower, 100); len(positions) > 0 || !errors.Is(err, ErrHeadConflict) {
				t.Fatalf("got %v and %v, expected ErrHeadConflict", positions, err)
			}

			store.head = 3
			follower.SetCursor(1)
			follower.SetHead(store.getHead())
			if positions, err := readPositions(follower, 100); !slices.Equal(positions, []int64{2, 3}) || err != nil || follower.Version() != 3 {
				t.Errorf("got %v, %v and version %d, expected positions 2 and 3, and version 3", positions, err, follower.Version())
			}
		})
	}
}
