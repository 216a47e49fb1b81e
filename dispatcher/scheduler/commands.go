package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

// The methods here change which event is next, so they need an empty window:
// call them after Load, or in place of Admit.

// SetFilterHash takes the hash of the filters that apply from now on.
func (s *Scheduler) SetFilterHash(hash int64) {
	if hash != s.state.FilterHash {
		s.state.FilterHash = hash
		s.skipUnconfirmedSequences()
	}
}

// RestoreRetrying takes the webhook's RETRYING deliveries, in order. It skips
// those whose event has expired or no longer satisfies isMatch.
func (s *Scheduler) RestoreRetrying(deliveries []*webhook.OpenDelivery, isMatch func(*event.Event) bool, now time.Time) {
	s.retrying = deliveries
	if s.State() == Suspended { // No event matches, but the webhook must lose none.
		return
	}
	for _, d := range s.retrying {
		if d.Event == nil { // With its original date, retention would delete the record of the loss too.
			d.CreatedAt = s.nextLogTime(now)
		}
	}
	s.skipRetrying("The event expired before it could be delivered.", func(d *webhook.OpenDelivery) bool { return d.Event == nil })
	s.skipRetrying("The webhook's filters or access changed, and no longer cover this event.",
		func(d *webhook.OpenDelivery) bool { return !isMatch(d.Event) })
}

// Apply applies a command. For a Drop, lostSince is when the first event that
// the webhook would have received was recorded, or the zero time if there is none.
func (s *Scheduler) Apply(command webhook.Command, lostSince, now time.Time) {
	isTarget := func(d *webhook.OpenDelivery) bool { return d.ID == command.Delivery }
	switch command.Action {
	case webhook.Resume:
		s.state.RetryState = webhook.RetryState{}
	case webhook.RetryNow:
		s.state.RetryState = s.state.DueNow()
	case webhook.ManualRetry:
		if slices.ContainsFunc(s.retrying, isTarget) {
			s.state.RetryState, s.state.ForceAttempt = s.state.DueNow(), true
		}
	case webhook.Skip:
		s.skipRetrying("Skipped manually.", isTarget)
	case webhook.Drop:
		s.skipRetrying(webhook.DropNote, func(d *webhook.OpenDelivery) bool { return d.ID.Position <= command.Position })
		if command.Position > s.state.Cursor {
			s.moveCursor(command.Position, command.At)
		}
		if !lostSince.IsZero() {
			s.recordLoss("were dropped when the webhook was resumed from now", lostSince, now)
		}
	case webhook.Replay:
		if command.Position < s.state.Cursor {
			s.skipRetrying("A replay sends this event again, in feed order.", func(d *webhook.OpenDelivery) bool { return d.ID.Position > command.Position })
			s.moveCursor(command.Position, command.At)
		}
	}
	s.changes.CommandsApplied++
}

// SkipExpired moves the cursor to the last position that has expired, and records the loss.
func (s *Scheduler) SkipExpired(position int64, recordedAt, now time.Time) {
	lostSince := s.state.CursorAt
	s.moveCursor(position, recordedAt)
	s.recordLoss("expired before they could be delivered", lostSince, now)
}

// CursorAt returns when the event at the cursor was recorded.
func (s *Scheduler) CursorAt() time.Time { return s.state.CursorAt }

// skipRetrying skips the retrying deliveries that satisfy isSkipped. The next delivery is then due at once.
func (s *Scheduler) skipRetrying(note string, isSkipped func(*webhook.OpenDelivery) bool) {
	s.retrying = slices.DeleteFunc(s.retrying, func(d *webhook.OpenDelivery) bool {
		if !isSkipped(d) {
			return false
		}
		s.skip(d, note)
		s.state.RetryState = s.state.ForNextDelivery()
		return true
	})
	s.state.ForceAttempt = s.state.ForceAttempt && len(s.retrying) > 0
}

func (s *Scheduler) skip(d *webhook.OpenDelivery, note string) {
	if d.ConditionFailure != "" {
		note = describeConditionFailure(d.ConditionFailure)
	}
	d.Status, d.Note = webhook.Skipped, note
	s.record(d)
}

func (s *Scheduler) moveCursor(position int64, recordedAt time.Time) {
	s.state.Cursor, s.state.CursorAt = position, recordedAt
	s.skipUnconfirmedSequences()
}

// skipUnconfirmedSequences accompanies any change to which event is next. A
// sequence number that may have been sent can be reused only for the same event.
func (s *Scheduler) skipUnconfirmedSequences() {
	s.state.Sequence = max(s.state.Sequence, s.snapshot.MaxUnconfirmedSequence, s.lastSent.Sequence)
	s.resetWindow()
}

// recordLoss logs the events from lostSince up to the cursor as skipped. It
// uses one sequence number, so that the receiver sees a gap.
func (s *Scheduler) recordLoss(cause string, lostSince, now time.Time) {
	const layout = "2006-01-02T15:04:05.000Z"
	s.state.Sequence++
	s.resetWindow()
	s.changes.Deliveries = append(s.changes.Deliveries, webhook.Delivery{
		ID: webhook.DeriveLossID(s.snapshot.Webhook.ID, s.state.Sequence), Kind: webhook.KindEvent, Status: webhook.Skipped,
		Sequence: s.state.Sequence, CreatedAt: s.nextLogTime(now),
		Note: fmt.Sprintf("The events recorded from %s to %s %s.", lostSince.UTC().Format(layout), s.state.CursorAt.UTC().Format(layout), cause),
	})
}
