package worker

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/dispatcher/scheduler"
	"github.com/hookline/hookline/internal/webhook"
)

const lastSentCapacity = 100_000

// A LastSentCache passes a webhook's scheduler.LastSent from one worker to the
// next. It should outlive a Pool, since a failover often outlasts the lease.
type LastSentCache = lru.Cache[webhook.ID, scheduler.LastSent]

// NewLastSentCache returns an empty cache.
func NewLastSentCache() *LastSentCache {
	cache, _ := lru.New[webhook.ID, scheduler.LastSent](lastSentCapacity) // It fails only for a capacity below 1.
	return cache
}

// checkForRollback logs a warning and invalidates the prefetched events if the
// database has lost progress that this process made. Call it with every
// checkpoint flushed, before leased replaces the scheduler's state.
func (w *worker) checkForRollback(ctx context.Context, leased *db.LeasedWebhook) error {
	isRolledBack, sent := leased.StateVersion < w.scheduler.StateVersion(), w.scheduler.LastSent()
	if isFirstLoad := w.settings.hook == nil; isFirstLoad && sent.Sequence > leased.Sequence {
		recordedAt, err := w.config.Store.GetRecordedAt(ctx, w.lease.OrganizationKey, sent.Position)
		if err != nil {
			return err
		}
		isRolledBack = sent.Sequence > leased.MaxUnconfirmedSequence || !recordedAt.Equal(sent.RecordedAt)
	}
	if isRolledBack {
		w.config.Log.Warn("the database has lost commits; delivery continues from the stored cursor",
			"organization", leased.OrganizationID, "webhook", leased.ID.String(), "stored_sequence", leased.Sequence, "sent_sequence", sent.Sequence)
		w.follower.MarkConflict()
	}
	return nil
}
