package scheduler

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/policy"
	"github.com/hookline/hookline/internal/webhook"
)

const idleTimeout = 30 * time.Second

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still override it
	m.Run()
}

func newSnapshot() Snapshot {
	return Snapshot{Webhook: &webhook.Webhook{ID: 1, Status: webhook.Active, BatchSize: 1}, Policy: policy.Default()}
}

func newScheduler(snapshot Snapshot) *Scheduler {
	s := New(idleTimeout)
	s.Load(snapshot)
	return s
}

func newEvent(position int64, dataBytes int) *event.Event {
	return &event.Event{ID: event.NewID(), Position: position, RecordedAt: now.Add(time.Duration(position)), Data: make([]byte, dataBytes)}
}

func newResult(response egress.Result, at time.Time) *webhook.RequestResult {
	return &webhook.RequestResult{Attempts: []webhook.Attempt{{ResponseStatus: response.Status}}, Response: response, StartedAt: at, EndedAt: at}
}

func completeNextSend(t *testing.T, s *Scheduler, response egress.Result) Durability {
	t.Helper()
	action := s.Next(now)
	if action.Kind != Send {
		t.Fatalf("got %+v, expected Send", action)
	}
	return s.Complete(action.Deliveries, newResult(response, now), 0)
}

func TestNextAction(t *testing.T) {
	for name, c := range map[string]struct {
		edit  func(*Snapshot)
		state State
		kind  ActionKind
		at    time.Time
	}{
		"active":         {func(*Snapshot) {}, Following, ReadFeed, time.Time{}},
		"paused":         {func(s *Snapshot) { s.Webhook.Status = webhook.Paused }, Stopped, Release, time.Time{}},
		"unknown plan":   {func(s *Snapshot) { s.Webhook.Plan, s.HasManualDeliveries = "none", true }, Suspended, Release, now.Add(suspendedDelay)},
		"short back-off": {func(s *Snapshot) { s.Webhook.RetryAt = now.Add(idleTimeout) }, Following, Wait, now.Add(idleTimeout)},
		"long back-off":  {func(s *Snapshot) { s.Webhook.RetryAt = now.Add(time.Hour) }, Following, Release, now.Add(time.Hour)},
		"manual delivery while paused": {func(s *Snapshot) {
			s.Webhook.Status, s.HasManualDeliveries = webhook.Paused, true
		}, Stopped, LoadManual, time.Time{}},
		"rate limit": {func(s *Snapshot) {
			s.Webhook.RequestsPerSecond, s.Webhook.LastRequestAt = new(0.5), now
		}, Following, Wait, now.Add(2 * time.Second)},
	} {
		snapshot := newSnapshot()
		c.edit(&snapshot)
		s := newScheduler(snapshot)
		if action := s.Next(now); s.State() != c.state || action.Kind != c.kind || !action.At.Equal(c.at) {
			t.Errorf("%s: got state %d and %+v, expected state %d, kind %d at %v", name, s.State(), action, c.state, c.kind, c.at)
		}
	}
}

func TestIdleWaitsOnlyAfterARecentEvent(t *testing.T) {
	s := newScheduler(newSnapshot())
	if action := s.Idle(now); action.Kind != Release {
		t.Errorf("before any event: got %+v, expected Release", action)
	}
	s.Admit(newEvent(1, 0), false, now)
	if action := s.Idle(now.Add(time.Second)); action.Kind != Wait || !action.At.Equal(now.Add(idleTimeout)) {
		t.Errorf("after an event: got %+v, expected Wait until the idle timeout", action)
	}
	if action := s.Idle(now.Add(idleTimeout)); action.Kind != Release {
		t.Errorf("at the idle timeout: got %+v, expected Release", action)
	}
}

func TestCursorPassesOnlyRecordedDeliveries(t *testing.T) {
	s := newScheduler(newSnapshot())
	s.Admit(newEvent(1, 0), false, now)
	s.Admit(newEvent(2, 0), true, now)
	if state := s.TakeChanges().State; state.Cursor != 1 || state.Sequence != 0 || s.ReadPosition() != 2 {
		t.Fatalf("before the attempt: cursor %d, sequence %d, read position %d", state.Cursor, state.Sequence, s.ReadPosition())
	}
	if durability := completeNextSend(t, s, egress.Result{Status: 200}); durability != CommitLater {
		t.Errorf("a first-attempt success has durability %d", durability)
	}
	if changes := s.TakeChanges(); changes.State.Cursor != 2 || changes.State.Sequence != 1 || len(changes.Deliveries) != 1 {
		t.Errorf("after the attempt: %+v", changes)
	}
}

