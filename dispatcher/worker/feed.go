package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/expression"
)

const (
	// maxEventsPerRead and maxReadTime bound one action, so that it delays no handover or incomplete batch for long.
	maxEventsPerRead = 5000
	// maxReadTime far exceeds the time to compile a cheap condition and fill a batch, which it must not split.
	maxReadTime = 500 * time.Millisecond

	// failureCost is charged for the log entry of a failed condition, which no request paces.
	failureCost = 200 * time.Microsecond
)

// readFeed fills the scheduler's window, or idles if the feed has no new event.
func (w *worker) readFeed(ctx context.Context, now time.Time) error {
	startPosition := w.scheduler.ReadPosition()
	hasFailures, err := w.fillWindow(ctx, now)
	if w.scheduler.ReadPosition() != startPosition { // Any error recurs on the next read.
		hasMatch := w.scheduler.PendingCount() > 0
		if hasMatch || w.hasReadEvents { // If the first events read match no filter, a consumer is not yet worth its cost.
			w.startConsumer(ctx)
		}
		if w.hasReadEvents = true; !hasMatch || hasFailures {
			w.checkpoints.Submit(w.takeCheckpoint())
		}
		if hasFailures && w.checkpoints.ExceedsCommitLag(now, w.scheduler.LastSequence()) {
			return w.checkpoints.WaitForCommit(ctx)
		}
		return nil
	}
	if expired, ok := errors.AsType[*feed.ExpiredError](err); ok {
		w.scheduler.SkipExpired(expired.LowWatermark, expired.LowWatermarkAt, now)
		w.follower.SetCursor(w.scheduler.ReadPosition())
		return w.commit(ctx, w.takeCheckpoint())
	}
	if err != nil || w.needsReload() {
		return err
	}
	if w.follower.IsLoading() && !w.scheduler.HoldsManualDelivery() {
		w.waitForNotification(ctx, w.config.IdleTimeout)
		return nil
	}
	return w.perform(ctx, w.scheduler.Idle(now), now)
}

// fillWindow admits the events that are available now. It stops at an event
// that was published after a change that the worker has not loaded.
func (w *worker) fillWindow(ctx context.Context, now time.Time) (hasFailures bool, _ error) {
	w.meter.SetLimit(maxReadTime)
	for eventCount := range maxEventsPerRead {
		e, err := w.follower.Peek(ctx)
		if e == nil || w.follower.Version() > w.settings.feedVersion {
			return hasFailures, err
		}
		result, err := w.settings.matcher.Evaluate(w.matchCtx, e)
		if err != nil || !w.admit(e, result, now) {
			return hasFailures, err
		}
		w.hasReadInlineEvent = w.hasReadInlineEvent || len(e.Data) <= event.MaxInlineBytes
		if w.follower.Advance(); w.scheduler.PendingCount() > 0 {
			w.follower.Retain()
		}
		if result.Failure != "" {
			hasFailures, err = true, w.meter.Charge(w.matchCtx, failureCost)
		} else if !result.IsMatch {
			err = feed.ChargeSkip(w.matchCtx, w.meter, e, eventCount+1-w.scheduler.PendingCount())
		}
		if err != nil || w.scheduler.IsWindowFull() || w.meter.IsExhausted() {
			return hasFailures, err
		}
	}
	return hasFailures, nil
}

func (w *worker) admit(e *event.Event, result expression.Result, now time.Time) bool {
	if result.Failure != "" {
		return w.scheduler.AdmitFailure(e, result.Failure, now)
	}
	return w.scheduler.Admit(e, result.IsMatch, now)
}

// startConsumer gives the webhook its JetStream consumer, until ctx ends. A feed of only large
// events needs none, since NATS does not carry them.
func (w *worker) startConsumer(ctx context.Context) {
	if w.canConsume && w.hasReadInlineEvent && w.consumer.Load() == nil {
		name := fmt.Sprintf("%s-%d", w.lease.WebhookID, w.lease.Epoch)
		w.consumer.Store(w.config.Bus.Consume(ctx, name, w.lease.OrganizationKey, w.follower.Offer, w.follower.InvalidateHead))
	}
}

// hasLiveConsumer reports whether new events can be expected to arrive from NATS.
func (w *worker) hasLiveConsumer() bool {
	consumer := w.consumer.Load()
	return consumer != nil && consumer.IsLive()
}
