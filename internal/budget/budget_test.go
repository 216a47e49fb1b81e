package budget_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookline/hookline/internal/budget"
)

const (
	mebibyte      = 1 << 20
	limit         = 64 * mebibyte
	largeCapacity = 56 * mebibyte
)

func mustAcquire(t *testing.T, b *budget.Budget, organizationKey int64, size int) *budget.Reservation {
	t.Helper()
	r, ok := b.TryAcquire(organizationKey, size)
	if !ok {
		t.Fatalf("TryAcquire(%d, %d) failed with %d bytes used", organizationKey, size, b.Used())
	}
	return &r
}

// startAcquire returns once its Acquire has succeeded or blocked. The channel is closed if it fails.
func startAcquire(ctx context.Context, b *budget.Budget, organizationKey int64, size int) <-chan budget.Reservation {
	result := make(chan budget.Reservation, 1)
	go func() {
		defer close(result)
		if r, err := b.Acquire(ctx, organizationKey, size); err == nil {
			result <- r
		}
	}()
	synctest.Wait()
	return result
}

func TestOrganizationGetsHalfOfTheFreeBytes(t *testing.T) {
	b := budget.New(limit)
	for key, expected := range []int{28, 14, 7, 3} {
		count := 0
		for ; ; count++ {
			if _, ok := b.TryAcquire(int64(key), mebibyte); !ok {
				break
			}
		}
		if count != expected {
			t.Errorf("organization %d reserved %d MiB, expected %d", key, count, expected)
		}
	}
}

func TestSmallRequestBypassesLargeWaiters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budget.New(limit)
		for key := range int64(200) {
			startAcquire(t.Context(), b, key, mebibyte)
		}
		if b.Used() != largeCapacity {
			t.Fatalf("Used() = %d, expected %d", b.Used(), largeCapacity)
		}
		mustAcquire(t, b, 199, budget.SmallSize)
		mustAcquire(t, b, 200, budget.SmallSize)
	})
}

func TestOrganizationsAreServedRoundRobin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budget.New(limit)
		first := mustAcquire(t, b, 0, largeCapacity)
		var granted []int64
		var waiters sync.WaitGroup
		for _, key := range []int64{1, 1, 1, 2, 2, 3} {
			waiters.Go(func() {
				r, _ := b.Acquire(t.Context(), key, largeCapacity)
				granted = append(granted, key)
				r.Release()
			})
			synctest.Wait()
		}
		first.Release()
		waiters.Wait()
		if expected := []int64{1, 2, 3, 1, 2, 1}; !slices.Equal(granted, expected) {
			t.Errorf("granted %v, expected %v", granted, expected)
		}
	})
}

func TestOversizedWaiterIsNotStarved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budget.New(limit)
		first := mustAcquire(t, b, 1, mebibyte)
		oversized := startAcquire(t.Context(), b, 2, 2*limit)
		if _, ok := b.TryAcquire(3, mebibyte); ok {
			t.Error("TryAcquire overtook a waiter")
		}
		first.Release()
		if r := <-oversized; r.Size() != 2*limit {
			t.Errorf("Size() = %d, expected %d", r.Size(), 2*limit)
		}
	})
}

func TestCancelledWaiterUnblocksItsSuccessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budget.New(limit)
		mustAcquire(t, b, 1, mebibyte)
		ctx, cancel := context.WithCancel(t.Context())
		startAcquire(ctx, b, 2, limit)
		successor := startAcquire(t.Context(), b, 3, mebibyte)
		cancel()
		if r := <-successor; r.Size() != mebibyte {
			t.Errorf("Size() = %d, expected %d", r.Size(), mebibyte)
		}
		if _, err := b.Acquire(ctx, 2, limit); !errors.Is(err, context.Canceled) {
			t.Errorf("Acquire returned %v, expected %v", err, context.Canceled)
		}
	})
}

func TestTryResize(t *testing.T) {
	b := budget.New(limit)
	mustAcquire(t, b, 1, mebibyte)
	r := mustAcquire(t, b, 2, 0)
	for _, step := range []struct{ size, expected int }{
		{100, 100}, {40 * mebibyte, 40 * mebibyte}, {limit, 40 * mebibyte}, {100, 100}, {200, 200}, {0, 0},
	} {
		if ok := r.TryResize(step.size); ok != (step.size == step.expected) || r.Size() != step.expected || b.Used() != mebibyte+step.expected {
			t.Errorf("TryResize(%d) = %t with size %d and %d bytes used, expected size %d", step.size, ok, r.Size(), b.Used(), step.expected)
		}
	}
}

func TestConcurrentUseStaysWithinLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budget.New(limit)
		var users sync.WaitGroup
		for seed := range uint64(200) {
			users.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 50 {
					ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(20))*time.Second)
					r, _ := b.Acquire(ctx, random.Int64N(20), 1<<random.IntN(25))
					cancel()
					r.TryResize(1 << random.IntN(25))
					time.Sleep(time.Second)
					if used := b.Used(); used > limit {
						t.Errorf("Used() = %d, expected at most %d", used, limit)
					}
					r.Release()
				}
			})
		}
		users.Wait()
		if b.Used() != 0 {
			t.Errorf("Used() = %d after every release, expected 0", b.Used())
		}
	})
}

func TestUncontendedAcquireDoesNotAllocate(t *testing.T) {
	b := budget.New(limit)
	allocations := testing.AllocsPerRun(100, func() {
		r, _ := b.Acquire(t.Context(), 1, 100)
		r.Release()
	})
	if allocations != 0 {
		t.Errorf("%v allocations, expected 0", allocations)
	}
}
