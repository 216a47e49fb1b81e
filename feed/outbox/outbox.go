// Package outbox publishes the events that an application commits to a table
// of its own database.
//
// Publishing a row and deleting it are transactions in different databases. After a crash between
// the two, the row is published again and deduplicated by its idempotency key.
package outbox

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed"
)

const (
	// The table is polled because NOTIFY would serialize the application's commits.
	pollInterval  = 20 * time.Millisecond
	retryInterval = time.Second
	logInterval   = time.Minute

	maxBatchBytes = 4 << 20
)

// A Drainer moves events from one outbox table to their feeds. Multiple Drainers may use the same
// table; an advisory lock serializes them.
type Drainer struct {
	table     *db.Outbox
	db        *db.DB
	publisher *feed.Publisher
	log       *slog.Logger
}

// NewDrainer returns a Drainer that validates the rows of table against the policy stored in database.
func NewDrainer(table *db.Outbox, database *db.DB, publisher *feed.Publisher, log *slog.Logger) *Drainer {
	return &Drainer{table: table, db: database, publisher: publisher, log: log}
}

// Run drains the outbox until ctx is done. It retries after any failure of either database.
func (d *Drainer) Run(ctx context.Context) {
	failureLog, rejectionLog := rate.Sometimes{Interval: logInterval}, rate.Sometimes{Interval: logInterval}
	for warned := false; ctx.Err() == nil; {
		rows, err := d.drainBatch(ctx)
		if i := slices.IndexFunc(rows, func(row *db.OutboxRow) bool { return row.ErrorMessage != "" }); i >= 0 {
			rejectionLog.Do(func() {
				d.log.Warn("rejected an outbox row; rejected rows remain in hookline_outbox with the reason in the error column", "id", rows[i].ID)
			})
		}

		delay := pollInterval
		switch {
		case err != nil:
			delay = retryInterval
			failureLog.Do(func() {
				warned = true
				d.log.Warn("cannot drain the outbox; retrying", "error", err)
			})
		case warned:
			warned = false
			d.log.Info("resumed draining the outbox")
		case len(rows) > 0:
			continue
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
}

// drainBatch completes a claimed batch even if ctx is cancelled, so that shutdown leaves no
// published row undeleted.
func (d *Drainer) drainBatch(ctx context.Context) (rows []*db.OutboxRow, err error) {
	var publishErr error
	err = d.table.Drain(ctx, feed.MaxEvents, maxBatchBytes, func(claimed []*db.OutboxRow) {
		rows, publishErr = claimed, d.publishRows(context.WithoutCancel(ctx), claimed)
	})
	return rows, cmp.Or(publishErr, err)
}
