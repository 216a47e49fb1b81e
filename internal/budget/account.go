package budget

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// overdraftCount is the number of a Pool's accounts that may exceed its limit concurrently. An
	// organization's share of them is one.
	overdraftCount = 2
	// growthDivisor makes an Account reserve 1/16 more than it needs, so that most calls take no lock.
	growthDivisor = 16
)

// ErrTimeout reports that an Account waited for longer than its timeout.
var ErrTimeout = errors.New("timed out waiting for memory")

// A Pool is a Budget for operations that learn their size while they run.
//
// Such operations would deadlock if each held a part of the budget and waited for more. So one that
// holds a part and cannot grow waits for an overdraft instead, with which it finishes without
// waiting again. Memory is bounded by the limit plus overdraftCount operations, each of which must
// have a maximum size.
type Pool struct{ bytes, overdrafts *Budget }

// NewPool returns a Pool of limit bytes.
func NewPool(limit int) *Pool {
	return &Pool{bytes: New(limit), overdrafts: NewSemaphore(overdraftCount)}
}

// An Account is one operation's part of a Pool. It is safe for concurrent use once its exported
// fields are set. An operation may wait on accounts of several pools only in a fixed order.
type Account struct {
	Pool            *Pool
	OrganizationKey int64
	Allowance       int           // sizes up to this need no reservation
	Timeout         time.Duration // for each wait; 0 means none

	covered atomic.Int64 // the size that needs no further reservation
	waitMu  sync.Mutex   // held by the goroutine that waits

	mu                     sync.Mutex
	isWaiting              bool
	reservation, overdraft Reservation
}

// TryGrow reports whether a covers size bytes in total, and reserves them if it can without waiting.
func (a *Account) TryGrow(size int) bool {
	if size <= a.Allowance || int64(size) <= a.covered.Load() {
		return true
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return !a.isWaiting && a.tryGrowLocked(size)
}

func (a *Account) tryGrowLocked(size int) bool {
	switch paddedSize := size + size/growthDivisor; {
	case a.overdraft.Size() > 0, size <= a.reservation.Size():
		return true
	case !a.tryResize(paddedSize):
		return false
	}
	a.covered.Store(int64(a.reservation.Size()))
	return true
}

func (a *Account) tryResize(size int) (ok bool) {
	if a.reservation.Size() > 0 {
		return a.reservation.TryResize(size)
	}
	a.reservation, ok = a.Pool.bytes.TryAcquire(a.OrganizationKey, size)
	return ok
}

// Grow blocks until a covers size bytes in total. It returns ErrTimeout or the cause of ctx.
func (a *Account) Grow(ctx context.Context, size int) (err error) {
	if a.TryGrow(size) {
		return nil
	}
	if a.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = withDetachedTimeout(ctx, a.Timeout)
		defer cancel()
	}
	a.waitMu.Lock()
	defer a.waitMu.Unlock()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.tryGrowLocked(size) {
		return nil
	}

	source, target, amount := a.Pool.bytes, &a.reservation, size+size/growthDivisor
	if a.reservation.Size() > 0 {
		source, target, amount = a.Pool.overdrafts, &a.overdraft, 1
	}
	a.isWaiting = true
	a.mu.Unlock() // TryGrow must not block: its caller may hold a database connection.
	acquired, err := source.Acquire(ctx, a.OrganizationKey, amount)
	a.mu.Lock()
	a.isWaiting, *target = false, acquired
	a.covered.Store(int64(a.reservation.Size()))
	return err
}

// withDetachedTimeout is like [context.WithTimeoutCause] with ErrTimeout, but its timer does not
// refer to parent. The runtime can retain a stopped timer until it would have fired, and through
// the values of parent that would retain the memory of an operation that has ended.
func withDetachedTimeout(parent context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(context.Background())
	timer := time.AfterFunc(timeout, func() { cancel(ErrTimeout) })
	stop := context.AfterFunc(parent, func() { cancel(context.Cause(parent)) })
	return ctx, func() {
		stop()
		timer.Stop()
		cancel(nil)
	}
}

// Shrink releases what exceeds size bytes, and the overdraft if size now fits in the Pool. It must
// not be called concurrently with Grow.
func (a *Account) Shrink(size int) {
	if size <= a.Allowance {
		size = 0
	}
	if a.covered.Load() == 0 {
		return // An account with an overdraft also has a reservation.
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.reservation.TryResize(size) {
		a.overdraft.Release()
	}
	a.covered.Store(int64(a.reservation.Size()))
}

// HasReservation reports whether a holds a part of its Pool.
func (a *Account) HasReservation() bool { return a.covered.Load() > 0 }

// IsContended reports whether another account is waiting for a's organization to release memory.
func (a *Account) IsContended() bool {
	return a.Pool.bytes.isContended(a.OrganizationKey) || a.Pool.overdrafts.isContended(a.OrganizationKey)
}

// Release empties a, which may grow again. It must not be called concurrently with Grow.
func (a *Account) Release() { a.Shrink(0) }
