package service

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookline/hookline/internal/apierror"
)

func TestCacheReloadsAfterExpiryAndErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := newTTLCache[string, int]()
		var refreshFlags []bool
		load := func(isRefresh bool) (int, error) {
			refreshFlags = append(refreshFlags, isRefresh)
			return len(refreshFlags), nil
		}
		_, err := cache.get("key", func(bool) (int, error) { return 0, errInvalidAPIKey })
		assertCode(t, "failed load", err, apierror.AuthRequired)
		assertEqual(t, "after an error", must(cache.get("key", load)), 1)
		time.Sleep(cacheTTL)
		assertEqual(t, "within the TTL", must(cache.get("key", load)), 1)
		time.Sleep(time.Millisecond)
		assertEqual(t, "after the TTL", must(cache.get("key", load)), 2)
		cache.expireAll()
		assertEqual(t, "after expireAll", must(cache.get("key", load)), 3)
		assertEqual(t, "isRefresh", refreshFlags, []bool{false, true, true})
	})
}

func TestCacheSharesALoadUntilExpireAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, release := newTTLCache[string, string](), make(chan struct{})
		go cache.get("key", func(bool) (string, error) { <-release; return "stale", nil })
		synctest.Wait()
		cache.expireAll()
		close(release)
		synctest.Wait()

		var loadCount atomic.Int32
		var group sync.WaitGroup
		for range 10 {
			group.Go(func() {
				assertEqual(t, "value", must(cache.get("key", func(bool) (string, error) { loadCount.Add(1); return "current", nil })), "current")
			})
		}
		group.Wait()
		assertEqual(t, "load count", loadCount.Load(), 1)
	})
}
