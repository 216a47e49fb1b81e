package db

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestTenantLimiterBoundsConcurrency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter, release := newTenantLimiter(15), make(chan struct{})
		var calls sync.WaitGroup
		var rejectedCount atomic.Int64
		assertAdmitted := func(ctx context.Context, description string, callCount, expected int64) {
			t.Helper()
			var admittedCount atomic.Int64
			for range callCount {
				calls.Go(func() {
					if isUnavailableError(limiter.run(ctx, func() error { admittedCount.Add(1); <-release; return nil })) {
						rejectedCount.Add(1)
					}
				})
			}
			if synctest.Wait(); admittedCount.Load() != expected {
				t.Errorf("%s: %d of %d calls were admitted, expected %d", description, admittedCount.Load(), callCount, expected)
			}
		}

		first := WithTenantLimit(t.Context(), new(int64(1)))
		assertAdmitted(first, "first organization", 10, maxTenantConns)
		assertAdmitted(WithTenantLimit(t.Context(), new(int64(2))), "second organization", 1, 1)
		assertAdmitted(WithTenantLimit(t.Context(), nil), "operator, up to two thirds in total", 10, 5)
		assertAdmitted(WithReaderLimit(t.Context(), 1), "readers of one organization, with no timeout", 1000, 2)
		assertAdmitted(WithReaderLimit(t.Context(), 2), "reader of another organization", 1, 1)
		assertAdmitted(WithoutTenantLimit(first), "unlimited", 10, 10)

		time.Sleep(acquireTimeout + time.Second)
		close(release)
		calls.Wait()
		if rejectedCount.Load() != 6+5 {
			t.Errorf("%d calls timed out, expected the 11 that were queued", rejectedCount.Load())
		}
		if len(limiter.tenants) != 0 || len(limiter.sharedSlots) != 0 {
			t.Errorf("%d tenant entries and %d slots leaked", len(limiter.tenants), len(limiter.sharedSlots))
		}
	})
}

func TestRenewLeaseSucceedsWhileAllOtherConnectionsAreBusy(t *testing.T) {
	f := newDBFixture(t)
	f.registerDispatchers(1)
	release := f.holdLocks(`LOCK TABLE feeds`)
	var calls sync.WaitGroup
	for range 2 * cap(f.connSlots) {
		calls.Go(func() { f.GetFeed(t.Context(), 1) })
	}
	f.waitForRows(`(SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock') blocked WHERE count = 7`)

	f.requireNoError(f.RenewLease(t.Context(), 1, time.Hour))
	f.assertEqual("waits for a pool connection", f.pool.Stats().WaitCount, 0)
	release()
	calls.Wait()
}
