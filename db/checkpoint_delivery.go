package db

import (
	"context"
	"time"

	"github.com/lib/pq/oid"

	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/webhook"
)

const (
	insertDeliveries = `
		INSERT INTO deliveries (webhook_id, position, nonce, sequence, created_at, event_id, thin, kind, status, event_type, style, note, test_body, attempts)
		SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::bigint[]), unnest($4::bigint[]), unnest($5::timestamptz[]),
			unnest($6::uuid[]), unnest($7::boolean[]), unnest($8::text[]), unnest($9::text[]), unnest($10::text[]), unnest($11::text[]),
			unnest($12::text[]), unnest($13::text[]), unnest($14::bytea[])`
	upsertDeliveries = insertDeliveries + `
		ON CONFLICT (webhook_id, position, nonce) DO UPDATE SET status = excluded.status, thin = excluded.thin, style = excluded.style,
			created_at = excluded.created_at, note = excluded.note, test_body = excluded.test_body, attempts = excluded.attempts
		WHERE excluded.status <> 'PENDING' OR deliveries.status = 'PENDING' -- A deferral does not undo a cancellation.`
)

func writeDeliveries(ctx context.Context, tx preparedTx, deliveries []*webhook.Delivery, query string) error {
	if len(deliveries) == 0 {
		return nil
	}
	type delivery = *webhook.Delivery
	attempts := encodeArray(oid.T_bytea, deliveries, 128, func(buf []byte, d delivery) []byte {
		return tx.db.attemptCipher.Seal(buf, d.ID.Webhook, d.Attempts)
	})
	_, err := tx.prepared(ctx, query).ExecContext(ctx,
		encodeInt8Array(deliveries, func(d delivery) webhook.ID { return d.ID.Webhook }),
		encodeInt8Array(deliveries, func(d delivery) int64 { return d.ID.Position }),
		encodeInt8Array(deliveries, func(d delivery) int64 { return d.ID.Nonce }),
		encodeInt8Array(deliveries, func(d delivery) int64 { return d.Sequence }),
		encodeTimestampArray(deliveries, func(d delivery) time.Time { return d.CreatedAt }),
		encodeUUIDArray(deliveries, func(d delivery) event.ID { return d.EventID }),
		encodeBoolArray(deliveries, func(d delivery) bool { return d.Thin }),
		encodeTextArray(deliveries, func(d delivery) webhook.Kind { return d.Kind }),
		encodeTextArray(deliveries, func(d delivery) webhook.DeliveryStatus { return d.Status }),
		encodeTextArray(deliveries, func(d delivery) string { return d.EventType }),
		encodeTextArray(deliveries, func(d delivery) payload.Style { return d.Style }),
		encodeTextArray(deliveries, func(d delivery) string { return d.Note }),
		encodeTextArray(deliveries, func(d delivery) string { return d.TestBody }),
		attempts)
	return err
}
