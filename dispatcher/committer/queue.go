package committer

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/wait"
	"github.com/hookline/hookline/internal/webhook"
)

// maxCommitLag is how old an uncommitted checkpoint may be when the next request starts.
// It is the bound on resent requests that docs/guarantees.md states.
const maxCommitLag = 100 * time.Millisecond

// A Queue holds one worker's queued and in-flight checkpoints, and its last
// committed sequence number. Its methods are for that worker's goroutine.
type Queue struct {
	// OnIgnored, if set, is called when the database has ignored a checkpoint. It must not block.
	OnIgnored func()

	committer         *Committer
	lease             db.Lease
	committed         wait.Signal
	committedSequence atomic.Int64
	uncommittedSince  atomic.Pointer[time.Time] // nil: everything is committed

	// Guarded by committer.mu.
	inFlight *db.Checkpoint // in a commit, or awaiting a retry
	queued   *db.Checkpoint // everything submitted since, merged
	queuedAt *time.Time

	retryAt time.Time // used only by the committer's goroutine
}

// NewQueue returns the queue for the checkpoints of one lease.
func (c *Committer) NewQueue(lease db.Lease) *Queue {
	return &Queue{committer: c, lease: lease, committed: wait.NewSignal()}
}

// Submit merges a copy of checkpoint into the queue's next commit, and does not wait.
func (q *Queue) Submit(checkpoint db.Checkpoint) {
	c := q.committer
	c.mu.Lock()
	defer c.mu.Unlock()
	if q.queued == nil {
		q.queued, q.queuedAt = &db.Checkpoint{Lease: q.lease, BaseStateVersion: checkpoint.State.StateVersion - 1}, new(time.Now())
		if q.inFlight == nil { // Otherwise completeGroup makes it ready.
			q.uncommittedSince.Store(q.queuedAt)
			c.ready = append(c.ready, q)
			c.submitted.Notify()
		}
	}
	q.queued.Merge(&checkpoint)
}

// SetCommittedSequence takes the sequence number that was loaded from the database.
func (q *Queue) SetCommittedSequence(sequence int64) { q.committedSequence.Store(sequence) }

// ExceedsCommitLag reports whether a request with sequence numbers up to
// lastSequence must wait for a commit. That bounds what a crash can repeat.
func (q *Queue) ExceedsCommitLag(now time.Time, lastSequence int64) bool {
	since := q.uncommittedSince.Load()
	return since != nil && (now.Sub(*since) > maxCommitLag || lastSequence > q.committedSequence.Load()+webhook.MaxUncommittedSequences)
}

// WaitForCommit requests an immediate commit, and returns when one may have included this queue.
func (q *Queue) WaitForCommit(ctx context.Context) error {
	q.committer.flushRequested.Notify()
	select {
	case <-q.committed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Flush returns once everything submitted is committed or ignored. It fails only if ctx ends.
func (q *Queue) Flush(ctx context.Context) error {
	for q.uncommittedSince.Load() != nil {
		if err := q.WaitForCommit(ctx); err != nil {
			return err
		}
	}
	return nil
}
