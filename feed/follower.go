package feed

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/budget"
	"github.com/hookline/hookline/internal/event"
)

// Limits on a Follower's memory. The page size grows while pages are consumed within
// pageGrowthInterval and shrinks otherwise, so a stalled reader retains few events.
const (
	maxFollowerPageBytes = 1 << 20
	minPageSize          = 16
	maxPageSize          = 1024
	pageGrowthInterval   = time.Second
)

// ExpiredError reports that retention has deleted the event after a Follower's cursor.
type ExpiredError struct{ db.Feed }

func (*ExpiredError) Error() string { return "the next event has expired" }

// A Follower yields each event of one feed exactly once, in order. It uses the batches passed to
// Offer, which may be lost, duplicated or reordered, and reads the missing events from its Store.
//
// Offer, Notify, Notified, Version and the methods that update the head, except SetHead, are safe
// for concurrent use. The others must be called from one goroutine.
type Follower struct {
	source          *Source
	organizationKey int64
	notified        chan struct{}

	mu            sync.Mutex
	buffer        []*event.Event // ascending positions, possibly with gaps
	bufferedBytes int
	takenBytes    int                // of ready and the retained events; written only by the reading goroutine
	reservation   budget.Reservation // covers bufferedBytes and takenBytes
	isClosed      bool
	head          knownHead
	headStale     bool

	cursor       int64
	ready        []db.EventEntry // consecutive, starting at cursor+1
	readyBytes   int             // when ready was filled, since its events may share one NATS message
	pageSize     int
	pageLoadedAt time.Time

	isRetaining      bool
	consumedEvents   []*SharedEvent // at or below the cursor
	nextEvent        *SharedEvent   // of ready[0], if that has no inline event
	stopNotification func() bool    // for nextEvent
}

// Offer buffers the events of batch if there is memory for all of them, since they share one
// allocation. Otherwise they are read from the Store later.
func (f *Follower) Offer(batch bus.EventBatch) {
	size := 0
	for _, e := range batch.Events {
		size += e.EstimateSize()
	}
	f.mu.Lock()
	isHeadChanged := f.head.merge(batch)
	isUsable := size > 0 && !f.isClosed && !f.head.hasConflict
	if total := f.bufferedBytes + size; isUsable && total <= f.source.getFairShare() && f.tryReserve(total+f.takenBytes) {
		for _, e := range batch.Events {
			if len(f.buffer) == 0 || e.Position > f.buffer[len(f.buffer)-1].Position {
				f.buffer = append(f.buffer, e)
				f.bufferedBytes += e.EstimateSize()
			}
		}
		f.shrinkReservation()
	}
	f.mu.Unlock()
	if isHeadChanged {
		f.Notify()
	}
}

// UpdateHead raises the known head position and version to those of head.
func (f *Follower) UpdateHead(head db.Head) { f.Offer(bus.EventBatch{Head: head}) }

// InvalidateHead makes Peek reload the head from the Store. Call it when batches may have been
// lost.
func (f *Follower) InvalidateHead() {
	f.mu.Lock()
	f.headStale = true
	f.mu.Unlock()
	f.Notify()
}

// Notify signals the Notified channel without blocking.
func (f *Follower) Notify() {
	select {
	case f.notified <- struct{}{}:
	default:
	}
}

// Notified returns a channel that is signalled when the result of Peek or Version may have
// changed.
func (f *Follower) Notified() <-chan struct{} { return f.notified }

// Version returns the highest version seen, which is at least that of every event yielded so far.
func (f *Follower) Version() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.head.Version
}

// Peek returns the event after the cursor. It returns nil if the cursor is at the known head, or if
// the event must wait for memory; see IsLoading and Retain. It may be retried after an error.
func (f *Follower) Peek(ctx context.Context) (*event.Event, error) {
	if !f.isRetaining {
		f.releaseConsumedEvents()
	}
	for {
		switch err := f.fillReady(ctx); {
		case err != nil || len(f.ready) == 0:
			return nil, err
		case f.ready[0].Event != nil:
			return f.ready[0].Event, nil
		case !f.loadSharedEvent(ctx, f.ready[0]):
			return nil, nil
		}
		e, err := f.nextEvent.Result()
		if e != nil {
			return e, nil
		}
		if f.discardReady(); err != nil { // Otherwise the event was deleted, and the next page reports why.
			return nil, err
		}
	}
}

