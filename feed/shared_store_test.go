package feed

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/event"
)

// slowStore returns the first event of a range after one second.
type slowStore struct {
	Store
	readCount atomic.Int32
}

func (s *slowStore) ListEventEntries(_ context.Context, r db.Range) ([]db.EventEntry, error) {
	s.readCount.Add(1)
	time.Sleep(time.Second)
	return []db.EventEntry{{Position: r.After + 1, Event: &event.Event{OrganizationKey: r.OrganizationKey}}}, nil
}

func TestSharedStoreMergesOnlyReadsOfSameRange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := new(slowStore)
		shared := &SharedStore{Store: slow}
		ranges := []db.Range{{OrganizationKey: 1, Through: 9}, {OrganizationKey: 1, After: 4, Through: 9}, {OrganizationKey: 2, Through: 9}}
		var readers sync.WaitGroup
		for i := range 30 {
			readers.Go(func() {
				r := ranges[i%len(ranges)]
				events, err := shared.ListEventEntries(t.Context(), r)
				if err != nil || events[0].Event.OrganizationKey != r.OrganizationKey || events[0].Position != r.After+1 {
					t.Errorf("%+v: got %+v, %v", r, events[0], err)
				}
				events[0] = db.EventEntry{} // as a Follower does
			})
		}
		readers.Wait()
		if got := int(slow.readCount.Load()); got != len(ranges) {
			t.Errorf("got %d reads, expected %d, one per range", got, len(ranges))
		}
	})
}
