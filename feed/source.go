package feed

import (
	"context"
	"math/bits"
	"sync/atomic"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/budget"
	"github.com/hookline/hookline/internal/telemetry"
)

// minFairShareBytes has room for the largest NATS message.
const minFairShareBytes = 512 << 10

// A Store provides the events that a Follower did not receive from NATS.
type Store interface {
	ListEventEntries(ctx context.Context, r db.Range) ([]db.EventEntry, error)
	GetFeed(ctx context.Context, organizationKey int64) (db.Feed, error)
}

// A Source creates Followers, and bounds the memory that they hold together. It is safe for
// concurrent use.
type Source struct {
	store   Store
	cache   *EventCache
	metrics *telemetry.Metrics

	prefetch      *budget.Budget
	prefetchBytes int
	followerCount atomic.Int64
}

// NewSource returns a Source whose Followers hold at most prefetchBytes of inline events, in
// addition to [UnreservedBytes] each. They load every other event through cache.
func NewSource(store Store, cache *EventCache, prefetchBytes int, metrics *telemetry.Metrics) *Source {
	return &Source{store: store, cache: cache, metrics: metrics, prefetch: budget.New(prefetchBytes), prefetchBytes: prefetchBytes}
}

// NewFollower returns a Follower with its cursor at position after. It yields nothing until Offer,
// UpdateHead or InvalidateHead is called. The caller must close it.
func (s *Source) NewFollower(organizationKey, after int64) *Follower {
	s.followerCount.Add(1)
	f := &Follower{source: s, organizationKey: organizationKey, cursor: after, notified: make(chan struct{}, 1)}
	f.reservation, _ = s.prefetch.TryAcquire(organizationKey, 0)
	return f
}

// getFairShare returns how many bytes one Follower may prefetch, so that a stalled one leaves
// enough to the others of its organization.
func (s *Source) getFairShare() int {
	return max(s.prefetchBytes>>(bits.Len64(uint64(s.followerCount.Load()))+1), minFairShareBytes)
}
