package scheduler

import (
	"time"

	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

// maxWindowFailures keeps a window's sequence numbers within webhook.MaxUncommittedSequences.
const maxWindowFailures = 100

// AdmitFailure is Admit for an event on which the webhook's condition failed. The event is logged
// as skipped when the cursor passes it. Like every skipped event it uses a sequence number, so
// the receiver sees a gap, which a redelivery fills.
func (s *Scheduler) AdmitFailure(e *event.Event, failure string, now time.Time) bool {
	if len(s.window.failures) == maxWindowFailures || !s.skipSentSequences(e) {
		return false
	}
	d := s.assignSequence(e, now)
	d.Status, d.Note = webhook.Skipped, describeConditionFailure(failure)
	s.window.failures = append(s.window.failures, d)
	return s.Admit(e, false, now)
}

func describeConditionFailure(failure string) string { return "The condition failed: " + failure + "." }
