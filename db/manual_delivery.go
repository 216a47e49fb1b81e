package db

import (
	"context"
	"slices"
	"time"

	"github.com/hookline/hookline/internal/webhook"
)

// Tests and redeliveries are manual deliveries. A webhook's PENDING deliveries are its queue of them.

// QueueDeliveries inserts PENDING deliveries for one webhook and marks it due.
// It returns the inserted deliveries, and the feed's head with its new version.
// If deduplicateSince is not nil, it omits each event that has a redelivery
// that is still pending or was created at or after that time.
func (tx *Tx) QueueDeliveries(ctx context.Context, id webhook.ID, deliveries []*webhook.Delivery, deduplicateSince *time.Time) ([]*webhook.Delivery, Head, error) {
	var organizationKey int64
	if err := tx.sql.GetContext(ctx, &organizationKey, `UPDATE webhooks SET due_at = now() WHERE id = $1 RETURNING organization_key`, id); err != nil {
		return nil, Head{}, orNotFound(err, "webhook", id.String())
	}
	if deduplicateSince != nil {
		var duplicates []int64
		err := tx.sql.SelectContext(ctx, &duplicates, `
			SELECT position FROM deliveries
			WHERE webhook_id = $1 AND position = ANY ($2::bigint[]) AND kind = 'REDELIVERY' AND (status = 'PENDING' OR created_at >= $3)`,
			id, encodeInt8Array(deliveries, func(d *webhook.Delivery) int64 { return d.ID.Position }), *deduplicateSince)
		if err != nil {
			return nil, Head{}, err
		}
		deliveries = slices.DeleteFunc(slices.Clone(deliveries), func(d *webhook.Delivery) bool { return slices.Contains(duplicates, d.ID.Position) })
	}
	if err := writeDeliveries(ctx, tx.sql, deliveries, insertDeliveries); err != nil {
		return nil, Head{}, err
	}
	head, err := incrementFeedVersion(ctx, tx.sql.Tx, organizationKey)
	return deliveries, head, err
}

// SkipRedeliveries marks up to limit of a webhook's pending redeliveries as
// SKIPPED, with note as the reason. It returns their IDs, and the feed's head
// with its new version, by which the worker discards one that it has loaded.
func (tx *Tx) SkipRedeliveries(ctx context.Context, id webhook.ID, note string, limit int) ([]webhook.DeliveryID, Head, error) {
	var organizationKey int64
	if err := tx.sql.GetContext(ctx, &organizationKey, `SELECT organization_key FROM webhooks WHERE id = $1 FOR NO KEY UPDATE`, id); err != nil {
		return nil, Head{}, orNotFound(err, "webhook", id.String())
	}
	var skipped []webhook.DeliveryID
	err := tx.sql.SelectContext(ctx, &skipped, `
		UPDATE deliveries SET status = 'SKIPPED', note = $2 WHERE ctid = ANY (ARRAY(
			SELECT ctid FROM deliveries WHERE webhook_id = $1 AND status = 'PENDING' AND kind = 'REDELIVERY' ORDER BY created_at LIMIT $3))
		RETURNING webhook_id AS webhook, position, nonce`, id, note, limit)
	if err != nil {
		return nil, Head{}, err
	}
	head, err := incrementFeedVersion(ctx, tx.sql.Tx, organizationKey)
	return skipped, head, err
}

// GetNextManualDelivery returns the manual delivery to send next, or nil. Tests
// have priority over redeliveries, because an API call is waiting for their result.
func (db *DB) GetNextManualDelivery(ctx context.Context, id webhook.ID) (*webhook.Delivery, error) {
	const pending = `SELECT ` + deliveryColumns + ` FROM deliveries d WHERE webhook_id = $1 AND status = 'PENDING'`
	next, err := db.queryDeliveries(ctx, `
		(`+pending+` AND kind = 'TEST' ORDER BY created_at LIMIT 1) UNION ALL (`+pending+` ORDER BY created_at LIMIT 1) LIMIT 1`, id)
	if len(next) == 0 {
		return nil, err
	}
	return next[0], err
}

// ListUndelivered returns a webhook's latest dead-lettered or skipped delivery,
// created at or after since, for each of the first limit such events after
// afterPosition. It omits an event that has a later successful delivery, or a
// pending or retrying one.
func (db *DB) ListUndelivered(ctx context.Context, id webhook.ID, since time.Time, afterPosition int64, limit int) ([]*LogEntry, error) {
	return db.queryLogEntries(ctx, `
		SELECT DISTINCT ON (position) * FROM deliveries d
		WHERE webhook_id = $1 AND status IN ('DEAD_LETTERED', 'SKIPPED') AND position > $3 AND created_at >= $2
			AND position <= (SELECT cursor FROM webhooks WHERE id = $1)
			AND NOT EXISTS (
				SELECT FROM deliveries WHERE webhook_id = $1 AND position = d.position
					AND (status IN ('PENDING', 'RETRYING') OR status = 'SUCCEEDED' AND created_at >= d.created_at) OFFSET 0
			)
		ORDER BY position, created_at DESC LIMIT $4`, id, since, afterPosition, limit)
}
