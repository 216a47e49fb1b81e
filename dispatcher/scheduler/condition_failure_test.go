package scheduler

import (
	"fmt"
	"testing"

	"github.com/hookline/hookline/internal/egress"
)

func TestConditionFailureIsLoggedOnlyWithTheCursorThatPassesIt(t *testing.T) {
	snapshot := newSnapshot()
	snapshot.Webhook.BatchSize = 2
	s := newScheduler(snapshot)
	expectCheckpoint := func(expected string) {
		t.Helper()
		changes := s.TakeChanges()
		got := fmt.Sprintf("cursor %d, sequence %d:", changes.State.Cursor, changes.State.Sequence)
		for _, d := range changes.Deliveries {
			got += fmt.Sprintf(" %d=%s", d.Sequence, d.Status)
		}
		if got != expected {
			t.Errorf("got %q, expected %q", got, expected)
		}
	}
	s.AdmitFailure(newEvent(1, 0), "overflow", now)
	expectCheckpoint("cursor 1, sequence 1: 1=SKIPPED")

	s.Admit(newEvent(2, 0), true, now)
	s.AdmitFailure(newEvent(3, 0), "overflow", now)
	s.Admit(newEvent(4, 0), true, now)
	expectCheckpoint("cursor 1, sequence 1:")
	completeNextSend(t, s, egress.Result{Status: 200})
	expectCheckpoint("cursor 4, sequence 4: 2=SUCCEEDED 4=SUCCEEDED 3=SKIPPED")
}

func TestWindowHoldsBoundedNumberOfConditionFailures(t *testing.T) {
	s := newScheduler(newSnapshot())
	s.Admit(newEvent(1, 0), true, now)
	for i := range maxWindowFailures + 1 {
		if got := s.AdmitFailure(newEvent(int64(i+2), 0), "overflow", now); got != (i < maxWindowFailures) {
			t.Fatalf("AdmitFailure returned %v after %d failures", got, i)
		}
	}
	if got := s.LastSequence(); got != maxWindowFailures+1 {
		t.Errorf("the last sequence number is %d, expected %d", got, maxWindowFailures+1)
	}
}
