package scheduler

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

// A simulation plays the worker, the database and the receiver around one Scheduler.
type simulation struct {
	scheduler *Scheduler
	now       time.Time
	feed      []*event.Event
	modulus   int64 // the filter: events whose position is a multiple of it match

	// The database.
	stored      Snapshot
	rows        map[webhook.DeliveryID]webhook.Delivery
	uncommitted []Changes

	// The model.
	eventBySequence map[int64]int64 // positions
	succeeded       map[int64]bool  // by position
	exempt          map[int64]bool  // positions that an edit has excluded at some time
}

func (m *simulation) isMatch(e *event.Event) bool { return e.Position%m.modulus == 0 }

func (m *simulation) submit() {
	changes := m.scheduler.TakeChanges()
	changes.Deliveries = slices.Clone(changes.Deliveries)
	m.uncommitted = append(m.uncommitted, changes)
}

func (m *simulation) commit() {
	for _, changes := range m.uncommitted {
		m.stored.Webhook.State = changes.State
		for _, d := range changes.Deliveries {
			m.rows[d.ID] = d
		}
	}
	m.uncommitted = nil
}

func (m *simulation) listRetrying() (retrying []*webhook.OpenDelivery) {
	for _, d := range m.rows {
		if d.Status == webhook.Retrying {
			retrying = append(retrying, &webhook.OpenDelivery{Delivery: d, Event: m.feed[d.ID.Position-1]})
		}
	}
	slices.SortFunc(retrying, func(a, b *webhook.OpenDelivery) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return retrying
}

func (m *simulation) reload(commands ...webhook.Command) {
	m.commit()
	snapshot := m.stored
	snapshot.Webhook = new(*m.stored.Webhook)
	m.scheduler.Load(snapshot)
	m.scheduler.SetFilterHash(m.modulus)
	m.scheduler.RestoreRetrying(m.listRetrying(), m.isMatch, m.now)
	for _, command := range commands {
		m.scheduler.Apply(command, time.Time{}, m.now)
	}
	m.submit()
	m.commit()
}

// crash loses the uncommitted changes, and bounds what may have been sent as the database does.
func (m *simulation) crash() {
	m.uncommitted, m.scheduler = nil, New(idleTimeout)
	hook := m.stored.Webhook
	m.stored.MaxUnconfirmedSequence = max(m.stored.MaxUnconfirmedSequence, hook.Sequence+int64(len(m.feed))-hook.Cursor)
}

// isFinished reports whether no later event needs to wait for the one at position.
func (m *simulation) isFinished(position int64) bool {
	for _, d := range m.rows {
		if d.ID.Position == position && (d.Status == webhook.Skipped || d.Status == webhook.DeadLettered) {
			return true
		}
	}
	return m.succeeded[position] || m.exempt[position]
}

// receive checks a request against the model.
func (m *simulation) receive(t *rapid.T, deliveries []*webhook.OpenDelivery, isSuccess bool) {
	if len(deliveries) > m.stored.Webhook.BatchSize {
		t.Fatalf("a request has %d events, the batch size is %d", len(deliveries), m.stored.Webhook.BatchSize)
	}
	previous := int64(0)
	for _, d := range deliveries {
		position := d.Event.Position
		if other, isUsed := m.eventBySequence[d.Sequence]; isUsed && other != position {
			t.Fatalf("sequence %d was sent for positions %d and %d", d.Sequence, other, position)
		}
		if position <= previous || !m.isMatch(d.Event) {
			t.Fatalf("position %d was sent after %d under modulus %d", position, previous, m.modulus)
		}
		for earlier := previous + 1; earlier < position; earlier++ {
			if !m.isFinished(earlier) {
				t.Fatalf("position %d was sent before position %d finished", position, earlier)
			}
		}
		m.eventBySequence[d.Sequence], previous = position, position
		m.succeeded[position] = m.succeeded[position] || isSuccess
	}
}

// runNextAction reports whether the scheduler has more to do.
func (m *simulation) runNextAction(t *rapid.T, response egress.Result) bool {
	s := m.scheduler
	switch action := s.Next(m.now); action.Kind {
	case ReadFeed:
		start := s.ReadPosition()
		for _, e := range m.feed[start:] {
			if s.IsWindowFull() || !s.Admit(e, m.isMatch(e), m.now) {
				break
			}
		}
		m.submit()
		return s.ReadPosition() > start
	case Send:
		m.receive(t, action.Deliveries, response.Failure == "")
		durability := s.Complete(action.Deliveries, newResult(response, m.now), 0)
		if m.submit(); durability != CommitLater {
			m.commit()
		}
	default:
		m.now = action.At
	}
	return true
}

func (m *simulation) exemptExcludedEvents() {
	for _, e := range m.feed {
		m.exempt[e.Position] = m.exempt[e.Position] || !m.isMatch(e)
	}
}

func TestSchedulerKeepsOrderAndLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &simulation{
			scheduler: New(idleTimeout), now: now, modulus: 1, stored: newSnapshot(), rows: map[webhook.DeliveryID]webhook.Delivery{},
			eventBySequence: map[int64]int64{}, succeeded: map[int64]bool{}, exempt: map[int64]bool{},
		}
		m.stored.Policy.Delivery.PauseAfterFailedAttempts, m.stored.Policy.Delivery.RetrySchedule = 0, rules.RetrySchedule
		m.reload()
		responses := rapid.SampledFrom([]egress.Result{{Status: 200}, {Status: 200}, newFailure(500, ""), newFailure(429, "5")})
		maybeCrash := func(t *rapid.T) {
			if rapid.Bool().Draw(t, "crash") {
				m.crash()
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"publish": func(t *rapid.T) {
				for range rapid.IntRange(1, 5).Draw(t, "count") {
					m.feed = append(m.feed, newEvent(int64(len(m.feed))+1, 0))
				}
				m.exemptExcludedEvents()
			},
			"run": func(t *rapid.T) {
				for range rapid.IntRange(1, 8).Draw(t, "count") {
					m.runNextAction(t, responses.Draw(t, "response"))
				}
			},
			"reload": func(t *rapid.T) {
				maybeCrash(t)
				m.reload()
			},
			"edit": func(t *rapid.T) {
				maybeCrash(t)
				m.modulus, m.stored.Webhook.BatchSize = rapid.Int64Range(1, 3).Draw(t, "modulus"), rapid.IntRange(1, 4).Draw(t, "batch size")
				m.exemptExcludedEvents()
				m.reload()
			},
			"skip": func(t *rapid.T) {
				maybeCrash(t)
				command := webhook.Command{Action: webhook.Skip}
				if retrying := m.listRetrying(); len(retrying) > 0 {
					command.Delivery = rapid.SampledFrom(retrying).Draw(t, "delivery").ID
				}
				m.reload(command)
			},
			"replay": func(t *rapid.T) {
				maybeCrash(t)
				m.reload(webhook.Command{Action: webhook.Replay, Position: rapid.Int64Range(0, int64(len(m.feed))).Draw(t, "position")})
			},
		})

		for m.runNextAction(t, egress.Result{Status: 200}) {
		}
		m.commit()
		for _, e := range m.feed {
			if !m.isFinished(e.Position) {
				t.Fatalf("position %d was lost", e.Position)
			}
		}
		if cursor := m.stored.Webhook.Cursor; cursor != int64(len(m.feed)) || len(m.listRetrying()) > 0 {
			t.Fatalf("the cursor is at %d of %d, with %d deliveries retrying", cursor, len(m.feed), len(m.listRetrying()))
		}
	})
}
