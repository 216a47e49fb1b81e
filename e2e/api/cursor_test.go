package api

import (
	"testing"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/internal/apierror"
)

func execSQL(t *testing.T, s *harness.Server, statements string) {
	t.Helper()
	if _, err := harness.OpenDatabase(t, s.Config.DatabaseURL).Exec(statements); err != nil {
		t.Fatal(err)
	}
}

// expireEvents deletes the events recorded before cutoff, as the retention job does.
func expireEvents(t *testing.T, s *harness.Server, cutoff time.Time) {
	t.Helper()
	if _, err := s.DB.ExpireEvents(t.Context(), cutoff); err != nil {
		t.Fatal(err)
	}
}

// restoreToFirstEvent simulates restoring a backup taken after the first event.
func restoreToFirstEvent(t *testing.T, s *harness.Server) {
	t.Helper()
	execSQL(t, s, `DELETE FROM events WHERE position > 1; UPDATE feeds SET head = 1, head_at = (SELECT recorded_at FROM events)`)
}

// expectCursorError asserts that the events query and subscription both reject cursor with code.
func expectCursorError(t *testing.T, c *client, org, cursor, code string) {
	t.Helper()
	v := vars{"org": org, "after": cursor}
	c.ExpectError(code, feedQuery, v)
	for _, subscribe := range transports {
		subscribe(t, c, eventsSubscription, v).expectError(code)
	}
}

func TestCursorExpiresWithItsNextEvent(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, "")
	org, key := s.Operator.CreateOrganization(), vars{"idempotencyKey": "k"}
	old := s.Operator.Publish(org, "card.created", `{}`, key)
	s.Operator.Publish(org, "card.created", `{}`)
	cutoff, edges := time.Now(), readPage(s.Operator, vars{"org": org}).Edges
	retained := s.Operator.PublishNumberedEvents(org, "card.created", 2)
	expireEvents(t, s, cutoff)

	expectCursorError(t, s.Operator, org, edges[0].Cursor, "feed.cursor_expired")
	after, _ := readForward(s.Operator, vars{"org": org, "after": edges[1].Cursor}, 1)
	assertEqual(t, "events after the last expired event", after, retained)
	subscribeSSE(t, s.Operator, eventsSubscription, vars{"org": org, "after": edges[1].Cursor}).expectEvents(retained...)
	assertEqual(t, "events without a cursor", listEventIDs(s.Operator, org), retained)
	assertEqual(t, "backward pagination", readBackward(s.Operator, vars{"org": org}, 1), retained)
	if s.Operator.Publish(org, "card.created", `{}`, key) == old {
		t.Error("the idempotency key of an expired event still deduplicates")
	}

	_, end := readForward(s.Operator, vars{"org": org}, 10)
	expireEvents(t, s, time.Now())
	assertEqual(t, "end cursor of a fully expired feed", readPage(s.Operator, vars{"org": org, "after": end}).PageInfo.EndCursor, end)
}

func TestForeignOrMalformedCursorIsInvalid(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "").Operator
	org, other := operator.CreateOrganization(), operator.CreateOrganization()
	foreign := readPage(operator, vars{"org": other}).PageInfo.EndCursor
	for _, cursor := range []string{foreign, "", "garbage", foreign[1:], "\x00"} {
		expectCursorError(t, operator, org, cursor, "feed.cursor_invalid")
		operator.ExpectError("feed.cursor_invalid", feedQuery, vars{"org": org, "before": cursor})
	}
	readPage(operator, vars{"org": other, "after": " " + foreign + "\r\n"})
}

func TestRestoreInvalidatesLaterCursorsEvenAfterPositionsAreReused(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, "")
	org := s.Operator.CreateOrganization()
	live := subscribeSSE(t, s.Operator, eventsSubscription, vars{"org": org})
	s.Operator.Publish(org, "card.created", `{}`)
	s.Operator.PublishNumberedEvents(org, "card.created", 2)
	live.readEvents(3)
	edges := readPage(s.Operator, vars{"org": org}).Edges

	restoreToFirstEvent(t, s)
	live.expectError("feed.cursor_invalid")
	expectCursorError(t, s.Operator, org, edges[2].Cursor, "feed.cursor_invalid")
	newIDs := s.Operator.PublishNumberedEvents(org, "card.created", 5)
	expectCursorError(t, s.Operator, org, edges[2].Cursor, "feed.cursor_invalid")
	after, _ := readForward(s.Operator, vars{"org": org, "after": edges[0].Cursor}, 10)
	assertEqual(t, "events after a cursor that predates the backup", after, newIDs)
}

func FuzzFeedCursor(f *testing.F) {
	for _, seed := range []string{"", "garbage", "________________________________", feed.Cursor{OrganizationKey: 7, Position: 1 << 62, RecordedMicros: -1}.String()} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		cursor, err := feed.ParseCursor(text)
		if err != nil {
			assertEqual(t, "the error is feed.cursor_invalid", apierror.Is(err, apierror.CursorInvalid), true)
			return
		}
		reparsed, err := feed.ParseCursor(cursor.String())
		if err != nil || reparsed != cursor || cursor.Position < 0 {
			t.Errorf("%q parses as %+v, but its String parses as %+v, %v", text, cursor, reparsed, err)
		}
	})
}

func FuzzLogCursor(f *testing.F) {
	for _, seed := range []string{"", "_", "-1_1", "zzzzzzzzzzzzz_0", db.LogPosition{CreatedAt: time.Unix(1_800_000_000, 0), Nonce: -1 << 63}.String()} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		position, ok := db.ParseLogPosition(text)
		if !ok {
			return
		}
		reparsed, ok := db.ParseLogPosition(position.String())
		if year := position.CreatedAt.UTC().Year(); !ok || reparsed != position || year < 1970 || year > 9999 {
			t.Errorf("%q parses as %+v, but its String parses as %+v", text, position, reparsed)
		}
	})
}
