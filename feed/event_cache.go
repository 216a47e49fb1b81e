package feed

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/budget"
	"github.com/hookline/hookline/internal/event"
)

// maxConcurrentLoads limits the database connections that one EventCache uses for large events.
const maxConcurrentLoads = 2

// An EventStore loads events. It omits those that do not exist.
type EventStore interface {
	ListEventsByID(ctx context.Context, ids []event.ID) ([]*event.Event, error)
}

// An EventCache holds one copy of each event that is referenced, within a budget. It is safe for
// concurrent use.
type EventCache struct {
	store     EventStore
	budget    *budget.Budget
	loadSlots chan struct{}

	mu     sync.Mutex
	events map[event.ID]*SharedEvent
}

// NewEventCache returns an empty EventCache.
func NewEventCache(store EventStore, b *budget.Budget) *EventCache {
	return &EventCache{store: store, budget: b, loadSlots: make(chan struct{}, maxConcurrentLoads), events: map[event.ID]*SharedEvent{}}
}

// A SharedEvent is a reference-counted event, which is loaded in the background.
type SharedEvent struct {
	cache    *EventCache
	id       event.ID
	isQueued atomic.Bool     // waiting for the budget
	loading  context.Context // ends with the load, or with the last reference
	cancel   context.CancelFunc

	// Written by the loading goroutine until isLoaded.
	event       *event.Event
	err         error
	reservation budget.Reservation

	// Guarded by cache.mu.
	referenceCount int
	isLoaded       bool
}

// Get returns a reference to an event of the given size, without blocking. The caller must release it.
func (c *EventCache) Get(organizationKey int64, id event.ID, size int) *SharedEvent {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.events[id]
	if s == nil {
		reservation, isReserved := c.budget.TryAcquire(organizationKey, size)
		s = &SharedEvent{cache: c, id: id, reservation: reservation}
		s.loading, s.cancel = context.WithCancel(context.Background())
		s.isQueued.Store(!isReserved)
		c.events[id] = s
		go func() { s.finishLoad(s.load(organizationKey, size)) }()
	}
	s.referenceCount++
	return s
}

func (s *SharedEvent) load(organizationKey int64, size int) (_ *event.Event, err error) {
	c := s.cache
	if s.isQueued.Load() {
		if s.reservation, err = c.budget.Acquire(s.loading, organizationKey, size); err != nil {
			return nil, err
		}
		s.isQueued.Store(false)
	}
	if size > event.MaxInlineBytes {
		select {
		case c.loadSlots <- struct{}{}:
			defer func() { <-c.loadSlots }()
		case <-s.loading.Done():
			return nil, s.loading.Err()
		}
	}
	events, err := c.store.ListEventsByID(db.WithReaderLimit(s.loading, organizationKey), []event.ID{s.id})
	if len(events) == 0 {
		return nil, err
	}
	return events[0], err
}

func (s *SharedEvent) finishLoad(e *event.Event, err error) {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	s.event, s.err, s.isLoaded = e, err, true
	if e == nil || s.referenceCount == 0 {
		s.evict()
	}
	s.cancel()
}

// Loaded returns a channel that is closed when Result is available.
func (s *SharedEvent) Loaded() <-chan struct{} { return s.loading.Done() }

// Result returns the event, which must not be modified, or nil if it no longer exists.
func (s *SharedEvent) Result() (*event.Event, error) { return s.event, s.err }

// Release drops one reference. The last one frees the event, or cancels its load.
func (s *SharedEvent) Release() {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	if s.referenceCount--; s.referenceCount == 0 {
		s.evict()
		s.cancel()
	}
}

// evict makes the next Get load the event again. The caller holds cache.mu.
func (s *SharedEvent) evict() {
	if s.cache.events[s.id] == s {
		delete(s.cache.events, s.id)
	}
	if s.isLoaded {
		s.reservation.Release()
	}
}
