package feed

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/event"
)

func TestLargeCommitDoesNotBlockOtherOrganizations(t *testing.T) {
	f := newPublisherFixture(t)
	p := f.newPublisher()
	conn, err := sql.Open("postgres", f.url)
	f.requireNoError(err)
	defer conn.Close()
	_, err = conn.ExecContext(t.Context(), `
		CREATE FUNCTION wait_for_lock() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
		CREATE TRIGGER block_large BEFORE INSERT ON events FOR EACH ROW WHEN (octet_length(NEW.data) > 1000) EXECUTE FUNCTION wait_for_lock()`)
	f.requireNoError(err)
	lockingTx, err := conn.BeginTx(t.Context(), nil)
	f.requireNoError(err)
	_, err = lockingTx.ExecContext(t.Context(), `SELECT pg_advisory_xact_lock(1)`)
	f.requireNoError(err)

	largeResult := make(chan error, 1)
	go func() {
		_, err := p.Publish(t.Context(), []*event.Draft{f.newDraft("a", `{"x":"`+strings.Repeat("x", 1e6)+`"}`, "")})
		largeResult <- err
	}()
	for isBlocked := false; !isBlocked; {
		f.requireNoError(conn.QueryRowContext(t.Context(),
			`SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory')`).Scan(&isBlocked))
	}
	_, err = p.Publish(t.Context(), []*event.Draft{f.newDraft("b", `{}`, "")})
	f.requireNoError(err)
	f.requireNoError(lockingTx.Rollback())
	f.requireNoError(<-largeResult) // It has timed out if the small commit waited for it.
}
