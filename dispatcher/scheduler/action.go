package scheduler

import (
	"time"

	"github.com/hookline/hookline/internal/webhook"
)

// suspendedDelay is effectively infinite. A change of plan or policy makes the webhook due sooner.
const suspendedDelay = 100 * 365 * 24 * time.Hour

// A State is what a webhook does with its feed. Manual deliveries are sent in every state but Suspended.
type State int

// The states, in order of precedence.
const (
	// Suspended: the organization's plan has no webhooks. Nothing is sent.
	Suspended State = iota
	// Stopped: the webhook is paused or disabled, and keeps its cursor.
	Stopped
	// Retrying: failed deliveries block the feed until they succeed, are dead-lettered or are skipped.
	Retrying
	// Following: new events are sent in feed order.
	Following
)

// State returns the current state.
func (s *Scheduler) State() State {
	hook := s.snapshot.Webhook
	switch {
	case !s.snapshot.Policy.Plan(hook.Plan).Webhooks:
		return Suspended
	case hook.Status != webhook.Active && (!s.state.ForceAttempt || len(s.retrying) == 0):
		return Stopped
	case len(s.retrying) > 0:
		return Retrying
	default:
		return Following
	}
}

// An ActionKind is what the caller must do next.
type ActionKind int

// The kinds of action.
const (
	// Send: make one request with Action.Deliveries, then call Complete.
	Send ActionKind = iota
	// ReadFeed: pass the events after ReadPosition to Admit, or use Idle if there are none.
	ReadFeed
	// LoadManual: pass the next queued test or redelivery to SetManualDelivery.
	LoadManual
	// Wait: call Next again at Action.At, or sooner if the feed or the webhook changes.
	Wait
	// Release: release the lease until Action.At or, if that is zero, until the feed has a new event.
	Release
)

// An Action is the next step for a webhook.
type Action struct {
	Kind       ActionKind
	At         time.Time               // of Wait and Release
	Deliveries []*webhook.OpenDelivery // of Send; the caller must not modify them
}

// Next returns the next action. It changes nothing, so an action that could not
// be performed is returned again.
func (s *Scheduler) Next(now time.Time) Action {
	state := s.State()
	switch {
	case state == Suspended:
		return Action{Kind: Release, At: now.Add(suspendedDelay)}
	case s.hasManualDeliveries && s.manual == nil:
		return Action{Kind: LoadManual}
	case s.isManualNext(now):
		return s.deferUntil(s.manualDueAt(), now, Action{Kind: Send, Deliveries: []*webhook.OpenDelivery{s.manual}})
	case state == Stopped:
		return Action{Kind: Release}
	case state == Retrying:
		return s.deferUntil(s.feedDueAt(), now, Action{Kind: Send, Deliveries: s.nextRetryBatch()})
	case len(s.window.deliveries) > 0:
		return s.deferUntil(s.feedDueAt(), now, Action{Kind: Send, Deliveries: s.window.deliveries})
	default:
		return s.deferUntil(s.feedDueAt(), now, Action{Kind: ReadFeed})
	}
}

// Idle returns the action that follows a ReadFeed that found no event.
func (s *Scheduler) Idle(now time.Time) Action {
	if s.manual != nil {
		s.state.IsFeedTurn, s.feedTurnEndsAt = false, time.Time{}
		return s.Next(now)
	}
	if deadline := s.lastEventAt.Add(s.idleTimeout); now.Before(deadline) {
		return Action{Kind: Wait, At: deadline}
	}
	return Action{Kind: Release}
}

// deferUntil returns action if dueAt has passed, and otherwise a Wait or a Release until dueAt.
func (s *Scheduler) deferUntil(dueAt, now time.Time, action Action) Action {
	switch {
	case dueAt.Sub(now) > s.idleTimeout:
		return Action{Kind: Release, At: dueAt}
	case dueAt.After(now):
		return Action{Kind: Wait, At: dueAt}
	default:
		return action
	}
}

// rateLimitDueAt returns when requestsPerSecond allows the next request of any kind.
func (s *Scheduler) rateLimitDueAt() time.Time {
	if interval := s.snapshot.Webhook.MinRequestInterval(); interval > 0 {
		return s.state.LastRequestAt.Add(interval)
	}
	return time.Time{}
}

func (s *Scheduler) feedDueAt() time.Time {
	return latest(latest(s.rateLimitDueAt(), s.state.DeferredUntil), s.state.RetryAt)
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// nextRetryBatch returns all the retrying deliveries, unless an edit has made
// batches smaller or envelopes larger since they were first sent.
func (s *Scheduler) nextRetryBatch() []*webhook.OpenDelivery {
	var size batchSize
	for i, d := range s.retrying {
		if !size.tryAdd(d.Event, s.snapshot.Webhook) {
			return s.retrying[:i]
		}
	}
	return s.retrying
}
