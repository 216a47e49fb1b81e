package scheduler

import (
	"time"

	"github.com/hookline/hookline/internal/event"
)

// LastSent identifies the highest sequence number that was sent to the
// receiver. It is kept only in memory, where a failover cannot roll it back.
type LastSent struct {
	Sequence   int64
	Position   int64
	RecordedAt time.Time
	FilterHash int64 // under which Sequence was assigned
}

// LastSent returns the value to pass to SetLastSent of the webhook's next Scheduler.
func (s *Scheduler) LastSent() LastSent { return s.lastSent }

// SetLastSent takes the LastSent of the webhook's previous Scheduler.
func (s *Scheduler) SetLastSent(lastSent LastSent) { s.lastSent = lastSent }

// MarkSent records that a request with sequence numbers up to e's may have reached the receiver.
func (s *Scheduler) MarkSent(sequence int64, e *event.Event) {
	if sequence > s.lastSent.Sequence {
		s.lastSent = LastSent{Sequence: sequence, Position: e.Position, RecordedAt: e.RecordedAt, FilterHash: s.state.FilterHash}
	}
}

// skipSentSequences precedes the assignment of a sequence number to e. After a
// rollback, an event that was sent before gets its number again, and any other
// gets an unused one. It returns false if the window must be sent first.
func (s *Scheduler) skipSentSequences(e *event.Event) bool {
	sent := s.lastSent
	wasSent := e.Position <= sent.Position && !e.RecordedAt.After(sent.RecordedAt) && s.state.FilterHash == sent.FilterHash
	if wasSent || s.window.lastSequence >= sent.Sequence {
		return true
	}
	if len(s.window.deliveries) > 0 {
		return false
	}
	s.state.Sequence, s.hasUncommittedSkip = sent.Sequence, true
	s.skipUnconfirmedSequences()
	return true
}

// TakeUncommittedSkip reports, once, that sequence numbers were skipped after a
// rollback. The caller must then commit before it sends: a successor lacks
// LastSent, and would otherwise number the same events differently.
func (s *Scheduler) TakeUncommittedSkip() bool {
	hasSkip := s.hasUncommittedSkip
	s.hasUncommittedSkip = false
	return hasSkip
}
