package db

import (
	"context"

	"github.com/hookline/hookline/internal/apierror"
)

// A visible row is not necessarily on the synchronous standby. A commit that waits for
// the standby becomes visible when its backend is cancelled or terminated, or the server
// restarts, and a failover then loses it. WAL is replicated in order, so any later write
// that commits on the same server proves that the row is replicated.
const (
	// writeBarrier is such a write, as an expression that is always true.
	writeBarrier = `setval('replication_barrier', 1) = 1`

	hasSynchronousStandby = `current_setting('synchronous_standby_names') <> ''`

	// eventsAreReplicated is a condition on the events e that is always true. It makes a
	// query that returns any of them wait until they are on the synchronous standby, if
	// there is one. The reference to e defers the subquery to the first row.
	eventsAreReplicated = `CASE WHEN e.position > 0 THEN (SELECT CASE WHEN ` + hasSynchronousStandby + ` THEN ` + writeBarrier + ` ELSE true END) END`
)

// RunDurably calls change, and returns its result once everything that change read or
// wrote is on the synchronous standby, if there is one. A retried change may write
// nothing, or fail with NotFound or Conflict, because it finds an earlier attempt's
// unreplicated commit.
func (db *DB) RunDurably(ctx context.Context, change func() error) error {
	isSynchronous, err := db.queryValue[bool](ctx, `SELECT `+hasSynchronousStandby)
	if err != nil {
		return err
	}
	generation := db.connector.generation.Load()
	err = change()
	if !isSynchronous || err != nil && !apierror.Is(err, apierror.NotFound) && !apierror.Is(err, apierror.Conflict) {
		return err
	}
	// The change may have cancelled ctx, by revoking the caller's own credential.
	if _, barrierErr := db.exec(context.WithoutCancel(ctx), `SELECT `+writeBarrier); barrierErr != nil {
		return barrierErr
	}
	if db.connector.generation.Load() != generation { // The barrier may have committed on another server.
		return ClassifyError(errConnectionsReplaced)
	}
	return err
}
