package db

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq/oid"
)

// Every stored time is on the database's clock, which may differ from this process's by
// any amount and may step. Deadlines therefore cross the boundary as durations.

// A clockSample is one instant on both clocks. local has a monotonic reading.
type clockSample struct{ database, local time.Time }

// SyncClock samples the database's clock for Now. Call it about once a second.
func (db *DB) SyncClock(ctx context.Context) error {
	return db.withStatement(ctx, `SELECT clock_timestamp()`, func(ctx context.Context, stmt *sqlx.Stmt) error {
		var sampledAt time.Time
		startedAt := time.Now()
		if err := stmt.QueryRowContext(ctx).Scan(&sampledAt); err != nil {
			return err
		}
		// The sample's age is unknown within the round trip. Choosing it by the local clock
		// adds no error where the two clocks agree.
		now := time.Now()
		age := min(max(now.Sub(sampledAt), 0), now.Sub(startedAt))
		db.clock.Store(&clockSample{database: sampledAt.Add(age), local: now})
		return nil
	})
}

// Now returns the time on the database's clock, extrapolated from the last SyncClock.
func (db *DB) Now() time.Time { return db.toDatabaseTime(time.Now()) }

// GetClockOffset returns how far the database's clock is ahead of now, a result of time.Now.
func (db *DB) GetClockOffset(now time.Time) time.Duration { return db.toDatabaseTime(now).Sub(now) }

func (db *DB) toDatabaseTime(local time.Time) time.Time {
	sample := db.clock.Load()
	return sample.database.Add(local.Sub(sample.local))
}

// toLocalTime converts a time on the database's clock. It preserves the zero time.
func (s clockSample) toLocalTime(t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return s.local.Add(t.Sub(s.database))
}

// encodeDelayArray encodes local times as intervals from now, and the zero time as NULL.
func encodeDelayArray[T any](items []T, now time.Time, field func(T) time.Time) []byte {
	return encodeArray(oid.T_interval, items, 16, func(buf []byte, item T) []byte {
		t := field(item)
		if t.IsZero() {
			return nil
		}
		buf = binary.BigEndian.AppendUint64(buf, uint64(t.Sub(now).Microseconds()))
		return binary.BigEndian.AppendUint64(buf, 0) // days and months
	})
}

// ResetDueTimes makes the webhooks and alerts due that were scheduled before the
// database's clock stepped back, so that their delays are computed again. Unless
// isStepObserved, it selects only those with a past action that is dated in the future.
func (db *DB) ResetDueTimes(ctx context.Context, isStepObserved bool) error {
	_, err := db.exec(ctx, `
		WITH due_alerts AS (
			UPDATE alerts SET due_at = now() WHERE due_at > now() AND ($1 OR created_at > clock_timestamp())
		)
		UPDATE webhooks SET due_at = now() WHERE id IN (
			SELECT id FROM webhooks WHERE dispatcher_id IS NULL AND due_at > now() AND ($1 OR greatest(last_request_at, updated_at) > clock_timestamp())
			ORDER BY id FOR NO KEY UPDATE)`, isStepObserved)
	return err
}
