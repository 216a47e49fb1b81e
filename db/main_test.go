package db

import (
	"database/sql"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/pgtest"
	"github.com/hookline/hookline/internal/webhook"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// A sqlFixture runs SQL on a test's database, outside the DB under test.
type sqlFixture struct {
	t    *testing.T
	url  string
	conn *sql.DB
}

func openSQLFixture(t *testing.T, url string) sqlFixture {
	t.Helper()
	f := sqlFixture{t: t, url: url}
	var err error
	f.conn, err = sql.Open("postgres", url)
	f.requireNoError(err)
	t.Cleanup(func() { f.conn.Close() })
	return f
}

// A dbFixture is a DB on a new database that contains organizations 1 and 2.
type dbFixture struct {
	*DB
	sqlFixture
}

func newDBFixture(t *testing.T) dbFixture {
	t.Helper()
	t.Parallel()
	f := dbFixture{sqlFixture: openSQLFixture(t, pgtest.URL(t))}
	var err error
	f.DB, err = Open(t.Context(), f.url, 8)
	f.requireNoError(err)
	t.Cleanup(func() { f.Close() })
	keys, err := keyring.Parse(keyring.GenerateKey())
	f.requireNoError(err)
	_, err = f.LoadKeys(t.Context(), keys)
	f.requireNoError(err)
	f.mustExec(`
		INSERT INTO organizations (key, id, name, plan, admin_emails) VALUES (1, 'one', 'One', '', '{admin@example.com}'), (2, 'two', 'Two', '', '{}');
		INSERT INTO feeds (organization_key) VALUES (1), (2)`)
	return f
}

func (f sqlFixture) requireNoError(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f sqlFixture) assertEqual[T any](description string, got, expected T) {
	f.t.Helper()
	if !reflect.DeepEqual(got, expected) {
		f.t.Errorf("%s: got %+v, expected %+v", description, got, expected)
	}
}

func (f sqlFixture) mustExec(statement string, args ...any) {
	f.t.Helper()
	_, err := f.conn.Exec(statement, args...)
	f.requireNoError(err)
}

func (f sqlFixture) mustQuery[T any](query string, args ...any) (value T) {
	f.t.Helper()
	f.requireNoError(f.conn.QueryRow(query, args...).Scan(&value))
	return value
}

func (f sqlFixture) countRows(fromClause string) int {
	f.t.Helper()
	return f.mustQuery[int](`SELECT count(*) FROM ` + fromClause)
}

// holdLocks runs statement in a transaction that stays open until release is called.
func (f sqlFixture) holdLocks(statement string) (release func()) {
	f.t.Helper()
	tx, err := f.conn.Begin()
	f.requireNoError(err)
	release = func() { tx.Rollback() }
	f.t.Cleanup(release)
	_, err = tx.Exec(statement)
	f.requireNoError(err)
	return release
}

func (f sqlFixture) waitForRows(fromClause string) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); f.countRows(fromClause) == 0; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("timed out waiting for rows in %s", fromClause)
		}
	}
}

// insertWebhooks adds active webhooks with the IDs 1 to count to organization 1, all due.
func (f dbFixture) insertWebhooks(count int) {
	f.t.Helper()
	f.mustExec(`
		INSERT INTO webhooks (id, organization_key, name, origin, event_types, role, payload_mode, header_names, batch_size, secrets, status, cursor, cursor_at, due_at)
		SELECT id, 1, 'webhook ' || id, 'https://receiver.invalid', '{*}', 'ADMIN', 'FULL', '{}', 1, '', 'ACTIVE', 0, now(), now()
		FROM generate_series(1, $1::int) id`, count)
}

func newTestDraft(organizationKey int64, eventType string) *event.Draft {
	return &event.Draft{ID: event.NewID(), OrganizationKey: organizationKey, Type: eventType, Data: []byte(`{"n":1}`)}
}

// appendEvents appends count events of the type order.paid.
func (f dbFixture) appendEvents(organizationKey int64, count int) (drafts []*event.Draft) {
	f.t.Helper()
	for range count {
		drafts = append(drafts, newTestDraft(organizationKey, "order.paid"))
	}
	_, err := f.AppendEvents(f.t.Context(), drafts, NewTypes{}, AllOrNothing)
	f.requireNoError(err)
	return drafts
}

func (f dbFixture) registerDispatchers(ids ...int64) {
	f.t.Helper()
	for _, id := range ids {
		f.requireNoError(f.RegisterDispatcher(f.t.Context(), id, time.Hour))
	}
}

func (f dbFixture) claimWebhooks(dispatcher int64, organizationKeys ...int64) map[webhook.ID]Lease {
	f.t.Helper()
	leases, err := f.ClaimWebhooks(f.t.Context(), dispatcher, organizationKeys, 1000)
	f.requireNoError(err)
	byWebhook := map[webhook.ID]Lease{}
	for _, lease := range leases {
		byWebhook[lease.WebhookID] = *lease
	}
	return byWebhook
}
