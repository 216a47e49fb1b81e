package maintenance

import (
	"context"
	"log/slog"
	"time"

	"github.com/hookline/hookline/internal/wait"
)

const (
	// minClockStep is the smallest backward step that is distinguished from sampling error.
	minClockStep = time.Second
	// dueTimeCheckInterval bounds the delay from a step that no dispatcher has observed.
	dueTimeCheckInterval = time.Minute
)

// A ClockStore has the database's clock, and the due times that depend on it.
type ClockStore interface {
	Now() time.Time
	ResetDueTimes(ctx context.Context, isStepObserved bool) error
}

// WatchClock keeps a backward step of the database's clock from delaying
// scheduled work. It checks every interval until ctx ends.
func WatchClock(ctx context.Context, store ClockStore, interval time.Duration, log *slog.Logger) {
	var resetAt time.Time
	isStepObserved, previous, previousAt := false, store.Now(), time.Now()
	for ctx.Err() == nil {
		expected := previous.Add(time.Since(previousAt))
		previous, previousAt = store.Now(), time.Now()
		if step := expected.Sub(previous); step > minClockStep {
			log.Warn("the database's clock stepped back", "step", step.Round(time.Second).String())
			isStepObserved = true
		}
		if isStepObserved || time.Since(resetAt) > dueTimeCheckInterval {
			if err := store.ResetDueTimes(ctx, isStepObserved); err == nil {
				isStepObserved, resetAt = false, time.Now()
			} else if ctx.Err() == nil {
				log.Warn("cannot reset due times", "error", err)
			}
		}
		wait.Sleep(ctx, interval)
	}
}

// A retentionClock follows the database's clock, but catches up with a forward
// step at only twice the normal rate. A clock that is wrong for an hour then
// expires rows at most an hour early, however far it jumps.
type retentionClock struct {
	limit     time.Time // without a monotonic reading
	updatedAt time.Time
}

// newRetentionClock starts at the earlier of the two clocks, since either may be the wrong one.
func newRetentionClock(databaseNow, localNow time.Time) *retentionClock {
	return &retentionClock{limit: getEarlier(databaseNow, localNow.Round(0)), updatedAt: localNow}
}

// advance returns the time from which to subtract the retention period. It is never after databaseNow.
func (c *retentionClock) advance(databaseNow, localNow time.Time) time.Time {
	elapsed := localNow.Sub(c.updatedAt)
	c.limit, c.updatedAt = c.limit.Add(elapsed), localNow
	if databaseNow.After(c.limit) {
		c.limit = getEarlier(databaseNow, c.limit.Add(elapsed))
	}
	return getEarlier(databaseNow, c.limit)
}

func getEarlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
