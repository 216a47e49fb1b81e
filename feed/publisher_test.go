package feed

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/pgtest"
	"github.com/hookline/hookline/internal/telemetry"
)

// A publisherFixture holds a bus and a database with the organizations "a", "b" and "c".
type publisherFixture struct {
	*testing.T
	url string
	db  *db.DB
	bus *bus.Bus
}

func newPublisherFixture(t *testing.T) publisherFixture {
	t.Helper()
	t.Parallel()
	f, logger := publisherFixture{T: t, url: pgtest.URL(t)}, slog.New(slog.DiscardHandler)
	server, err := embedded.StartNATS(t.TempDir(), logger)
	f.requireNoError(err)
	t.Cleanup(server.Stop)
	f.db, err = db.Open(t.Context(), f.url, 12)
	f.requireNoError(err)
	t.Cleanup(func() { _ = f.db.Close() })
	f.bus, err = bus.Connect("", f.db.Namespace(), logger, telemetry.NewMetrics().NATSConnected, server.Option())
	f.requireNoError(err)
	t.Cleanup(f.bus.Close)
	for _, id := range []string{"a", "b", "c"} {
		f.createOrganization(id)
	}
	return f
}

func (f publisherFixture) requireNoError(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f publisherFixture) createOrganization(id string) {
	f.Helper()
	f.requireNoError(f.db.InTransaction(f.Context(), func(ctx context.Context, tx *db.Tx) error {
		return tx.CreateOrganization(ctx, &db.Organization{ID: id, Name: id})
	}))
}

func (f publisherFixture) newPublisher() *Publisher {
	return NewPublisher(f.db, f.bus, telemetry.NewMetrics())
}

func (f publisherFixture) newDraft(organization, data, idempotencyKey string) *event.Draft {
	d, err := event.Input{OrganizationID: organization, Type: "thing.happened", Data: []byte(data), IdempotencyKey: idempotencyKey}.ToDraft("1")
	if err != nil {
		f.Error(err)
	}
	return d
}

func (f publisherFixture) getOrganizationKey(organization string) int64 {
	o, err := f.db.GetOrganization(f.Context(), organization)
	f.requireNoError(err)
	return o.Key
}

func (f publisherFixture) listEvents(organization string) []*event.Event {
	events, err := f.db.ListEvents(f.Context(), db.Range{OrganizationKey: f.getOrganizationKey(organization), Through: 1e6, Limit: 1e6, MaxBytes: 1e9})
	f.requireNoError(err)
	return events
}

// commitGroup commits one request per element of draftLists, all in the same group.
func (f publisherFixture) commitGroup(p *Publisher, draftLists ...[]*event.Draft) (group []*publishRequest) {
	for _, drafts := range draftLists {
		f.requireNoError(p.resolveOrganizationKeys(f.Context(), drafts, false))
		group = append(group, newPublishRequest(f.Context(), drafts))
	}
	p.commit(f.Context(), group, db.SkipLocked)
	return group
}

func TestConcurrentPublishersProduceGaplessFeeds(t *testing.T) {
	f := newPublisherFixture(t)
	var mu sync.Mutex
	returnedPositions := map[event.ID]int64{}
	var callers sync.WaitGroup
	for _, p := range []*Publisher{f.newPublisher(), f.newPublisher()} {
		for caller := range 12 {
			callers.Go(func() {
				for n := range 20 {
					drafts := []*event.Draft{f.newDraft("abc"[caller%3:][:1], `{}`, ""), f.newDraft("abc"[(caller+n/10)%3:][:1], `{}`, "")}
					events, err := p.Publish(t.Context(), drafts)
					if err != nil {
						t.Error(err)
					}
					mu.Lock()
					for _, e := range events {
						returnedPositions[e.ID] = e.Position
					}
					mu.Unlock()
				}
			})
		}
	}
	callers.Wait()

	for _, organization := range []string{"a", "b", "c"} {
		events := f.listEvents(organization)
		if len(events) != 320 {
			t.Errorf("%s has %d events, expected 320", organization, len(events))
		}
		for i, e := range events {
			if e.Position != int64(i+1) || returnedPositions[e.ID] != e.Position || i > 0 && e.RecordedAt.Before(events[i-1].RecordedAt) {
				t.Fatalf("event %d of %s has position %d, but Publish returned %d", i+1, organization, e.Position, returnedPositions[e.ID])
			}
		}
	}
}

func TestInvalidRequestDoesNotFailItsGroup(t *testing.T) {
	f := newPublisherFixture(t)
	p := f.newPublisher()
	invalidDraft := f.newDraft("a", `{}`, "")
	invalidDraft.Collection = "\x00"

	requests := f.commitGroup(p,
		[]*event.Draft{f.newDraft("a", `{"n":1}`, "first")},
		[]*event.Draft{f.newDraft("a", `{"n":2}`, "second"), f.newDraft("a", `{"other":true}`, "first")},
		[]*event.Draft{invalidDraft},
		[]*event.Draft{f.newDraft("a", `{"n":3}`, "second"), f.newDraft("a", `{"n":1}`, "first")})

	itemErr, ok := errors.AsType[*BatchItemError](requests[1].err)
	if !ok || itemErr.Index != 1 || itemErr.Err.Code != apierror.IdempotencyConflict {
		t.Errorf("got %v, expected an idempotency conflict at index 1", requests[1].err)
	}
	if requests[0].err != nil || requests[2].err == nil || requests[3].err != nil {
		t.Fatalf("got %v, %v and %v, expected only the second to fail", requests[0].err, requests[2].err, requests[3].err)
	}
	if requests[3].events[1].ID != requests[0].events[0].ID {
		t.Error("one idempotency key produced two events")
	}
	if stored := f.listEvents("a"); len(stored) != 2 || string(stored[0].Data) != `{"n":1}` || string(stored[1].Data) != `{"n":3}` {
		t.Errorf("stored %d events, expected those of the first and last requests", len(stored))
	}
}

