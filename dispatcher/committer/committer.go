// Package committer commits the checkpoints of all workers in groups, so that
// one transaction serves many deliveries.
package committer

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/wait"
	"github.com/hookline/hookline/internal/webhook"
)

const (
	// flushInterval is the time from one commit to the next, unless a worker is
	// waiting. A longer one writes each busy webhook's row less often.
	flushInterval = 80 * time.Millisecond
	// retryDelay is how long a checkpoint waits after its commit failed.
	retryDelay = 500 * time.Millisecond
	// maxGroupRows keeps one commit well within the statement timeout.
	maxGroupRows = 10_000
)

// A Store commits checkpoints, apart from those of the locked webhooks that it
// returns. Committing a checkpoint twice must have no further effect.
type Store interface {
	CommitCheckpoints(ctx context.Context, group []*db.Checkpoint) (locked []webhook.ID, err error)
}

// A Committer commits what its Queues submit. It is safe for concurrent use.
type Committer struct {
	store    Store
	onCommit func([]*db.Checkpoint)
	log      *slog.Logger

	submitted      wait.Signal
	flushRequested wait.Signal

	mu    sync.Mutex
	ready []*Queue // those with a checkpoint to commit, oldest first
}

// New returns a Committer that calls onCommit with each committed group.
func New(store Store, onCommit func([]*db.Checkpoint), log *slog.Logger) *Committer {
	return &Committer{store: store, onCommit: onCommit, log: log, submitted: wait.NewSignal(), flushRequested: wait.NewSignal()}
}

// Run commits until ctx ends.
func (c *Committer) Run(ctx context.Context) {
	for ctx.Err() == nil {
		startedAt := time.Now()
		if group := c.takeGroup(startedAt); len(group) == 0 {
			c.submitted.Wait(ctx, retryDelay)
		} else {
			c.commitGroup(ctx, group)
			c.flushRequested.Wait(ctx, flushInterval-time.Since(startedAt))
		}
	}
}

// takeGroup returns the queues for the next commit, each with a checkpoint in flight.
func (c *Committer) takeGroup(now time.Time) (group []*Queue) {
	c.mu.Lock()
	defer c.mu.Unlock()
	rowCount := 0
	c.ready = slices.DeleteFunc(c.ready, func(q *Queue) bool {
		if rowCount >= maxGroupRows || now.Before(q.retryAt) {
			return false
		}
		if q.inFlight == nil {
			q.inFlight, q.queued, q.queuedAt = q.queued, nil, nil
		}
		group, rowCount = append(group, q), rowCount+1+len(q.inFlight.Deliveries)
		return true
	})
	return group
}

// commitGroup retries a failed checkpoint in a later group, unchanged, since it
// may have been committed after all. Meanwhile its worker exceeds the commit
// lag, and stops sending.
func (c *Committer) commitGroup(ctx context.Context, group []*Queue) {
	checkpoints := make([]*db.Checkpoint, len(group))
	for i, q := range group {
		checkpoints[i] = q.inFlight
	}
	locked, err := c.store.CommitCheckpoints(ctx, checkpoints)
	switch {
	case err == nil:
		isLocked := func(checkpoint *db.Checkpoint) bool { return slices.Contains(locked, checkpoint.WebhookID) }
		c.completeGroup(group, isLocked)
		c.onCommit(slices.DeleteFunc(checkpoints, isLocked))
	case !apierror.Is(err, apierror.Unavailable) && len(group) > 1: // Bisect to isolate the checkpoint that the database rejects.
		c.commitGroup(ctx, group[:len(group)/2])
		c.commitGroup(ctx, group[len(group)/2:])
	default:
		c.log.Warn("cannot commit checkpoints; deliveries are blocked", "fault", "hookline", "webhooks", len(group), "error", err)
		for _, q := range group {
			q.retryAt = time.Now().Add(retryDelay)
		}
		c.completeGroup(group, func(*db.Checkpoint) bool { return true })
	}
}

func (c *Committer) completeGroup(group []*Queue, needsRetry func(*db.Checkpoint) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, q := range group {
		if !needsRetry(q.inFlight) {
			if q.inFlight.IsIgnored && q.OnIgnored != nil {
				q.OnIgnored()
			}
			q.committedSequence.Store(q.inFlight.State.Sequence)
			q.uncommittedSince.Store(q.queuedAt)
			q.inFlight = nil
			q.committed.Notify()
		}
		if q.inFlight != nil || q.queued != nil {
			c.ready = append(c.ready, q)
		}
	}
}