// fillReady leaves f.ready empty if no event is available.
func (f *Follower) fillReady(ctx context.Context) (err error) {
	for err == nil {
		if f.HasConflict() {
			return ErrHeadConflict
		} else if len(f.ready) > 0 {
			return nil
		}
		switch through, headStale := f.drainBuffer(); {
		case len(f.ready) > 0:
		case through > f.cursor:
			pageBytes := f.reservePage(int(min(through-f.cursor, maxPageSize)))
			if pageBytes == 0 {
				return nil
			}
			err = f.loadPage(ctx, through, pageBytes)
			f.setTakenBytes(f.takenBytes - pageBytes + f.readyBytes)
		case headStale:
			err = f.loadHead(ctx)
		default:
			return nil
		}
	}
	return err
}

// Advance moves the cursor past the event that Peek returned.
func (f *Follower) Advance() {
	if f.nextEvent != nil {
		f.consumedEvents, f.nextEvent = append(f.consumedEvents, f.nextEvent), nil
	}
	f.ready[0] = db.EventEntry{}
	f.ready = f.ready[1:]
	f.cursor++
}

// SetCursor moves the cursor, forward or backward, to position after.
func (f *Follower) SetCursor(after int64) {
	if after != f.cursor {
		f.cursor = after
		f.discardReady()
	}
}

// drainBuffer moves the buffered events that are contiguous with the cursor to f.ready. It returns
// the last position of the gap that follows: the one before the next buffered event, or the head.
func (f *Follower) drainBuffer() (through int64, headStale bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ready, f.readyBytes = nil, 0; !f.isRetaining {
		f.takenBytes = 0
	}
	drainedCount := 0
	for _, e := range f.buffer {
		size := e.EstimateSize()
		if next := f.cursor + int64(len(f.ready)) + 1; e.Position > next {
			break
		} else if e.Position == next {
			f.ready = append(f.ready, db.EventEntry{Size: size, Event: e})
			f.readyBytes += size
		}
		f.bufferedBytes -= size
		drainedCount++
	}
	remainingCount := copy(f.buffer, f.buffer[drainedCount:])
	clear(f.buffer[remainingCount:])
	f.buffer = f.buffer[:remainingCount]
	f.takenBytes += f.readyBytes
	f.shrinkReservation()

	if len(f.ready) > 0 {
		f.source.metrics.FromNATS.Add(float64(len(f.ready)))
	}
	if len(f.buffer) > 0 {
		return f.buffer[0].Position - 1, f.headStale
	}
	return f.head.Position, f.headStale
}

func (f *Follower) loadHead(ctx context.Context) error {
	f.mu.Lock()
	f.headStale = false
	f.mu.Unlock()
	feed, err := f.source.store.GetFeed(ctx, f.organizationKey)
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil {
		f.headStale = true
		return err
	}
	f.head.merge(bus.EventBatch{Head: feed.Head})
	return nil
}

// loadPage fills f.ready from the Store. It never reads past the known head, so Version covers
// every event that it loads.
func (f *Follower) loadPage(ctx context.Context, through int64, maxBytes int) error {
	if time.Since(f.pageLoadedAt) < pageGrowthInterval {
		f.pageSize = min(f.pageSize*4, maxPageSize)
	} else {
		f.pageSize = max(f.pageSize/4, minPageSize)
	}
	f.pageLoadedAt = time.Now()

	f.mu.Lock()
	incarnation := f.head.Incarnation
	f.mu.Unlock()
	events, err := f.source.store.ListEventEntries(ctx, db.Range{
		OrganizationKey: f.organizationKey, Incarnation: incarnation, After: f.cursor, Through: through, Limit: f.pageSize, MaxBytes: maxBytes,
	})
	if err != nil {
		return err
	}
	if len(events) > 0 && events[0].Position == f.cursor+1 {
		f.ready = events
		for _, entry := range events {
			f.readyBytes += entry.InlineSize()
		}
		f.source.metrics.FromDatabase.Add(float64(len(events)))
		return nil
	}

	switch feed, err := f.source.store.GetFeed(ctx, f.organizationKey); {
	case err != nil:
		return err
	case feed.Head.Incarnation != incarnation || feed.Head.Position < through:
		f.MarkConflict()
		return ErrHeadConflict
	case feed.LowWatermark > f.cursor:
		return &ExpiredError{feed}
	default:
		return fmt.Errorf("read feed %d: position %d is missing, expected events through %d", f.organizationKey, f.cursor+1, through)
	}
}
