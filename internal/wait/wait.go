// Package wait provides waits that end when their context does.
package wait

import (
	"context"
	"time"
)

// A Signal wakes one goroutine. Notifications that it has not yet received coalesce.
type Signal chan struct{}

// NewSignal returns a Signal with no pending notification.
func NewSignal() Signal { return make(Signal, 1) }

// Notify never blocks.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait blocks until s is notified, timeout elapses, or ctx ends.
func (s Signal) Wait(ctx context.Context, timeout time.Duration) {
	select {
	case <-s:
	case <-time.After(timeout):
	case <-ctx.Done():
	}
}

// Sleep blocks until duration elapses or ctx ends.
func Sleep(ctx context.Context, duration time.Duration) { Signal(nil).Wait(ctx, duration) }
