package feed

import (
	"context"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/event"
)

const (
	// UnreservedBytes is what each reader may hold without a reservation. A reader of small events
	// that keeps up therefore never locks a budget, and no reader can be starved of its next page.
	UnreservedBytes = 8 << 10

	// maxLoadWait is how long Peek blocks for a shared event that is not waiting for the budget.
	maxLoadWait = time.Second
)

// Retain keeps the events that Peek has returned, and those that it returns next, accounted for
// until Release. Otherwise the caller must drop each event before the first Peek after Advance.
// Peek returns nil when the Follower cannot afford more.
func (f *Follower) Retain() { f.isRetaining = true }

// Release frees the events at or below the cursor, and ends Retain.
func (f *Follower) Release() {
	f.isRetaining = false
	f.releaseConsumedEvents()
	if len(f.ready) == 0 {
		f.readyBytes = 0
	}
	if f.takenBytes != f.readyBytes {
		f.setTakenBytes(f.readyBytes)
	}
}

// RetainsReservation reports whether the retained events hold part of a budget.
func (f *Follower) RetainsReservation() bool {
	return f.isRetaining && (len(f.consumedEvents) > 0 || f.takenBytes > UnreservedBytes)
}

// IsLoading reports whether the event after the cursor is a shared one that Peek has requested. If
// Peek returned nil, Notified is signalled when it has loaded.
func (f *Follower) IsLoading() bool { return f.nextEvent != nil }

// CancelLoad frees the shared event after the cursor. The next Peek requests it again.
func (f *Follower) CancelLoad() {
	if f.nextEvent != nil {
		f.stopNotification()
		f.nextEvent.Release()
		f.nextEvent = nil
	}
}

// Close frees everything. It must be called exactly once; Offer has no effect afterwards.
func (f *Follower) Close() {
	f.discardReady()
	f.Release()
	f.source.followerCount.Add(-1)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.isClosed = true
	f.discardBuffer()
}

// loadSharedEvent requests the event of entry, and reports whether f.nextEvent has a result.
func (f *Follower) loadSharedEvent(ctx context.Context, entry db.EventEntry) bool {
	if f.nextEvent == nil {
		f.nextEvent = f.source.cache.Get(f.organizationKey, entry.ID, entry.Size)
		f.stopNotification = context.AfterFunc(f.nextEvent.loading, f.Notify)
		if !f.nextEvent.isQueued.Load() {
			select {
			case <-f.nextEvent.Loaded():
			case <-time.After(maxLoadWait):
			case <-ctx.Done():
			}
		}
	}
	return f.nextEvent.loading.Err() != nil
}

func (f *Follower) releaseConsumedEvents() {
	for _, e := range f.consumedEvents {
		e.Release()
	}
	f.consumedEvents = nil
}

func (f *Follower) discardReady() {
	f.CancelLoad()
	f.ready = nil
}

// reservePage reserves memory for a page of up to eventCount events and returns its size, which is
// a power of two so that concurrent reads can merge. It returns 0 only while events are retained.
func (f *Follower) reservePage(eventCount int) int {
	size := maxFollowerPageBytes
	for size > f.source.getFairShare() || size/2 >= eventCount*event.MaxInlineBytes {
		size /= 2
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for ; size >= UnreservedBytes; size /= 2 {
		if f.tryReserve(f.bufferedBytes + f.takenBytes + size) {
			f.takenBytes += size
			return size
		}
	}
	if f.takenBytes > 0 {
		return 0
	}
	f.takenBytes = UnreservedBytes
	f.discardBuffer()
	return UnreservedBytes
}

// setTakenBytes lowers f.takenBytes to size.
func (f *Follower) setTakenBytes(size int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.takenBytes = size
	f.shrinkReservation()
}

// tryReserve makes the reservation cover size bytes. The caller holds mu, as for the methods below.
func (f *Follower) tryReserve(size int) bool {
	return f.reservation.TryResize(max(size-UnreservedBytes, 0))
}

func (f *Follower) shrinkReservation() {
	f.reservation.Shrink(max(f.bufferedBytes+f.takenBytes-UnreservedBytes, 0))
}

func (f *Follower) discardBuffer() {
	f.buffer, f.bufferedBytes = nil, 0
	f.shrinkReservation()
}
