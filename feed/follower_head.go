package feed

import (
	"errors"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed/bus"
)

// ErrHeadConflict reports that the feed may have been rolled back, so a Follower's cursor and its
// buffered events may no longer be part of it. The Follower yields nothing until its owner has
// validated the cursor against the database and called SetHead.
var ErrHeadConflict = errors.New("the feed may have been rolled back")

// A knownHead is the latest head that a Follower has seen. Heads are comparable only within one
// incarnation of the database, because a failover can reuse positions and versions.
type knownHead struct {
	db.Head
	atLastPoll  db.Head
	hasConflict bool
}

// merge raises h to the head of batch, or records a conflict. It reports whether h changed.
func (h *knownHead) merge(batch bus.EventBatch) (isChanged bool) {
	if h.hasConflict {
		return false
	}
	if h.Incarnation == 0 {
		h.Incarnation = batch.Head.Incarnation
	}
	if h.hasConflict = h.conflictsWith(batch); h.hasConflict {
		return true
	}
	isChanged = batch.Head.Position > h.Position || batch.Head.Version > h.Version
	if batch.Head.Position > h.Position {
		h.Position, h.RecordedAt = batch.Head.Position, batch.Head.RecordedAt
	}
	h.Version = max(h.Version, batch.Head.Version)
	return isChanged
}

// conflictsWith reports whether batch is from another incarnation, or starts at a known position
// that was recorded again after the head.
func (h *knownHead) conflictsWith(batch bus.EventBatch) bool {
	position, recordedAt := batch.Head.Position, batch.Head.RecordedAt
	if len(batch.Events) > 0 {
		position, recordedAt = batch.Events[0].Position, batch.Events[0].RecordedAt
	}
	return batch.Head.Incarnation != h.Incarnation || 0 < position && position <= h.Position && recordedAt.After(h.RecordedAt)
}

// CheckHead is UpdateHead for a periodic poll. The query for head must have started after the
// previous call, so a head below the one that was known then is a conflict.
func (f *Follower) CheckHead(head db.Head) {
	f.UpdateHead(head)
	f.mu.Lock()
	isBehind := head.Position < f.head.atLastPoll.Position || head.Version < f.head.atLastPoll.Version
	f.head.atLastPoll = f.head.Head
	f.mu.Unlock()
	if isBehind {
		f.MarkConflict()
	}
}

// MarkConflict makes Peek return ErrHeadConflict until SetHead is called.
func (f *Follower) MarkConflict() {
	f.mu.Lock()
	f.head.hasConflict = true
	f.mu.Unlock()
	f.Notify()
}

// HasConflict reports whether Peek would return ErrHeadConflict.
func (f *Follower) HasConflict() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.head.hasConflict
}

// SetHead is UpdateHead for a head under which the cursor is known to be valid. It resolves a
// conflict by discarding the previous head and all buffered events.
func (f *Follower) SetHead(head db.Head) {
	if f.UpdateHead(head); !f.HasConflict() {
		return
	}
	f.discardReady()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.discardBuffer()
	f.head, f.headStale = knownHead{Head: head}, true // Batches were dropped during the conflict.
}
