package budget_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookline/hookline/internal/budget"
)

func TestGrowingAccountsFinishWithinLimitAndOverdrafts(t *testing.T) {
	const maxSize, stepSize = 40 * mebibyte, mebibyte
	synctest.Test(t, func(t *testing.T) {
		pool := budget.NewPool(limit)
		var operations sync.WaitGroup
		var allocated atomic.Int64
		for i := range int64(100) {
			operations.Go(func() {
				account := &budget.Account{Pool: pool, OrganizationKey: i % 5}
				defer account.Release()
				defer allocated.Add(-maxSize)
				for size := stepSize; size <= maxSize; size += stepSize {
					if err := account.Grow(t.Context(), size); err != nil {
						t.Errorf("Grow(%d): %v", size, err)
					}
					if total := allocated.Add(stepSize); total > limit+2*maxSize {
						t.Errorf("%d bytes allocated, expected at most %d", total, limit+2*maxSize)
					}
					time.Sleep(time.Millisecond)
				}
			})
		}
		operations.Wait()
	})
}

func TestStalledOrganizationTimesOutAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := budget.NewPool(limit)
		grow := func(organizationKey int64, sizes ...int) (err error) {
			account := &budget.Account{Pool: pool, OrganizationKey: organizationKey, Allowance: 1000, Timeout: time.Second}
			for _, size := range sizes {
				err = errors.Join(err, account.Grow(t.Context(), size))
			}
			return err
		}
		for i, step := range []struct {
			organizationKey int64
			sizes           []int
			expected        error
		}{
			{1, []int{20 * mebibyte}, nil},
			{1, []int{mebibyte, limit}, nil},               // takes an overdraft
			{1, []int{mebibyte, limit}, budget.ErrTimeout}, // an organization gets only one
			{1, []int{20 * mebibyte}, budget.ErrTimeout},
			{1, []int{1000}, nil},
			{2, []int{20 * mebibyte, limit}, nil},
		} {
			if err := grow(step.organizationKey, step.sizes...); !errors.Is(err, step.expected) {
				t.Errorf("step %d returned %v, expected %v", i, err, step.expected)
			}
		}
	})
}

func TestShrinkReturnsTheOverdraft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := budget.NewPool(limit)
		(&budget.Account{Pool: pool, OrganizationKey: 2}).TryGrow(mebibyte)
		for range 3 {
			account := &budget.Account{Pool: pool, OrganizationKey: 1, Timeout: time.Second}
			if err := errors.Join(account.Grow(t.Context(), mebibyte), account.Grow(t.Context(), limit)); err != nil {
				t.Fatal(err)
			}
			account.Shrink(2 * mebibyte)
		}
	})
}