func TestCancelledRequestIsNotPublished(t *testing.T) {
	f := newPublisherFixture(t)
	p := f.newPublisher()
	_, err := p.Publish(t.Context(), []*event.Draft{f.newDraft("a", `{}`, "")})
	f.requireNoError(err)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := p.Publish(cancelled, []*event.Draft{f.newDraft("a", `{}`, "")}); err == nil || len(f.listEvents("a")) != 1 {
		t.Errorf("got %v and %d events, expected an error and 1 event", err, len(f.listEvents("a")))
	}
}

func TestRequestPastQueueTimeoutIsNotPublished(t *testing.T) {
	f := newPublisherFixture(t)
	p := f.newPublisher()
	drafts := []*event.Draft{f.newDraft("a", `{}`, "")}
	f.requireNoError(p.resolveOrganizationKeys(t.Context(), drafts, false))
	request := newPublishRequest(t.Context(), drafts)
	request.queuedAt = request.queuedAt.Add(-2 * queueTimeout)

	p.commit(t.Context(), []*publishRequest{request}, db.SkipLocked)
	if count := len(f.listEvents("a")); request.err == nil || request.err.Error() != errQueueTimeout.Message+" Nothing was published." || count != 0 {
		t.Errorf("got %v and %d events, expected the queue timeout and no events", request.err, count)
	}
}

func TestRetriedEventIsStoredOnce(t *testing.T) {
	f := newPublisherFixture(t)
	first := f.newDraft("a", `{}`, "")
	duplicate := *first
	for _, d := range []*event.Draft{first, &duplicate} {
		events, err := f.newPublisher().Publish(t.Context(), []*event.Draft{d})
		if f.requireNoError(err); events[0].Position != 1 {
			t.Errorf("got position %d, expected 1", events[0].Position)
		}
	}
	if n := len(f.listEvents("a")); n != 1 {
		t.Errorf("stored %d events, expected 1", n)
	}
}

func TestLockedFeedDoesNotBlockOtherFeeds(t *testing.T) {
	f := newPublisherFixture(t)
	p := f.newPublisher()
	conn, err := sql.Open("postgres", f.url)
	f.requireNoError(err)
	defer conn.Close()
	lockingTx, err := conn.BeginTx(t.Context(), nil)
	f.requireNoError(err)
	_, err = lockingTx.ExecContext(t.Context(), `SELECT FROM feeds WHERE organization_key = $1 FOR UPDATE`, f.getOrganizationKey("a"))
	f.requireNoError(err)

	requests := f.commitGroup(p, []*event.Draft{f.newDraft("a", `{}`, "")}, []*event.Draft{f.newDraft("b", `{}`, "")})
	if got := []bool{requests[0].isFinished(), requests[1].isFinished(), requests[1].err == nil}; !slices.Equal(got, []bool{false, true, true}) {
		t.Fatalf("[a finished, b finished, b succeeded] = %v, expected [false true true]", got)
	}

	publishResult := make(chan error)
	go func() {
		_, err := p.Publish(t.Context(), []*event.Draft{f.newDraft("a", `{}`, "")})
		publishResult <- err
	}()
	for blocked := false; !blocked; {
		f.requireNoError(conn.QueryRowContext(t.Context(),
			`SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock')`).Scan(&blocked))
	}
	f.requireNoError(lockingTx.Rollback())
	if f.requireNoError(<-publishResult); len(f.listEvents("a")) != 1 {
		t.Error("the event was not stored after the lock was released")
	}
}

func TestRecreatedOrganizationStartsNewFeed(t *testing.T) {
	f := newPublisherFixture(t)
	p := f.newPublisher()
	deletedOrganization, err := f.db.GetOrganization(t.Context(), "a")
	f.requireNoError(err)
	_, err = p.Publish(t.Context(), []*event.Draft{f.newDraft("a", `{"old":true}`, "key")})
	f.requireNoError(err)
	f.requireNoError(f.db.InTransaction(t.Context(), func(ctx context.Context, tx *db.Tx) error {
		_, err := tx.DeleteOrganization(ctx, "a")
		return err
	}))
	f.createOrganization("a")

	if _, err := p.PublishTo(t.Context(), deletedOrganization, []*event.Draft{f.newDraft("a", `{}`, "")}); !apierror.Is(err, apierror.NotFound) {
		t.Errorf("publishing to the deleted organization: got %v, expected not_found", err)
	}
	events, err := p.Publish(t.Context(), []*event.Draft{f.newDraft("a", `{"new":true}`, "key")})
	if f.requireNoError(err); events[0].Position != 1 || len(f.listEvents("a")) != 1 {
		t.Errorf("got position %d and %d events, expected 1 and 1", events[0].Position, len(f.listEvents("a")))
	}
}

func TestFullTenantQueueRejectsOnlyItsOrganization(t *testing.T) {
	f := newPublisherFixture(t)
	p := f.newPublisher()
	p.queues[f.getOrganizationKey("a")] = &tenantQueue{byteCount: maxTenantQueueBytes}
	if _, err := p.Publish(t.Context(), []*event.Draft{f.newDraft("a", `{}`, "")}); !apierror.Is(err, apierror.Unavailable) || !strings.Contains(err.Error(), "queue is full") {
		t.Errorf("got %v, expected an unavailable error for the full queue", err)
	}
	_, err := p.Publish(t.Context(), []*event.Draft{f.newDraft("b", `{}`, "")})
	f.requireNoError(err)
}
