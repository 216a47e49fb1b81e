package db

import (
	"context"
	"sync"
	"time"

	"github.com/hookline/hookline/internal/budget"
)

// maxTenantConns is the number of connections that one organization's API requests may use concurrently.
const maxTenantConns = 4

type tenantContextKey struct{}

type tenant struct{ organizationKey *int64 }

// WithTenantLimit marks ctx as belonging to an API request. Together, such
// requests use at most two thirds of the connections, which leaves the rest for
// publishing and background work. Those of one organization use at most
// maxTenantConns. organizationKey is nil for the operator.
func WithTenantLimit(ctx context.Context, organizationKey *int64) context.Context {
	return context.WithValue(ctx, tenantContextKey{}, tenant{organizationKey})
}

// WithoutTenantLimit reverts WithTenantLimit, for work that must not queue behind API reads.
func WithoutTenantLimit(ctx context.Context) context.Context {
	return context.WithValue(ctx, tenantContextKey{}, nil)
}

type readerKey int64

// WithReaderLimit marks ctx as reading an organization's feed or webhooks in the background. There
// may be thousands of such readers, so they wait with no timeout, round-robin by organization, for
// a third of the connections.
func WithReaderLimit(ctx context.Context, organizationKey int64) context.Context {
	return context.WithValue(ctx, tenantContextKey{}, readerKey(organizationKey))
}

// A semaphore has one slot for each unit of its capacity.
type semaphore chan struct{}

// acquire takes a slot. It returns an Unavailable error if ctx ends or
// acquireTimeout elapses before one is free.
func (s semaphore) acquire(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	default:
	}
	select {
	case s <- struct{}{}:
		return nil
	case <-time.After(acquireTimeout):
		return ClassifyError(errAcquireTimeout)
	case <-ctx.Done():
		return ClassifyError(ctx.Err())
	}
}

func (s semaphore) release() { <-s }

// A tenantLimiter enforces the limits of WithTenantLimit and WithReaderLimit.
type tenantLimiter struct {
	readerSlots *budget.Budget
	sharedSlots semaphore

	mu      sync.Mutex
	tenants map[int64]*tenantSlots // by organization key; deleted when unreferenced
}

type tenantSlots struct {
	semaphore
	refCount int
}

func newTenantLimiter(connCount int) *tenantLimiter {
	return &tenantLimiter{
		readerSlots: budget.NewSemaphore(max(connCount/3, 2)), sharedSlots: make(semaphore, max(connCount*2/3, 1)), tenants: map[int64]*tenantSlots{},
	}
}

// run calls work while holding the slots that ctx's tenant limit requires, if it has one.
func (l *tenantLimiter) run(ctx context.Context, work func() error) error {
	limit := ctx.Value(tenantContextKey{})
	if key, isReader := limit.(readerKey); isReader {
		slot, err := l.readerSlots.Acquire(ctx, int64(key), 1)
		if err != nil {
			return ClassifyError(err)
		}
		defer slot.Release()
	}
	requester, limited := limit.(tenant)
	if !limited {
		return work()
	}
	if err := ctx.Err(); err != nil {
		return ClassifyError(err)
	}
	if key := requester.organizationKey; key != nil {
		slots := l.addReferences(*key, +1)
		defer l.addReferences(*key, -1)
		if err := slots.acquire(ctx); err != nil {
			return err
		}
		defer slots.release()
	}
	if err := l.sharedSlots.acquire(ctx); err != nil {
		return err
	}
	defer l.sharedSlots.release()
	return work()
}

// addReferences adds delta to the reference count of an organization's semaphore, and returns the semaphore.
func (l *tenantLimiter) addReferences(organizationKey int64, delta int) semaphore {
	l.mu.Lock()
	defer l.mu.Unlock()
	slots := l.tenants[organizationKey]
	if slots == nil {
		slots = &tenantSlots{semaphore: make(semaphore, maxTenantConns)}
		l.tenants[organizationKey] = slots
	}
	if slots.refCount += delta; slots.refCount == 0 {
		delete(l.tenants, organizationKey)
	}
	return slots.semaphore
}
