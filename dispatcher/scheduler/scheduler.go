// Package scheduler is the state machine of one webhook: it decides which
// deliveries start next, and what follows each result.
//
// It does no I/O, reads no clock and draws no random number. Its caller gets
// the [Scheduler.Next] action, performs it, reports the result, and commits
// [Scheduler.TakeChanges].
//
// There are two positions in the feed. The read position runs ahead, and puts
// matching events in a window with their sequence numbers. The cursor is the
// stored watermark: each matching event at or below it is finished or has a
// RETRYING row. The window is never stored; after a reload or a takeover, the
// same events get the same sequence numbers and delivery IDs again.
package scheduler

import (
	"time"

	"github.com/hookline/hookline/internal/policy"
	"github.com/hookline/hookline/internal/webhook"
)

// A Snapshot is a webhook as the database has it, with the policy that applies.
type Snapshot struct {
	Webhook *webhook.Webhook
	Policy  *policy.Policy
	// MaxUnconfirmedSequence is the highest sequence number that a crashed
	// dispatcher may have sent without committing it.
	MaxUnconfirmedSequence int64
	HasManualDeliveries    bool
}

// Changes is what a Scheduler has done since the last call of TakeChanges.
type Changes struct {
	State              webhook.State
	Deliveries         []webhook.Delivery
	ClosedStatsBuckets []webhook.StatsBucket
	CommandsApplied    int
	StopReason         webhook.Reason // empty unless the webhook stops itself
	NotifySubscribers  bool           // the webhook's failure state changed
}

// A Scheduler is not safe for concurrent use. Call Load before any other method.
type Scheduler struct {
	idleTimeout time.Duration
	clockOffset time.Duration

	snapshot Snapshot
	state    webhook.State // to be committed
	changes  Changes

	lastSent           LastSent
	hasUncommittedSkip bool

	window              window
	retrying            []*webhook.OpenDelivery // in feed order
	manual              *webhook.OpenDelivery   // the next test or redelivery, once loaded
	hasManualDeliveries bool                    // the database may hold one

	feedTurnEndsAt time.Time // until when redeliveries yield to the feed
	lastEventAt    time.Time // when an event was last read from the feed
	lastLoggedAt   time.Time // CreatedAt of the newest log entry
}

// New returns a Scheduler that releases its webhook rather than wait for longer than idleTimeout.
func New(idleTimeout time.Duration) *Scheduler { return &Scheduler{idleTimeout: idleTimeout} }

// Load replaces the state with snapshot's, and discards the window and any changes not yet taken.
func (s *Scheduler) Load(snapshot Snapshot) {
	*s = Scheduler{
		idleTimeout: s.idleTimeout, feedTurnEndsAt: s.feedTurnEndsAt, lastEventAt: s.lastEventAt, lastLoggedAt: s.lastLoggedAt,
		clockOffset: s.clockOffset, lastSent: s.lastSent, snapshot: snapshot, state: snapshot.Webhook.State, hasManualDeliveries: snapshot.HasManualDeliveries,
	}
	s.resetWindow()
}

// HasChangedSinceLoad reports whether there is anything to commit after Load.
func (s *Scheduler) HasChangedSinceLoad() bool {
	return s.state != s.snapshot.Webhook.State || s.changes.CommandsApplied > 0 || len(s.changes.Deliveries) > 0
}

// TakeChanges returns the next checkpoint. Its Deliveries are valid until the next call on s.
func (s *Scheduler) TakeChanges() Changes {
	s.state.StateVersion++
	changes := s.changes
	changes.State = s.state
	s.changes = Changes{Deliveries: changes.Deliveries[:0]}
	return changes
}

// StateVersion returns the state version that was last loaded or taken.
func (s *Scheduler) StateVersion() int64 { return s.state.StateVersion }

// IsFailing reports whether the receiver failed its last attempt.
func (s *Scheduler) IsFailing() bool { return s.state.ConsecutiveFailures > 0 }

// record adds d, as it is now, to the next checkpoint.
func (s *Scheduler) record(d *webhook.OpenDelivery) {
	s.changes.Deliveries = append(s.changes.Deliveries, d.Delivery)
	d.IsStored = true
}

// SetClockOffset takes how far the database's clock is ahead of the times that s
// is given. It applies to the log and to stats; deadlines stay on the caller's clock.
func (s *Scheduler) SetClockOffset(offset time.Duration) { s.clockOffset = offset }

// toDatabaseTime also strips the monotonic reading, which would not reflect a clock step.
func (s *Scheduler) toDatabaseTime(t time.Time) time.Time { return t.Add(s.clockOffset).Round(0) }

// nextLogTime returns a CreatedAt for a new log entry. It is later than the previous
// entry's at the database's resolution, unless the clock has stepped back by a second or more.
func (s *Scheduler) nextLogTime(now time.Time) time.Time {
	now = s.toDatabaseTime(now)
	if earliest := s.lastLoggedAt.Add(time.Microsecond); now.Before(earliest) && earliest.Sub(now) < time.Second {
		now = earliest
	}
	s.lastLoggedAt = now
	return now
}
