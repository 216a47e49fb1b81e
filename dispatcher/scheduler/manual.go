package scheduler

import (
	"time"

	"github.com/hookline/hookline/internal/webhook"
)

// SetManualDelivery takes the next queued test or redelivery, or nil if there
// is none. isMatch is whether the webhook's access and filters cover its event.
// A redelivery that cannot be sent is skipped.
func (s *Scheduler) SetManualDelivery(d *webhook.OpenDelivery, isMatch bool) (isSkipped bool) {
	switch {
	case d == nil:
		s.hasManualDeliveries = false
	case d.Event == nil:
		s.skip(d, "The event expired before it could be redelivered.")
		return true
	case d.Kind == webhook.KindRedelivery && !isMatch:
		s.skip(d, "The webhook's filters or access no longer cover this event.")
		return true
	default:
		s.manual = d
	}
	return false
}

// isManualNext reports whether the loaded manual delivery precedes the feed's
// next request. A test always does, since a caller is waiting for its result. A
// redelivery yields while it is the feed's turn, if the feed can send as early.
func (s *Scheduler) isManualNext(now time.Time) bool {
	if s.manual == nil {
		return false
	}
	isFeedTurn := s.state.IsFeedTurn || now.Before(s.feedTurnEndsAt)
	return s.manual.Kind == webhook.KindTest || !isFeedTurn || s.State() == Stopped || s.feedDueAt().After(latest(s.manualDueAt(), now))
}

// manualDueAt ignores the retry schedule, and for a test also Retry-After.
func (s *Scheduler) manualDueAt() time.Time {
	if s.manual.Kind == webhook.KindTest {
		return s.rateLimitDueAt()
	}
	return latest(s.rateLimitDueAt(), s.state.DeferredUntil)
}

// completeManual gives the feed its turn after a redelivery: at least one
// request, and as much time as the redelivery took.
func (s *Scheduler) completeManual(result *webhook.RequestResult) {
	if s.manual.Kind == webhook.KindRedelivery {
		s.state.IsFeedTurn, s.feedTurnEndsAt = true, result.EndedAt.Add(result.EndedAt.Sub(result.StartedAt))
	}
	s.manual = nil
}
