package feed

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/event"
)

// The feed's lock may belong to an earlier attempt of the same append, whose connection was lost.
func TestQueueTimeoutAfterAppendReportsUnknownOutcome(t *testing.T) {
	f := newPublisherFixture(t)
	p := f.newPublisher()
	conn, err := sql.Open("postgres", f.url)
	f.requireNoError(err)
	defer conn.Close()
	lockingTx, err := conn.BeginTx(t.Context(), nil)
	f.requireNoError(err)
	defer lockingTx.Rollback()
	_, err = lockingTx.ExecContext(t.Context(), `SELECT FROM feeds FOR UPDATE`)
	f.requireNoError(err)

	requests := f.commitGroup(p, []*event.Draft{f.newDraft("a", `{}`, "")})
	requests[0].queuedAt = requests[0].queuedAt.Add(-2 * queueTimeout)
	p.commit(t.Context(), requests, db.SkipLocked)
	if err := requests[0].err; err == nil || !strings.Contains(err.Error(), "publish queue. Retry the request. The events may have been published") {
		t.Errorf("got %v, expected a queue timeout with an unknown outcome", err)
	}
}
