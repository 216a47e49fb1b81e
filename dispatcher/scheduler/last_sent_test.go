package scheduler

import (
	"testing"
	"time"

	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/event"
)

func TestRollbackReusesASequenceNumberOnlyForTheSameEvent(t *testing.T) {
	recordedLater := newEvent(2, 0)
	recordedLater.RecordedAt = now.Add(time.Second)
	for name, c := range map[string]struct {
		second     *event.Event
		filterHash int64
		expected   [2]int64
	}{
		"both events survived":   {newEvent(2, 0), 0, [2]int64{1, 2}},
		"the second was lost":    {recordedLater, 0, [2]int64{1, 6}},
		"a filter edit was lost": {newEvent(2, 0), 1, [2]int64{6, 7}},
	} {
		s, rolledBack := newScheduler(newSnapshot()), newSnapshot()
		s.MarkSent(5, newEvent(5, 0))
		rolledBack.Webhook.FilterHash = c.filterHash
		s.Load(rolledBack)
		var got [2]int64
		for i, e := range []*event.Event{newEvent(1, 0), c.second} {
			s.Admit(e, true, now)
			got[i] = s.LastSequence()
			completeNextSend(t, s, egress.Result{Status: 200})
		}
		if got != c.expected {
			t.Errorf("%s: got sequence numbers %v, expected %v", name, got, c.expected)
		}
	}
}

func TestASuccessorDerivesTheNumbersThatFollowASkip(t *testing.T) {
	snapshot, lost, published := newSnapshot(), newEvent(5, 0), newEvent(1, 0)
	published.RecordedAt = lost.RecordedAt.Add(time.Second)
	snapshot.MaxUnconfirmedSequence = 7
	s := newScheduler(snapshot)
	s.MarkSent(5, lost)
	s.Admit(published, true, now)
	if !s.TakeUncommittedSkip() || s.TakeUncommittedSkip() {
		t.Fatal("expected one request to commit before the first send")
	}

	snapshot.Webhook.State = s.TakeChanges().State
	successor := newScheduler(snapshot)
	successor.Admit(published, true, now)
	if s.LastSequence() != 8 || successor.LastSequence() != 8 {
		t.Errorf("got sequence %d, and %d from the successor; expected 8", s.LastSequence(), successor.LastSequence())
	}
}
