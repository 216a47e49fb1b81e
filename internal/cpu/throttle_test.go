package cpu

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// runGreedyTasks runs taskCounts[i] tasks of organization i for duration, and returns each organization's work.
func runGreedyTasks(ctx context.Context, throttle *Throttle, duration time.Duration, taskCounts ...int) []time.Duration {
	ctx, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	var mu sync.Mutex
	var tasks sync.WaitGroup
	work := make([]time.Duration, len(taskCounts))
	for organization, taskCount := range taskCounts {
		for range taskCount {
			tasks.Go(func() {
				for meter := throttle.NewMeter(int64(organization)); meter.Charge(ctx, time.Millisecond) == nil; {
					mu.Lock()
					work[organization] += time.Millisecond
					mu.Unlock()
				}
			})
		}
	}
	tasks.Wait()
	return work
}

func TestOrganizationsGetEqualSharesRegardlessOfTaskCount(t *testing.T) {
	for _, c := range []struct {
		taskCounts []int
		expected   time.Duration // of two cores, in 10 s
	}{{[]int{1}, 5 * time.Second}, {[]int{50}, 5 * time.Second}, {[]int{2, 5, 20, 50}, 2500 * time.Millisecond}} {
		synctest.Test(t, func(t *testing.T) {
			for organization, got := range runGreedyTasks(t.Context(), NewThrottle(2), 10*time.Second, c.taskCounts...) {
				if (got - c.expected).Abs() > c.expected/10 {
					t.Errorf("task counts %v: organization %d got %v, expected %v", c.taskCounts, organization, got, c.expected)
				}
			}
		})
	}
}

func TestOrganizationWithinItsShareNeverWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := NewThrottle(2)
		var greedy sync.WaitGroup
		defer greedy.Wait()
		greedy.Go(func() { runGreedyTasks(t.Context(), throttle, time.Second, 50, 50, 50) })
		meter := throttle.NewMeter(99)
		for range 100 {
			time.Sleep(10 * time.Millisecond)
			start := time.Now()
			if err := meter.Charge(t.Context(), time.Millisecond); err != nil || time.Since(start) > 0 {
				t.Fatalf("waited for %v, with error %v", time.Since(start), err)
			}
		}
	})
}

func TestExclusiveTaskBlocksOnlyItsOrganization(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := NewThrottle(2)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		doNothing := func() error { return nil }
		err := throttle.NewMeter(1).RunExclusive(ctx, 1<<30, func() error {
			if err := throttle.NewMeter(2).RunExclusive(ctx, 1<<30, doNothing); err != nil {
				t.Errorf("another organization's task failed: %v", err)
			}
			return throttle.NewMeter(1).RunExclusive(ctx, 0, doNothing)
		})
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the organization's second task returned %v, expected it to wait until the deadline", err)
		}
	})
}

func TestBudgetIsSharedByScansUntilReset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := NewThrottle(100)
		var budget Budget
		scan := func() (stepCount int) {
			meter := throttle.NewMeter(1)
			defer budget.Begin(meter)()
			for ; !meter.IsExhausted() && stepCount < 6; stepCount++ {
				if err := meter.Charge(t.Context(), requestLimit/10); err != nil {
					t.Fatal(err)
				}
			}
			return stepCount
		}
		got := [4]int{scan(), scan(), scan()}
		budget.Reset()
		if got[3] = scan(); got != [4]int{6, 4, 0, 6} {
			t.Errorf("got step counts %v, expected [6 4 0 6]", got)
		}
	})
}
