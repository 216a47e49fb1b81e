package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/dispatcher/executor"
	"github.com/hookline/hookline/dispatcher/scheduler"
	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/internal/expression"
	"github.com/hookline/hookline/internal/webhook"
)

// These limit the search of a dropped backlog for an event that the webhook
// would have received. If a limit is reached, the backlog is assumed to have one.
const (
	maxDroppedEventsScanned = 10_000
	maxDroppedScanTime      = time.Second
)

// settings is a webhook as it was last loaded, prepared for sending.
type settings struct {
	hook        *webhook.Webhook
	policy      *db.StoredPolicy
	feedVersion int64 // when hook was loaded

	err     error // why target could not be built
	matcher *webhook.Matcher
	target  *executor.Target
}

func (w *worker) needsReload() bool {
	return w.isStale.Load() || w.follower.HasConflict() ||
		w.follower.Version() > w.settings.feedVersion || w.config.Store.Policy() != w.settings.policy
}

// reload commits the worker's changes, loads the webhook, and applies its
// commands. It commits nothing further unless all of that succeeds.
func (w *worker) reload(ctx context.Context) (err error) {
	w.isStale.Store(false)
	defer func() {
		if err != nil {
			w.isStale.Store(true)
		}
	}()
	if err := w.checkpoints.Flush(ctx); err != nil {
		return err
	}
	leased, err := w.config.Store.GetLeasedWebhook(ctx, w.lease)
	if err != nil {
		return err
	}
	if err := w.checkForRollback(ctx, leased); err != nil {
		return err
	}
	w.load(leased)
	if w.settings.err != nil {
		return nil
	}

	retrying, err := w.loadRetryingDeliveries(ctx, leased)
	if errors.Is(err, errInterrupted) && w.isDraining.Load() {
		return w.release(ctx, time.Now())
	} else if err != nil {
		return err
	}
	isMatch, err := w.matchDeliveries(retrying)
	if err != nil {
		return err
	}
	w.scheduler.SetFilterHash(leased.ComputeFilterHash(w.settings.policy.Version))
	w.scheduler.RestoreRetrying(retrying, isMatch, time.Now())
	for _, command := range leased.Commands {
		if err := w.applyCommand(ctx, command); err != nil {
			return err
		}
	}
	if !w.scheduler.HasChangedSinceLoad() {
		return nil
	}
	return w.commit(ctx, w.takeCheckpoint())
}

func (w *worker) load(leased *db.LeasedWebhook) {
	s := settings{hook: &leased.Webhook, policy: w.config.Store.Policy(), feedVersion: leased.Head.Version}
	s.target, s.err = executor.NewTarget(s.hook, s.policy.Policy, w.config.Keys)
	s.matcher = s.hook.NewMatcher(s.policy.Policy, w.meter)
	w.settings = s
	w.scheduler.Load(scheduler.Snapshot{
		Webhook: s.hook, Policy: s.policy.Policy, MaxUnconfirmedSequence: leased.MaxUnconfirmedSequence, HasManualDeliveries: leased.HasPending,
	})
	w.checkpoints.SetCommittedSequence(leased.Sequence)
	w.follower.SetCursor(leased.Cursor)
	w.releaseFinished()
	w.follower.SetHead(leased.Head)
}

func (w *worker) applyCommand(ctx context.Context, command webhook.Command) (err error) {
	var lostSince time.Time
	if command.Action == webhook.Drop {
		if lostSince, err = w.findFirstDroppedEvent(ctx, command.Position); err != nil {
			return err
		}
	}
	w.scheduler.Apply(command, lostSince, time.Now())
	w.follower.SetCursor(w.scheduler.ReadPosition())
	return nil
}

// findFirstDroppedEvent returns when the first event up to lastPosition that
// the webhook would have received was recorded, or the zero time if there is
// none. If the scan is inconclusive, it returns the time of the cursor.
func (w *worker) findFirstDroppedEvent(ctx context.Context, lastPosition int64) (time.Time, error) {
	cursor := w.scheduler.ReadPosition()
	w.meter.SetLimit(maxDroppedScanTime)
	for position := cursor; position < lastPosition; position++ {
		e, err := w.follower.Peek(ctx)
		switch _, isExpired := errors.AsType[*feed.ExpiredError](err); {
		case isExpired, position-cursor == maxDroppedEventsScanned, w.meter.IsExhausted():
			return w.scheduler.CursorAt(), nil
		case err != nil:
			return time.Time{}, err
		case e == nil && w.follower.IsLoading(): // The retrying deliveries may hold the memory that it waits for.
			return w.scheduler.CursorAt(), nil
		case e == nil:
			return time.Time{}, fmt.Errorf("drop backlog of webhook %s: no event after position %d, expected events through %d", w.lease.WebhookID, position, lastPosition)
		}
		// An event on which the condition fails counts too: it would have left a log entry.
		if result, err := w.settings.matcher.Evaluate(w.matchCtx, e); err != nil || result != (expression.Result{}) {
			return e.RecordedAt, err
		}
		if err := w.meter.ChargeScan(w.matchCtx, 1, len(e.Data)); err != nil {
			return time.Time{}, err
		}
		w.follower.Advance()
	}
	return time.Time{}, nil
}
