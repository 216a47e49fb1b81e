package lease

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/wait"
)

// claimLimit is how many webhooks one statement claims.
const claimLimit = 500

// A ClaimStore finds and claims the webhooks that have work.
type ClaimStore interface {
	ClaimWebhooks(ctx context.Context, dispatcherID int64, organizationKeys []int64, limit int) ([]*db.Lease, error)
	ListFeedsNeedingDispatch(ctx context.Context) ([]int64, error)
}

// A Claimer collects the feeds that may have unclaimed webhooks with work, and
// claims for all of them together. It is safe for concurrent use.
type Claimer struct {
	store        ClaimStore
	dispatcherID int64
	debounce     time.Duration
	requested    wait.Signal

	mu        sync.Mutex
	pending   map[int64]struct{}  // organization keys for the next claim
	claimedAt map[int64]time.Time // by organization key, within the debounce period
}

// NewClaimer returns a Claimer that ignores a feed's new events for debounce
// after claiming for it. Workers must keep idle webhooks for longer than that.
func NewClaimer(store ClaimStore, dispatcherID int64, debounce time.Duration) *Claimer {
	return &Claimer{
		store: store, dispatcherID: dispatcherID, debounce: debounce, requested: wait.NewSignal(),
		pending: map[int64]struct{}{}, claimedAt: map[int64]time.Time{},
	}
}

// Requested is ready when Claim should be called.
func (c *Claimer) Requested() <-chan struct{} { return c.requested }

// OnEvents requests a claim for the feeds that have new events.
func (c *Claimer) OnEvents(heads []db.Head) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, head := range heads {
		if _, isDebounced := c.claimedAt[head.OrganizationKey]; !isDebounced {
			c.pending[head.OrganizationKey], c.claimedAt[head.OrganizationKey] = struct{}{}, time.Now()
			c.requested.Notify()
		}
	}
}

// OnDue requests a claim of the webhooks that have become due, and ends the debounce period of the given feeds.
func (c *Claimer) OnDue(heads []db.Head) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, head := range heads {
		delete(c.claimedAt, head.OrganizationKey)
	}
	c.requested.Notify()
}

// OnRelease requests a claim for a feed whose worker has ended, since an event
// or a change may have arrived while it was releasing its webhook.
func (c *Claimer) OnRelease(organizationKey int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.claimedAt, organizationKey)
	c.pending[organizationKey] = struct{}{}
	c.requested.Notify()
}

// Sweep adds the feeds whose notifications were lost to the next claim, and ends elapsed debounce periods.
func (c *Claimer) Sweep(ctx context.Context) error {
	organizationKeys, err := c.store.ListFeedsNeedingDispatch(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range organizationKeys {
		c.pending[key] = struct{}{}
	}
	maps.DeleteFunc(c.claimedAt, func(_ int64, claimedAt time.Time) bool { return time.Since(claimedAt) > c.debounce })
	return err
}

// Claim claims this dispatcher's share of the webhooks that are due, or behind
// in a pending feed, and passes each to onClaim.
func (c *Claimer) Claim(ctx context.Context, onClaim func(db.Lease)) error {
	c.mu.Lock()
	organizationKeys := slices.Collect(maps.Keys(c.pending))
	clear(c.pending)
	c.mu.Unlock()
	for {
		leases, err := c.store.ClaimWebhooks(ctx, c.dispatcherID, organizationKeys, claimLimit)
		for _, lease := range leases {
			onClaim(*lease)
		}
		if len(leases) < claimLimit {
			return err
		}
	}
}
