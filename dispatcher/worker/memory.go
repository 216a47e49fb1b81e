package worker

import (
	"context"
	"errors"
	"time"

	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/internal/budget"
	"github.com/hookline/hookline/internal/telemetry"
)

// maxHoldingWait is the longest back-off or rate limit delay through which a worker keeps reserved memory.
const maxHoldingWait = 100 * time.Millisecond

// errInterrupted ends a wait for memory when the webhook must be reloaded or released.
var errInterrupted = errors.New("the wait for memory was interrupted")

// A MemoryStore provides the events of every feed.
type MemoryStore interface {
	feed.Store
	feed.EventStore
}

// Memory bounds the events and request bodies that all workers hold.
//
// A worker waits for a budget only while it holds no part of it, and in the order of the fields
// below, so waits cannot deadlock. It sends a loaded manual delivery instead of waiting for the feed.
type Memory struct {
	source         *feed.Source
	events         *budget.Budget // large events of the feed, and retrying deliveries
	eventCache     *feed.EventCache
	redeliveries   *feed.EventCache
	uploads        *budget.Budget // net/http's buffers
	failingUploads *budget.Budget // the same for failing receivers, which may hold them for a whole timeout
}

// NewMemory divides limit bytes between the budgets.
func NewMemory(store MemoryStore, limit int, metrics *telemetry.Metrics) *Memory {
	sixteenth := limit / 16
	m := &Memory{
		events: budget.New(6 * sixteenth), redeliveries: feed.NewEventCache(store, budget.New(sixteenth)),
		uploads: budget.New(2 * sixteenth), failingUploads: budget.New(sixteenth),
	}
	m.eventCache = feed.NewEventCache(store, m.events)
	// The remaining 3/16 are for request bodies, which copy at most the prefetched events.
	m.source = feed.NewSource(&feed.SharedStore{Store: store}, m.eventCache, 3*sixteenth, metrics)
	return m
}

func (m *Memory) getUploadBudget(isFailing bool) *budget.Budget {
	if isFailing {
		return m.failingUploads
	}
	return m.uploads
}

// A heldMemory is the memory of deliveries that did not come from the follower.
type heldMemory struct {
	event       *feed.SharedEvent
	reservation budget.Reservation
}

func (h *heldMemory) isEmpty() bool { return h.event == nil && h.reservation.Size() == 0 }

func (h *heldMemory) release() {
	if h.event != nil {
		h.event.Release()
		h.event = nil
	}
	h.reservation.Release()
}

// releaseFinished frees the memory of the deliveries that the scheduler has dropped.
func (w *worker) releaseFinished() {
	if !w.scheduler.HoldsFeedDeliveries() {
		w.follower.Release()
		w.retryingMemory.release()
	}
	if !w.scheduler.HoldsManualDelivery() {
		w.manualMemory.release()
	}
}

// unload frees every delivery. The worker must reload before its next action.
func (w *worker) unload() {
	w.scheduler.Unload()
	w.follower.CancelLoad()
	w.releaseFinished()
}

// waitUntilDue waits for a back-off or a rate limit without holding memory that another webhook could send from.
func (w *worker) waitUntilDue(ctx context.Context, dueAt, now time.Time) error {
	delay := dueAt.Sub(now)
	if delay > maxHoldingWait {
		w.follower.CancelLoad()
		if w.follower.RetainsReservation() || !w.retryingMemory.isEmpty() || !w.manualMemory.isEmpty() {
			return w.waitUnloaded(ctx, delay)
		}
	}
	w.waitForNotification(ctx, delay)
	return nil
}

// waitUnloaded ignores new events, since each would cause a reload.
func (w *worker) waitUnloaded(ctx context.Context, delay time.Duration) error {
	w.unload()
	timer, cancel := context.WithTimeout(ctx, delay)
	defer cancel()
	err := w.waitInterruptibly(ctx, timer.Done())
	if w.isStale.Store(true); w.isDraining.Load() {
		return w.release(ctx, time.Now())
	}
	return err
}

// waitInterruptibly waits until done is closed, or returns errInterrupted.
func (w *worker) waitInterruptibly(ctx context.Context, done <-chan struct{}) error {
	for !w.isDraining.Load() && !w.needsReload() {
		select {
		case <-done:
			return nil
		case <-w.follower.Notified():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return errInterrupted
}

// acquire reserves size bytes of b, or returns errInterrupted.
func (w *worker) acquire(ctx context.Context, b *budget.Budget, size int) (budget.Reservation, error) {
	reservation, ok := b.TryAcquire(w.lease.OrganizationKey, size)
	if ok {
		return reservation, nil
	}
	acquireCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		reservation, _ = b.Acquire(acquireCtx, w.lease.OrganizationKey, size) // It fails only after cancel.
	}()
	err := w.waitInterruptibly(ctx, done)
	cancel()
	if <-done; err != nil {
		reservation.Release()
	}
	return reservation, err
}
