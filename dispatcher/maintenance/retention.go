// Package maintenance holds the dispatcher's background tasks: retention,
// pending deletions, alerts and clock steps. Any number of processes may run them concurrently.
package maintenance

import (
	"context"
	"log/slog"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/wait"
)

// minReportedLag is how far retention may lag behind the database's clock without a warning.
const minReportedLag = time.Minute

// A RetentionStore deletes one bounded batch in each call, and reports whether it found any work.
type RetentionStore interface {
	Policy() *db.StoredPolicy
	Now() time.Time
	ExpireEvents(ctx context.Context, cutoff time.Time) (found bool, err error)
	ExpireDeliveries(ctx context.Context, cutoff time.Time) (found bool, err error)
	ExpireSessions(ctx context.Context, cutoff time.Time) (found bool, err error)
	ProcessPendingDeletions(ctx context.Context) (found bool, err error)
}

// RunRetention deletes expired rows, and those of deleted organizations and
// webhooks, every interval until ctx ends.
func RunRetention(ctx context.Context, store RetentionStore, interval time.Duration, log *slog.Logger) {
	clock, wasLagging := newRetentionClock(store.Now(), time.Now()), false
	for ctx.Err() == nil {
		databaseNow := store.Now()
		now := clock.advance(databaseNow, time.Now())
		lag := databaseNow.Sub(now)
		if lag > minReportedLag && !wasLagging {
			log.Warn("the database's clock is ahead; retention catches up gradually", "lag", lag.Round(time.Second).String())
		}
		wasLagging = lag > minReportedLag
		deleteExpired(ctx, store, now, log)
		wait.Sleep(ctx, interval)
	}
}

// deleteExpired runs the kinds of deletion round-robin, until none finds work. An error ends none of the others.
func deleteExpired(ctx context.Context, store RetentionStore, now time.Time, log *slog.Logger) {
	cutoff := now.Add(-store.Policy().Retention)
	queue := []func() (bool, error){
		func() (bool, error) { return store.ExpireEvents(ctx, cutoff) },
		func() (bool, error) { return store.ExpireDeliveries(ctx, cutoff) },
		func() (bool, error) { return store.ExpireSessions(ctx, now) },
		func() (bool, error) { return store.ProcessPendingDeletions(ctx) },
	}
	for len(queue) > 0 && ctx.Err() == nil {
		deleteBatch := queue[0]
		queue = queue[1:]
		found, err := deleteBatch()
		if err != nil && ctx.Err() == nil {
			log.Warn("cannot apply retention", "error", err)
		}
		if found {
			queue = append(queue, deleteBatch)
		}
	}
}
