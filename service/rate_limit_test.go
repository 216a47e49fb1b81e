package service

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/apierror"
)

func TestRateLimitAppliesPerUserAcrossSessions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newRateLimiter()
		newKey := func(id, userName string) rateLimitKey {
			return newRateLimitKey(&principal{ID: id, Kind: db.Session, Name: userName})
		}
		for range requestBurst {
			requireNoError(t, limiter.acquire(newKey("first", "Ada")))
		}
		assertCode(t, "same user", limiter.acquire(newKey("second", "ada")), apierror.RateLimited)
		assertCode(t, "another user", limiter.acquire(newKey("third", "Grace")), "")
		time.Sleep(time.Second / requestsPerSecond)
		assertCode(t, "after one interval", limiter.acquire(newKey("first", "Ada")), "")
	})
}
