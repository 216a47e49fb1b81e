package db

import (
	"context"
	"math"
	"time"

	"github.com/jmoiron/sqlx"
)

// A Head is a snapshot of the latest position of an organization's feed.
type Head struct {
	OrganizationKey int64
	Position        int64
	RecordedAt      time.Time
	Version         int64 // incremented by each change to one of the organization's webhooks
	// Incarnation identifies one run of one PostgreSQL server. Commits can be lost, and
	// their positions and versions reused, only from one incarnation to the next.
	Incarnation int64
}

const (
	currentIncarnation = `(SELECT (date_part('epoch', pg_postmaster_start_time()) * 1e6)::bigint)`
	headColumns        = `f.organization_key, f.head, f.head_at, f.version, ` + currentIncarnation
)

// headFields returns the scan targets for headColumns. The scan is positional because
// every publish and every feed read uses it.
func headFields(h *Head) []any {
	return []any{&h.OrganizationKey, &h.Position, &h.RecordedAt, &h.Version, &h.Incarnation}
}

// A Feed is the range of an organization's stored events: every position after
// LowWatermark through Head.Position.
type Feed struct {
	OrganizationID string
	Head           Head
	LowWatermark   int64 // the last expired position
	LowWatermarkAt time.Time
}

// GetFeed returns an organization's feed, or ErrOrganizationDeleted.
func (db *DB) GetFeed(ctx context.Context, organizationKey int64) (Feed, error) {
	return db.GetReplicatedFeed(ctx, organizationKey, math.MaxInt64)
}

// GetReplicatedFeed is GetFeed for a caller that issues cursors. If the head is above
// replicatedPosition, it waits until the head is on the synchronous standby, if there is one.
func (db *DB) GetReplicatedFeed(ctx context.Context, organizationKey, replicatedPosition int64) (Feed, error) {
	var f Feed
	err := db.queryRow(ctx, append(headFields(&f.Head), &f.LowWatermark, &f.LowWatermarkAt, &f.OrganizationID), `
		SELECT `+headColumns+`, f.low_watermark, f.low_watermark_at, o.id
		FROM feeds f JOIN organizations o ON o.key = f.organization_key WHERE f.organization_key = $1
			AND CASE WHEN f.head > $2 AND `+hasSynchronousStandby+` THEN (SELECT `+writeBarrier+`) ELSE true END`, organizationKey, replicatedPosition)
	return f, orOrganizationDeleted(err)
}

// ListHeads returns the heads of the given organizations' feeds. It ignores unknown
// keys.
func (db *DB) ListHeads(ctx context.Context, organizationKeys []int64) ([]*Head, error) {
	return db.queryRows(ctx, headFields, `SELECT `+headColumns+` FROM feeds f WHERE organization_key = ANY ($1)`, organizationKeys)
}

// incrementFeedVersion makes dispatchers reload the organization's webhooks before
// they deliver any event published after tx. It blocks publishing until tx commits, so
// call it after taking the transaction's other locks.
func incrementFeedVersion(ctx context.Context, tx *sqlx.Tx, organizationKey int64) (head Head, err error) {
	err = tx.QueryRowContext(ctx, `UPDATE feeds f SET version = version + 1 WHERE organization_key = $1 RETURNING `+headColumns,
		organizationKey).Scan(headFields(&head)...)
	return head, err
}

// lastClockStepBefore selects the last of feed $1's clock_steps that was recorded before $2.
// Every earlier event was published before $2, whatever its recorded_at.
const lastClockStepBefore = `(
	SELECT max(step) FROM feeds, unnest(clock_steps) step
	WHERE organization_key = $1 AND (SELECT recorded_at FROM events WHERE organization_key = $1 AND position = step) < $2)`

// FindPositionBefore returns the last position recorded before the given time, or the
// low watermark. recorded_at decreases only at the feed's clock_steps, so a binary search
// of the primary key from the last step before that time replaces an index.
func (db *DB) FindPositionBefore(ctx context.Context, organizationKey int64, before time.Time) (int64, error) {
	return db.queryValue[int64](ctx, `
		WITH RECURSIVE search (low, high) AS (
			SELECT greatest(low_watermark, `+lastClockStepBefore+`), head FROM feeds WHERE organization_key = $1
			UNION ALL
			SELECT CASE WHEN e.recorded_at < $2 THEN e.position ELSE low END,
			       CASE WHEN e.recorded_at < $2 THEN high ELSE e.position - 1 END
			FROM search, LATERAL (
				SELECT position, recorded_at FROM events WHERE organization_key = $1 AND `+atPosition(`(low + high + 1) / 2`)+` LIMIT 1
			) e
			WHERE low < high
		)
		SELECT coalesce(max(low), 0) FROM search`, organizationKey, before)
}

// GetRecordedAt returns when the event at position was recorded. It returns the zero
// time for a position below the low watermark or after the head.
func (db *DB) GetRecordedAt(ctx context.Context, organizationKey, position int64) (recordedAt time.Time, err error) {
	err = db.queryRow(ctx, []any{scanNullTime(&recordedAt)}, `
		SELECT coalesce((SELECT recorded_at FROM events WHERE organization_key = $1 AND `+atPosition(`$2`)+` LIMIT 1),
		                (SELECT low_watermark_at FROM feeds WHERE organization_key = $1 AND low_watermark = $2))`, organizationKey, position)
	return recordedAt, err
}

// ListPublishedTypes returns every type ever published for the given organizations.
func (db *DB) ListPublishedTypes(ctx context.Context, organizationKeys ...int64) ([]string, error) {
	return db.queryColumn[string](ctx, `SELECT DISTINCT type FROM published_types WHERE organization_key = ANY ($1) ORDER BY type`, organizationKeys)
}
