package db

import (
	"context"
	"time"
	"uuid"

	"github.com/lib/pq"

	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

// An Alert is the pending notification that a webhook was stopped automatically.
type Alert struct {
	EventID       event.ID       `db:"-"` // constant across attempts, so that the event is published once
	WebhookID     webhook.ID     `db:"webhook_id"`
	WebhookName   string         `db:"webhook_name"`
	WebhookOrigin string         `db:"webhook_origin"`
	Reason        webhook.Reason `db:"reason"`
	Published     bool           `db:"published"`
	Recipients    []string       `db:"-"` // the addresses that have not been emailed yet
	AttemptCount  int            `db:"attempt_count"`
	CreatedAt     time.Time      `db:"alert_created_at"`
	Organization  Organization   `db:"-"`
}

type alertRow struct {
	Alert
	organizationRow
	EventUUID      uuid.UUID      `db:"event_id"`
	RecipientArray pq.StringArray `db:"recipients"`
}

func (r *alertRow) toAlert() *Alert {
	r.EventID, r.Recipients, r.Alert.Organization = event.ID(r.EventUUID), r.RecipientArray, *r.toOrganization()
	return &r.Alert
}

// ClaimAlerts returns up to limit due alerts, and hides them from other callers for claimTTL.
func (db *DB) ClaimAlerts(ctx context.Context, limit int, claimTTL time.Duration) ([]*Alert, error) {
	rows, err := db.selectStructs[alertRow](ctx, `
		UPDATE alerts a SET due_at = now() + make_interval(secs => $2), attempt_count = attempt_count + 1
		FROM webhooks w JOIN organizations o ON o.key = w.organization_key
		WHERE w.id = a.webhook_id
			AND a.event_id = ANY (ARRAY(SELECT event_id FROM alerts WHERE due_at <= now() ORDER BY due_at LIMIT $1 FOR UPDATE SKIP LOCKED))
		RETURNING `+organizationColumns+`, a.event_id, a.webhook_id, w.name AS webhook_name, w.origin AS webhook_origin, a.reason, a.published,
			coalesce(a.recipients, o.admin_emails) AS recipients, a.attempt_count, a.created_at AS alert_created_at`,
		limit, claimTTL.Seconds())
	return mapRows(rows, (*alertRow).toAlert), err
}

// PostponeAlert stores a.Published and a.Recipients, and makes the alert due again
// after delay.
func (db *DB) PostponeAlert(ctx context.Context, a *Alert, delay time.Duration) error {
	_, err := db.exec(ctx, `UPDATE alerts SET published = $2, recipients = $3, due_at = now() + make_interval(secs => $4) WHERE event_id = $1`,
		a.EventID[:], a.Published, a.Recipients, delay.Seconds())
	return err
}

// DeleteAlert deletes an alert.
func (db *DB) DeleteAlert(ctx context.Context, a *Alert) error {
	_, err := db.exec(ctx, `DELETE FROM alerts WHERE event_id = $1`, a.EventID[:])
	return err
}
