package db

import (
	"context"
	"time"
	"uuid"

	"github.com/lib/pq"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/webhook"
)

const deliveryColumns = `d.webhook_id, d.position, d.nonce, d.sequence, d.created_at, d.event_id, d.thin, d.kind, d.status,
	d.event_type, d.style, d.note, d.test_body, d.attempts`

// attemptsSizeSQL is the uncompressed size of d.attempts, which the header of the encrypted format contains.
const attemptsSizeSQL = `CASE WHEN substring(d.attempts FOR 1) = '\x02'
	THEN ('x' || encode(substring(d.attempts FROM 2 FOR 4), 'hex'))::bit(32)::bigint ELSE octet_length(d.attempts) END`

// A deliveryKeyRow is the scan target for the primary key of deliveries.
type deliveryKeyRow struct {
	Webhook  webhook.ID `db:"webhook_id"`
	Position int64      `db:"position"`
	Nonce    int64      `db:"nonce"`
}

// A deliveryRow is the scan target for deliveryColumns.
type deliveryRow struct {
	deliveryKeyRow
	Sequence  int64                  `db:"sequence"`
	CreatedAt time.Time              `db:"created_at"`
	EventID   uuid.UUID              `db:"event_id"`
	Thin      bool                   `db:"thin"`
	Kind      webhook.Kind           `db:"kind"`
	Status    webhook.DeliveryStatus `db:"status"`
	EventType string                 `db:"event_type"`
	Style     payload.Style          `db:"style"`
	Note      string                 `db:"note"`
	TestBody  string                 `db:"test_body"`
	Attempts  []byte                 `db:"attempts"`
}

func (r *deliveryRow) toDelivery(cipher *webhook.AttemptCipher) (*webhook.Delivery, error) {
	attempts, err := cipher.Open(r.Attempts, r.Webhook)
	return &webhook.Delivery{
		ID: webhook.DeliveryID(r.deliveryKeyRow), Sequence: r.Sequence, CreatedAt: r.CreatedAt, EventID: event.ID(r.EventID),
		Thin: r.Thin, Kind: r.Kind, Status: r.Status, EventType: r.EventType, Style: r.Style, Note: r.Note,
		TestBody: r.TestBody, Attempts: attempts, IsStored: true,
	}, err
}

// queryDeliveries runs a query that selects deliveryColumns.
func (db *DB) queryDeliveries(ctx context.Context, query string, args ...any) ([]*webhook.Delivery, error) {
	rows, err := db.selectStructs[deliveryRow](ctx, query, args...)
	if err != nil {
		return nil, err
	}
	return db.decryptRows(rows, (*deliveryRow).toDelivery)
}

// A logEntryRow is the scan target of queryLogEntries.
type logEntryRow struct {
	deliveryRow
	NextAttemptAt     *time.Time     `db:"next_attempt_at"`
	OrganizationKey   int64          `db:"organization_key"`
	Plan              string         `db:"plan"`
	InFeed            bool           `db:"in_feed"`
	Collection        string         `db:"collection"`
	DataClass         string         `db:"data_class"`
	MinRole           access.Role    `db:"min_role"`
	DataBytes         int            `db:"data_bytes"`
	Role              access.Role    `db:"role"`
	DataProfile       *string        `db:"data_profile"`
	AccessCollections pq.StringArray `db:"access_collections"`
}

func (r *logEntryRow) toLogEntry(cipher *webhook.AttemptCipher) (*LogEntry, error) {
	delivery, err := r.toDelivery(cipher)
	return &LogEntry{
		Delivery: *delivery, NextAttemptAt: r.NextAttemptAt, OrganizationKey: r.OrganizationKey, Plan: r.Plan,
		WebhookAccess: access.Access{Role: r.Role, DataProfile: r.DataProfile, Collections: r.AccessCollections},
		InFeed:        r.InFeed, DataBytes: r.DataBytes,
		EventMetadata: event.Event{Type: r.EventType, Collection: r.Collection, DataClass: r.DataClass, MinRole: r.MinRole},
	}, err
}

// queryLogEntries joins the rows of deliveries that subquery selects with their
// webhooks and events, and returns them newest first.
func (db *DB) queryLogEntries(ctx context.Context, subquery string, args ...any) ([]*LogEntry, error) {
	rows, err := db.selectStructs[logEntryRow](ctx, `
		SELECT `+deliveryColumns+`,
			CASE WHEN d.status = 'RETRYING' AND w.status = 'ACTIVE' THEN coalesce(w.retry_at, now()) END AS next_attempt_at,
			w.organization_key, (SELECT plan FROM organizations WHERE key = w.organization_key), e.type IS NOT NULL AS in_feed,
			coalesce(e.collection, '') AS collection, coalesce(e.data_class, '') AS data_class, coalesce(e.min_role, '') AS min_role,
			coalesce(octet_length(e.data), 0) AS data_bytes, w.role, w.data_profile, w.access_collections
		FROM (`+subquery+`) d
		CROSS JOIN LATERAL (SELECT * FROM webhooks WHERE id = d.webhook_id LIMIT 1) w
		LEFT JOIN LATERAL (SELECT * FROM events WHERE organization_key = w.organization_key AND `+atPosition(`d.position`)+` LIMIT 1) e ON true
		ORDER BY d.created_at DESC, d.nonce DESC`, args...)
	if err != nil {
		return nil, err
	}
	return db.decryptRows(rows, (*logEntryRow).toLogEntry)
}

// decryptRows is mapRows for rows that contain attempts.
func (db *DB) decryptRows[Row, T any](rows []Row, convert func(Row, *webhook.AttemptCipher) (T, error)) (items []T, err error) {
	for _, row := range rows {
		item, err := convert(row, db.attemptCipher)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}