func TestFailuresAreCommittedBeforeTheNextAction(t *testing.T) {
	for status, expected := range map[int]Durability{500: CommitNow, 410: CommitAndReload} {
		s := newScheduler(newSnapshot())
		s.Admit(newEvent(1, 0), true, now)
		if durability := completeNextSend(t, s, newFailure(status, "")); durability != expected || s.State() != Retrying || !s.IsFailing() {
			t.Errorf("status %d: durability %d, state %d", status, durability, s.State())
		}
	}
}

func TestWindowIsBoundedInCountAndBytes(t *testing.T) {
	for name, c := range map[string]struct {
		mode                webhook.PayloadMode
		dataBytes, expected int
	}{
		"small events":       {webhook.Full, 10, 20},
		"large events":       {webhook.Full, 300 << 10, 3},
		"an oversized event": {webhook.Full, 1 << 20, 1},
		"thin large events":  {webhook.Thin, 1 << 20, 8},
	} {
		snapshot := newSnapshot()
		snapshot.Webhook.BatchSize, snapshot.Webhook.PayloadMode = 20, c.mode
		s := newScheduler(snapshot)
		for s.Admit(newEvent(s.ReadPosition()+1, c.dataBytes), true, now) {
		}
		if s.PendingCount() != c.expected || s.ReadPosition() != int64(c.expected) {
			t.Errorf("%s: admitted %d events up to position %d, expected %d", name, s.PendingCount(), s.ReadPosition(), c.expected)
		}
	}
}

func TestManualRetryMakesOneAttemptOnAStoppedWebhook(t *testing.T) {
	snapshot := newSnapshot()
	snapshot.Webhook.Status = webhook.Paused
	s := newScheduler(snapshot)
	blocking := &webhook.OpenDelivery{ID: webhook.DeliveryID{Position: 1}, Kind: webhook.KindEvent, Event: newEvent(1, 0)}
	s.RestoreRetrying([]*webhook.OpenDelivery{blocking}, func(*event.Event) bool { return true }, now)
	s.Apply(webhook.Command{Action: webhook.ManualRetry, Delivery: blocking.ID}, time.Time{}, now)
	completeNextSend(t, s, newFailure(500, ""))
	if s.State() != Stopped || s.IsFailing() {
		t.Errorf("got state %d and %+v, expected Stopped with no failure counted", s.State(), s.state.RetryState)
	}
}

func TestRedeliveryIsSkippedUnlessItsEventMatches(t *testing.T) {
	for note, e := range map[string]*event.Event{"expired": nil, "no longer cover": newEvent(1, 0)} {
		s := newScheduler(newSnapshot())
		isSkipped := s.SetManualDelivery(&webhook.OpenDelivery{Kind: webhook.KindRedelivery, Event: e}, false)
		if logged := s.TakeChanges().Deliveries; !isSkipped || logged[0].Status != webhook.Skipped || !strings.Contains(logged[0].Note, note) {
			t.Errorf("%s: got %+v", note, logged)
		}
	}
}

func TestALostBacklogUsesOneSequenceNumberAfterTheUnconfirmedOnes(t *testing.T) {
	for note, loseBacklog := range map[string]func(*Scheduler){
		"expired": func(s *Scheduler) { s.SkipExpired(9, now, now) },
		"dropped": func(s *Scheduler) { s.Apply(webhook.Command{Action: webhook.Drop, Position: 9, At: now}, now, now) },
	} {
		snapshot := newSnapshot()
		snapshot.MaxUnconfirmedSequence = 4
		s := newScheduler(snapshot)
		loseBacklog(s)
		s.Admit(newEvent(10, 0), true, now)
		completeNextSend(t, s, egress.Result{Status: 200})
		logged := s.TakeChanges().Deliveries
		if sequences := []int64{logged[0].Sequence, logged[1].Sequence}; !slices.Equal(sequences, []int64{5, 6}) || !strings.Contains(logged[0].Note, note) {
			t.Errorf("%s: got %+v", note, logged)
		}
	}
}
