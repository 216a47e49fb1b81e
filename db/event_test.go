package db

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/event"
)

func TestAppendedEventIsReadBackUnchanged(t *testing.T) {
	f := newDBFixture(t)
	draft := newTestDraft(1, "order.paid")
	draft.OrganizationID, draft.APIVersion, draft.BranchID, draft.Collection, draft.DataClass = "one", "2", "main", "europe", "internal"
	draft.Object, draft.Tags, draft.MinRole = &event.Object{Type: "order", ID: "7"}, []string{`a,"b"\`, "NULL", "é"}, "EDITOR"
	draft.Data, draft.Traceparent = []byte(`{"z":"\u0000","a":1.50}`), "traceparent"
	draft.IdempotencyKey, draft.Fingerprint = "key", []byte{0, 1}
	drafts := []*event.Draft{draft}
	_, err := f.AppendEvents(t.Context(), drafts, NewTypes{}, AllOrNothing)
	f.requireNoError(err)

	events, err := f.ListEventsByID(t.Context(), []event.ID{draft.ID, event.NewID()})
	f.requireNoError(err)
	f.assertEqual("events by ID", events, []*event.Event{&draft.Event})
	existing, err := f.FindExistingEvents(t.Context(), drafts, nil)
	f.requireNoError(err)
	f.assertEqual("events by idempotency key", existing, drafts)

	duplicate := newTestDraft(1, "order.paid")
	duplicate.IdempotencyKey = "key"
	_, err = f.AppendEvents(t.Context(), []*event.Draft{newTestDraft(2, "order.paid"), duplicate}, NewTypes{}, AllOrNothing)
	f.assertEqual("error for a duplicate key", err, ErrDuplicateEvent)
	f.assertEqual("stored events", f.countRows(`events`), 1)
}

func TestConcurrentAppendsLeaveNoGaps(t *testing.T) {
	f := newDBFixture(t)
	var appends sync.WaitGroup
	for i := range int64(20) {
		appends.Go(func() { // Opposite lock orders would deadlock unless AppendEvents sorted them.
			drafts := []*event.Draft{newTestDraft(1+i%2, "order.paid"), newTestDraft(2-i%2, "order.paid")}
			if _, err := f.AppendEvents(t.Context(), drafts, NewTypes{}, AllOrNothing); err != nil {
				t.Error(err)
			}
		})
	}
	appends.Wait()
	f.assertEqual("events at positions 1 to 20", f.countRows(`events WHERE position BETWEEN 1 AND 20`), 40)
	f.assertEqual("events recorded before their predecessor",
		f.countRows(`events a JOIN events b USING (organization_key) WHERE a.position > b.position AND a.recorded_at < b.recorded_at`), 0)
}

func TestLockingSelectsWhichFeedsAreAppended(t *testing.T) {
	f := newDBFixture(t)
	heads, err := f.AppendEvents(t.Context(), []*event.Draft{newTestDraft(1, "order.paid"), newTestDraft(404, "order.paid")}, NewTypes{}, AllOrNothing)
	f.requireNoError(err)
	f.assertEqual("heads and events with a deleted feed", len(heads)+f.countRows(`events`), 0)

	f.holdLocks(`SELECT FROM feeds WHERE organization_key = 1 FOR UPDATE`)
	drafts := []*event.Draft{newTestDraft(1, "order.paid"), newTestDraft(2, "order.paid")}
	_, err = f.AppendEvents(t.Context(), drafts, NewTypes{}, SkipLocked)
	f.requireNoError(err)
	f.assertEqual("positions with a locked feed", []int64{drafts[0].Position, drafts[1].Position}, []int64{0, 1})
}

func TestListEventsAppliesRange(t *testing.T) {
	f := newDBFixture(t)
	f.appendEvents(1, 6)
	f.appendEvents(2, 6)
	f.mustExec(`
		UPDATE events SET type = 'user.created' WHERE position IN (2, 5);
		UPDATE events SET type = 'user.deleted', object_type = 'user', object_id = '7' WHERE position = 3`)
	for name, test := range map[string]struct {
		configure func(*Range)
		expected  []int64
	}{
		"bounds":          {func(r *Range) { r.After, r.Through = 1, 3 }, []int64{2, 3}},
		"limit":           {func(r *Range) { r.Limit = 2 }, []int64{1, 2}},
		"backward":        {func(r *Range) { r.Backward, r.Limit = true, 2 }, []int64{6, 5}},
		"types":           {func(r *Range) { r.Types = []string{"user.created", "user.deleted"} }, []int64{2, 3, 5}},
		"object":          {func(r *Range) { r.ObjectID = "7" }, []int64{3}},
		"bytes":           {func(r *Range) { r.MaxBytes = len(`{"n":1}`) + 1 }, []int64{1, 2}},
		"oversized event": {func(r *Range) { r.MaxBytes = 1 }, []int64{1}},
	} {
		r := Range{OrganizationKey: 1, Through: 6, Limit: 10, MaxBytes: 1 << 20}
		test.configure(&r)
		events, err := f.ListEvents(t.Context(), r)
		f.requireNoError(err)
		f.assertEqual(name, mapRows(events, func(e *event.Event) int64 { return e.Position }), test.expected)
	}
}

func TestFindPositionBeforeHandlesEqualTimestamps(t *testing.T) {
	f := newDBFixture(t)
	f.appendEvents(1, 7)
	f.mustExec(`UPDATE events SET recorded_at = to_timestamp(position / 2)`)
	for seconds, expected := range []int64{0, 1, 3, 5, 7, 7} {
		position, err := f.FindPositionBefore(t.Context(), 1, time.Unix(int64(seconds), 0))
		if err != nil || position != expected {
			t.Errorf("before %d s: got position %d and error %v, expected %d", seconds, position, err, expected)
		}
	}
}

func TestPositionLookupsUseThePrimaryKeyWithoutStatistics(t *testing.T) {
	f := newDBFixture(t)
	for table, keyCondition := range map[string]string{"events": "organization_key = w.organization_key", "deliveries": "webhook_id = w.id"} {
		plan, err := f.queryColumn[string](t.Context(),
			`EXPLAIN SELECT * FROM webhooks w, LATERAL (SELECT * FROM `+table+` WHERE `+keyCondition+` AND `+atPosition(`w.cursor`)+` OFFSET 0) found`)
		f.requireNoError(err)
		if text := strings.Join(plan, "\n"); !strings.Contains(text, table+"_pkey") {
			t.Errorf("the lookup in %s does not use its primary key:\n%s", table, text)
		}
	}
}
