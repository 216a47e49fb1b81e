// Package worker runs one webhook's scheduler against the feed, the executor
// and the committer. It does the I/O, and leaves the decisions to the scheduler.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/dispatcher/committer"
	"github.com/hookline/hookline/dispatcher/executor"
	"github.com/hookline/hookline/dispatcher/scheduler"
	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/cpu"
	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/telemetry"
	"github.com/hookline/hookline/internal/wait"
	"github.com/hookline/hookline/internal/webhook"
)

// errorBackoff is the mean delay after an internal error.
const errorBackoff = time.Second

// errReleased ends a worker that has released its webhook.
var errReleased = errors.New("the webhook is released")

// A Store loads a leased webhook and its open deliveries.
type Store interface {
	Policy() *db.StoredPolicy
	GetClockOffset(now time.Time) time.Duration
	GetLeasedWebhook(ctx context.Context, lease db.Lease) (*db.LeasedWebhook, error)
	ListRetryingDeliveries(ctx context.Context, id webhook.ID) ([]*webhook.Delivery, error)
	GetNextManualDelivery(ctx context.Context, id webhook.ID) (*webhook.Delivery, error)
	MeasureRetryingDeliveries(ctx context.Context, id webhook.ID) (count, size int, err error)
	GetEventEntry(ctx context.Context, id event.ID, maxBytes int) (*db.EventEntry, error)
	GetRecordedAt(ctx context.Context, organizationKey, position int64) (time.Time, error)
	ListEventsByID(ctx context.Context, ids []event.ID) ([]*event.Event, error)
}

// A Bus provides a busy webhook's JetStream consumer.
type Bus interface {
	Consume(ctx context.Context, name string, organizationKey int64, handle func(bus.EventBatch), onReady func()) *bus.Consumer
}

// Config holds what the workers of one Pool share.
type Config struct {
	Store     Store
	Memory    *Memory
	Bus       Bus
	Executor  *executor.Executor
	Committer *committer.Committer
	Throttle  *cpu.Throttle
	LastSent  *LastSentCache
	Keys      *keyring.Keyring
	Metrics   *telemetry.Metrics
	Log       *slog.Logger

	// IdleTimeout is the longest that a worker waits. For a longer wait, it releases its webhook.
	IdleTimeout time.Duration
}

// A worker is the one goroutine that sends for a webhook, and the only writer
// of its state. Between actions, all of its changes have been submitted.
type worker struct {
	config             *Config
	lease              db.Lease
	follower           *feed.Follower
	checkpoints        *committer.Queue
	scheduler          *scheduler.Scheduler
	timer              *time.Timer
	settings           settings
	hasReadEvents      bool
	hasReadInlineEvent bool
	meter              *cpu.Meter
	matchCtx           context.Context // for meter; it also ends at shutdown, which must not wait for a throttled condition
	canConsume         bool            // may have a JetStream consumer

	retryingMemory, manualMemory heldMemory

	// The Pool's goroutines use these too.
	stopMatching context.CancelFunc // ends matchCtx
	consumer     atomic.Pointer[bus.Consumer]
	isStale      atomic.Bool // the webhook must be reloaded
	isDraining   atomic.Bool // the webhook must be released to another dispatcher
	isSuperseded atomic.Bool // the webhook has been claimed again
	done         chan struct{}
}

func newWorker(ctx context.Context, config *Config, lease db.Lease) *worker {
	w := &worker{
		config: config, lease: lease,
		follower:    config.Memory.source.NewFollower(lease.OrganizationKey, 0),
		checkpoints: config.Committer.NewQueue(lease),
		done:        make(chan struct{}),
		scheduler:   scheduler.New(config.IdleTimeout),
		meter:       config.Throttle.NewMeter(lease.OrganizationKey),
		timer:       time.NewTimer(config.IdleTimeout),
	}
	w.matchCtx, w.stopMatching = context.WithCancel(ctx)
	w.checkpoints.OnIgnored = w.requestReload
	w.isStale.Store(true)
	return w
}

// requestReload is safe for concurrent use.
func (w *worker) requestReload() {
	w.isStale.Store(true)
	w.follower.Notify()
}

// run returns when the webhook is released or the lease is lost. An internal
// error changes no state, and the action is retried.
func (w *worker) run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lastSent, _ := w.config.LastSent.Get(w.lease.WebhookID)
	w.scheduler.SetLastSent(lastSent)
	defer func() { w.config.LastSent.Add(w.lease.WebhookID, w.scheduler.LastSent()) }()
	defer w.stopMatching()
	defer w.checkpoints.Flush(ctx) // It fails only with the lease. A successor under this lease must load every change.
	defer w.follower.Close()
	defer w.unload()
	for {
		w.releaseFinished()
		switch err := w.runNextAction(ctx); {
		case errors.Is(err, errReleased), errors.Is(err, db.ErrLeaseLost), ctx.Err() != nil:
			return
		case errors.Is(err, errInterrupted), errors.Is(err, feed.ErrHeadConflict):
		case errors.Is(err, context.Canceled) && w.matchCtx.Err() != nil:
			if w.isStale.Load() { // An incomplete reload must not be committed. The end of the lease releases the webhook.
				return
			}
		case errors.Is(err, executor.ErrRequestLimit):
			wait.Sleep(ctx, rand.N(errorBackoff/2))
		case err != nil:
			w.config.Log.Warn("cannot deliver; retrying", "fault", "hookline", "webhook", w.lease.WebhookID.String(), "error", err)
			wait.Sleep(ctx, errorBackoff/2+rand.N(errorBackoff))
		}
	}
}

