package scheduler

import (
	"slices"

	"github.com/hookline/hookline/internal/webhook"
)

// Durability specifies when the changes of a result must be committed.
type Durability int

// The durabilities.
const (
	// CommitLater: the next request may start first. A crash repeats a first-attempt success.
	CommitLater Durability = iota
	// CommitNow: commit before the next action.
	CommitNow
	// CommitAndReload: the webhook stops itself, unless a concurrent mutation
	// prevents that. The database decides, so commit and then Load again.
	CommitAndReload
)

// Complete applies the result of the Send action that carried deliveries.
// jitter is a random number from -1 to 1.
func (s *Scheduler) Complete(deliveries []*webhook.OpenDelivery, result *webhook.RequestResult, jitter float64) Durability {
	hook, state := s.snapshot.Webhook, s.State()
	previous := s.state.RetryState
	decision := decideOutcome(attempt{
		kind: deliveries[0].Kind, earlierAttemptCount: len(deliveries[0].Attempts), isWebhookActive: hook.Status == webhook.Active,
		response: result.Response, endedAt: result.EndedAt, jitter: jitter,
	}, previous, s.snapshot.Policy.Delivery)

	s.state.RetryState, s.state.LastRequestAt, s.changes.StopReason = decision.retry, result.StartedAt, decision.stopReason
	if !decision.isExcludedFromStats {
		closed := s.state.Stats.Record(s.toDatabaseTime(result.EndedAt), result.EndedAt.Sub(result.StartedAt), decision.status == webhook.Succeeded)
		s.changes.ClosedStatsBuckets = append(s.changes.ClosedStatsBuckets, closed...)
	}
	for _, d := range deliveries {
		d.AddResult(result)
		d.Status = decision.status
		s.record(d)
	}

	if deliveries[0] == s.manual {
		s.completeManual(result)
		return CommitNow
	}
	s.state.IsFeedTurn = false
	switch isFinished := decision.status != webhook.Retrying; state {
	case Retrying:
		if isFinished {
			s.retrying = slices.Clone(s.retrying[len(deliveries):]) // A subslice would keep the finished events.
		}
	default:
		s.advanceCursor()
		if decision.status == webhook.Succeeded && previous == (webhook.RetryState{}) {
			return CommitLater
		}
		if !isFinished {
			s.retrying = deliveries
		}
	}
	s.state.ForceAttempt, s.changes.NotifySubscribers = false, true
	if decision.stopReason != "" {
		return CommitAndReload
	}
	return CommitNow
}
