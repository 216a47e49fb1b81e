package db

import (
	"context"
	"time"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

// A LogEntry is a delivery with the attributes needed to authorize reading it.
type LogEntry struct {
	webhook.Delivery
	NextAttemptAt *time.Time

	OrganizationKey int64
	Plan            string
	WebhookAccess   access.Access
	InFeed          bool        // its event has not expired
	EventMetadata   event.Event // the event's type, collection, data class and minimum role
	DataBytes       int         // the size of the event's data
}

// WebhookID returns the ID of the delivery's webhook.
func (e *LogEntry) WebhookID() webhook.ID { return e.ID.Webhook }

// ListDeliveriesByID returns the deliveries with the given IDs. It ignores unknown
// IDs.
func (db *DB) ListDeliveriesByID(ctx context.Context, ids ...webhook.DeliveryID) ([]*LogEntry, error) {
	type id = webhook.DeliveryID
	return db.queryLogEntries(ctx, `
		SELECT d.* FROM unnest($1::bigint[], $2::bigint[], $3::bigint[]) id (webhook_id, position, nonce), LATERAL (
			SELECT * FROM deliveries WHERE webhook_id = id.webhook_id AND nonce = id.nonce AND `+atPosition(`id.position`)+` LIMIT 1
		) d`,
		encodeInt8Array(ids, func(id id) webhook.ID { return id.Webhook }),
		encodeInt8Array(ids, func(id id) int64 { return id.Position }),
		encodeInt8Array(ids, func(id id) int64 { return id.Nonce }))
}

// ListDeliveriesOfEvents returns the deliveries of the given events, to any webhook.
func (db *DB) ListDeliveriesOfEvents(ctx context.Context, ids []event.ID) ([]*LogEntry, error) {
	return db.queryLogEntries(ctx, `
		SELECT d.* FROM events e JOIN webhooks w USING (organization_key), LATERAL (
			SELECT * FROM deliveries WHERE webhook_id = w.id AND `+atPosition(`e.position`)+` OFFSET 0
		) d WHERE e.id = ANY ($1::uuid[])`, encodeUUIDArray(ids, identity))
}

// ListBlockingDeliveries returns the retrying delivery with the lowest sequence number
// of each given webhook that has one.
func (db *DB) ListBlockingDeliveries(ctx context.Context, ids []webhook.ID) ([]*BlockingDelivery, error) {
	type blockingRow struct {
		deliveryKeyRow
		Count      int       `db:"count"`
		RecordedAt time.Time `db:"recorded_at"`
	}
	rows, err := db.selectStructs[blockingRow](ctx, `
		SELECT w.id AS webhook_id, d.position, d.nonce, d.count,
			coalesce((SELECT recorded_at FROM events WHERE organization_key = w.organization_key AND `+atPosition(`d.position`)+` LIMIT 1), d.created_at) AS recorded_at
		FROM webhooks w, LATERAL (
			SELECT position, nonce, created_at, count(*) OVER () FROM deliveries
			WHERE webhook_id = w.id AND status = 'RETRYING' ORDER BY sequence LIMIT 1
		) d WHERE w.id = ANY ($1::bigint[])`, encodeInt8Array(ids, identity))
	return mapRows(rows, func(r *blockingRow) *BlockingDelivery {
		return &BlockingDelivery{ID: webhook.DeliveryID(r.deliveryKeyRow), Count: r.Count, RecordedAt: r.RecordedAt}
	}), err
}

// A BlockingDelivery is a retrying delivery that blocks its webhook's later events.
type BlockingDelivery struct {
	ID         webhook.DeliveryID
	Count      int // the number of retrying deliveries, including this one
	RecordedAt time.Time
}

// ListRetryingDeliveries returns a webhook's retrying deliveries in sequence order.
func (db *DB) ListRetryingDeliveries(ctx context.Context, id webhook.ID) ([]*webhook.Delivery, error) {
	return db.queryDeliveries(ctx,
		`SELECT `+deliveryColumns+` FROM deliveries d WHERE webhook_id = $1 AND status = 'RETRYING' ORDER BY sequence`, id)
}