func (w *worker) runNextAction(ctx context.Context) error {
	now := time.Now()
	w.scheduler.SetClockOffset(w.config.Store.GetClockOffset(now))
	switch {
	case w.isSuperseded.Load():
		return db.ErrLeaseLost
	case w.needsReload():
		return w.reload(ctx)
	case w.isDraining.Load():
		return w.release(ctx, now)
	case w.settings.err != nil:
		w.config.Log.Error("cannot use a webhook's settings", "fault", "hookline", "webhook", w.lease.WebhookID.String(), "error", w.settings.err)
		return w.release(ctx, now.Add(w.config.IdleTimeout))
	default:
		return w.perform(ctx, w.scheduler.Next(now), now)
	}
}

func (w *worker) perform(ctx context.Context, action scheduler.Action, now time.Time) error {
	switch action.Kind {
	case scheduler.Send:
		return w.send(ctx, action.Deliveries, now)
	case scheduler.ReadFeed:
		return w.readFeed(ctx, now)
	case scheduler.LoadManual:
		return w.loadManualDelivery(ctx)
	case scheduler.Release:
		return w.release(ctx, action.At)
	case scheduler.Wait:
		return w.waitUntilDue(ctx, action.At, now)
	}
	return nil
}

func (w *worker) waitForNotification(ctx context.Context, timeout time.Duration) {
	w.timer.Reset(timeout)
	select {
	case <-w.follower.Notified():
	case <-w.timer.C:
	case <-ctx.Done():
	}
}

func (w *worker) send(ctx context.Context, deliveries []*webhook.OpenDelivery, now time.Time) error {
	if w.scheduler.TakeUncommittedSkip() {
		return w.commit(ctx, w.takeCheckpoint())
	}
	request := executor.Request{Target: w.settings.target, Deliveries: deliveries, IsFailing: w.scheduler.IsFailing()}
	request.ClockOffset = w.config.Store.GetClockOffset(now)
	if size := request.EstimateBodySize(); size > event.MaxInlineBytes {
		reservation, err := w.acquire(ctx, w.config.Memory.getUploadBudget(request.IsFailing), min(size, egress.MaxUploadBufferBytes))
		if err != nil {
			return err
		}
		request.OnBufferFreed, now = sync.OnceFunc(reservation.Release), time.Now()
		defer request.OnBufferFreed()
	}
	if w.checkpoints.ExceedsCommitLag(now, w.scheduler.LastSequence()) {
		return w.checkpoints.WaitForCommit(ctx)
	}
	result, err := w.config.Executor.Execute(ctx, request)
	if last := deliveries[len(deliveries)-1]; last.Kind == webhook.KindEvent && (err == nil || ctx.Err() != nil) {
		w.scheduler.MarkSent(last.Sequence, last.Event)
	}
	if err != nil {
		return err
	}
	switch w.scheduler.Complete(deliveries, result, 2*rand.Float64()-1) {
	case scheduler.CommitLater:
		w.checkpoints.Submit(w.takeCheckpoint())
		return nil
	case scheduler.CommitAndReload:
		w.isStale.Store(true)
	}
	return w.commit(ctx, w.takeCheckpoint())
}

// release releases the webhook until dueAt or, if that is zero, until its feed has a new event.
func (w *worker) release(ctx context.Context, dueAt time.Time) error {
	checkpoint := w.takeCheckpoint()
	checkpoint.ShouldRelease, checkpoint.DueAt = true, dueAt
	if err := w.commit(ctx, checkpoint); err != nil {
		return err
	}
	return errReleased
}

func (w *worker) takeCheckpoint() db.Checkpoint {
	changes := w.scheduler.TakeChanges()
	return db.Checkpoint{
		State: changes.State, Deliveries: changes.Deliveries, ClosedStatsBuckets: changes.ClosedStatsBuckets,
		CommandsApplied: changes.CommandsApplied, StopReason: changes.StopReason, NotifySubscribers: changes.NotifySubscribers,
	}
}

// commit returns once checkpoint and all earlier ones are in the database.
func (w *worker) commit(ctx context.Context, checkpoint db.Checkpoint) error {
	w.checkpoints.Submit(checkpoint)
	return w.checkpoints.Flush(ctx)
}
