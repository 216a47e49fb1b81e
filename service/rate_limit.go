package service

import (
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/apierror"
)

const (
	requestsPerSecond = 100
	requestBurst      = 500
)

// A rateLimitKey identifies a token bucket: one API key, or one console user across all their sessions.
type rateLimitKey struct{ credentialID, organizationID, userName string }

// All anonymous clients share these buckets, because they are indistinguishable behind a proxy.
var (
	anonymousRequests   = rateLimitKey{credentialID: "anonymous requests"}   // checked before the request body is read
	anonymousOperations = rateLimitKey{credentialID: "anonymous operations"} // one websocket request carries many
)

func newRateLimitKey(p *principal) rateLimitKey {
	if p.Kind == db.Session {
		return rateLimitKey{organizationID: valueOr(p.OrganizationID, ""), userName: strings.ToLower(p.Name)}
	}
	return rateLimitKey{credentialID: p.ID}
}

// A rateLimiter holds a token bucket for each recently used key.
type rateLimiter struct {
	buckets *lru.Cache[rateLimitKey, *rate.Limiter]
}

func newRateLimiter() *rateLimiter {
	buckets, _ := lru.New[rateLimitKey, *rate.Limiter](maxCacheEntries) // It fails only for a size below 1.
	return &rateLimiter{buckets: buckets}
}

// acquire takes one token from the bucket of key, or returns a RateLimited error.
func (l *rateLimiter) acquire(key rateLimitKey) error {
	switch {
	case l.getBucket(key).Allow():
		return nil
	case key == anonymousRequests, key == anonymousOperations:
		return apierror.New(apierror.RateLimited, "Unauthenticated requests exceeded the limit of %d per second. Send an API key, or reduce the request rate.", requestsPerSecond)
	default:
		return apierror.New(apierror.RateLimited, "This credential exceeded the limit of %d requests per second. Reduce the request rate, or use a larger page size.", requestsPerSecond)
	}
}

func (l *rateLimiter) getBucket(key rateLimitKey) *rate.Limiter {
	if bucket, ok := l.buckets.Get(key); ok {
		return bucket
	}
	bucket := rate.NewLimiter(requestsPerSecond, requestBurst)
	if existing, ok, _ := l.buckets.PeekOrAdd(key, bucket); ok {
		return existing
	}
	return bucket
}
