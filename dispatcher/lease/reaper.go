package lease

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/hookline/hookline/db"
)

// A ReaperStore lists the dispatchers' leases, and releases the webhooks of those that have ended.
type ReaperStore interface {
	ListLeaseRenewals(ctx context.Context) ([]*db.LeaseRenewal, error)
	ReleaseLeases(ctx context.Context, ended []*db.LeaseRenewal) error
}

// A Reaper makes the webhooks of ended leases available to the live dispatchers.
// A lease has expired once the Reaper has seen it unrenewed for its TTL on the
// monotonic clock, so no wall clock can end it early. It is not safe for concurrent use.
type Reaper struct {
	store       ReaperStore
	onRelease   func()
	log         *slog.Logger
	firstSeenAt map[db.LeaseRenewal]time.Time
}

// NewReaper returns a Reaper that calls onRelease whenever webhooks have become available.
func NewReaper(store ReaperStore, onRelease func(), log *slog.Logger) *Reaper {
	return &Reaper{store: store, onRelease: onRelease, log: log}
}

// Release ends the expired leases and those of stoppedIDs, and reports whether
// there were any. After an error, a later call releases them.
func (r *Reaper) Release(ctx context.Context, stoppedIDs ...int64) bool {
	ended, err := r.findEndedLeases(ctx, stoppedIDs)
	if len(ended) > 0 {
		err = r.store.ReleaseLeases(ctx, ended)
	}
	if err != nil {
		r.log.Warn("cannot release the webhooks of ended leases", "error", err)
		return false
	}
	if len(ended) > 0 {
		r.onRelease()
	}
	return len(ended) > 0
}

func (r *Reaper) findEndedLeases(ctx context.Context, stoppedIDs []int64) (ended []*db.LeaseRenewal, err error) {
	renewals, err := r.store.ListLeaseRenewals(ctx)
	if err != nil {
		return nil, err
	}
	now, previous := time.Now(), r.firstSeenAt
	r.firstSeenAt = make(map[db.LeaseRenewal]time.Time, len(renewals))
	for _, renewal := range renewals {
		seenAt := cmp.Or(previous[*renewal], now)
		r.firstSeenAt[*renewal] = seenAt
		if now.Sub(seenAt) >= renewal.TTL || slices.Contains(stoppedIDs, renewal.DispatcherID) {
			ended = append(ended, renewal)
		}
	}
	return ended, nil
}
