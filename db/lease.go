package db

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/hookline/hookline/internal/webhook"
)

// ErrLeaseLost reports that a lease has expired, or that its webhook was deleted.
var ErrLeaseLost = errors.New("the lease is lost")

// A Lease grants one dispatcher exclusive ownership of a webhook. Epoch is a fencing
// token: each claim increments it and each checkpoint must match it, so a previous
// owner cannot write.
type Lease struct {
	DispatcherID    int64
	WebhookID       webhook.ID
	Epoch           int64
	OrganizationKey int64
}

// leaseFields returns the scan targets for leaseColumns. Scans in this file are
// positional because a mostly idle webhook is claimed and loaded for every event.
func leaseFields(l *Lease) []any {
	return []any{&l.DispatcherID, &l.WebhookID, &l.Epoch, &l.OrganizationKey}
}

const leaseColumns = `w.dispatcher_id, w.id, w.lease_epoch, w.organization_key`

// Webhooks are assigned by rendezvous hashing: each belongs to the live dispatcher
// with the lowest hash for it, so adding or removing a dispatcher reassigns only
// that dispatcher's webhooks. isAssigned tests webhook w against dispatcher $1.
const (
	liveDispatchers = `live AS MATERIALIZED (SELECT id FROM dispatchers WHERE NOT draining AND NOT is_expired)`
	isAssigned      = `$1 IS NOT DISTINCT FROM (SELECT id FROM live ORDER BY hashint8extended(w.id, live.id) LIMIT 1)`
)

// ClaimWebhooks leases up to limit webhooks that are assigned to dispatcher and are
// either due, or behind the head of one of the given organizations' feeds.
func (db *DB) ClaimWebhooks(ctx context.Context, dispatcher int64, organizationKeys []int64, limit int) ([]*Lease, error) {
	return db.queryRows(ctx, leaseFields, `
		WITH `+liveDispatchers+`, candidates AS (
			SELECT id FROM webhooks WHERE dispatcher_id IS NULL AND due_at <= now()
			UNION ALL
			SELECT w.id FROM feeds f, LATERAL (
				SELECT id FROM webhooks WHERE organization_key = f.organization_key
					AND dispatcher_id IS NULL AND due_at IS NULL AND status = 'ACTIVE' AND cursor < f.head OFFSET 0
			) w WHERE f.organization_key = ANY ($2::bigint[])
		), locked AS MATERIALIZED (
			SELECT id FROM webhooks WHERE id = ANY (ARRAY(SELECT id FROM candidates w WHERE `+isAssigned+` LIMIT $3)) AND dispatcher_id IS NULL
			FOR NO KEY UPDATE SKIP LOCKED
		)
		UPDATE webhooks w SET dispatcher_id = $1, lease_epoch = lease_epoch + 1, due_at = NULL
		WHERE id = ANY (ARRAY(SELECT id FROM locked)) RETURNING `+leaseColumns,
		dispatcher, encodeInt8Array(organizationKeys, identity), limit)
}

// ListFeedsNeedingDispatch returns the organization keys of feeds with a webhook that
// is behind the head but has neither a lease nor a due time, which means that a wake
// notification was lost. It also clears needs_dispatch on each feed that has been idle
// for 5 seconds and whose webhooks are all caught up, stopped or scheduled.
func (db *DB) ListFeedsNeedingDispatch(ctx context.Context) ([]int64, error) {
	return db.queryColumn[int64](ctx, `
		WITH flagged AS MATERIALIZED (
			SELECT organization_key, head, head_at, (
				SELECT bool_or(dispatcher_id IS NULL) FROM webhooks
				WHERE organization_key = f.organization_key AND status = 'ACTIVE' AND cursor < f.head AND (dispatcher_id IS NOT NULL OR due_at IS NULL)
			) AS has_unleased_webhook -- NULL if no webhook is behind
			FROM feeds f WHERE needs_dispatch
		), caught_up AS MATERIALIZED (
			SELECT f.organization_key FROM flagged, LATERAL (
				SELECT organization_key FROM feeds
				WHERE organization_key = flagged.organization_key AND head = flagged.head FOR NO KEY UPDATE SKIP LOCKED
			) f WHERE flagged.has_unleased_webhook IS NULL AND flagged.head_at NOT BETWEEN now() - interval '5 seconds' AND now() + interval '5 seconds'
		), cleared AS (
			UPDATE feeds SET needs_dispatch = false WHERE organization_key = ANY (ARRAY(SELECT organization_key FROM caught_up))
		)
		SELECT organization_key FROM flagged WHERE has_unleased_webhook`)
}

// A LeaseStatus is the stored state of a lease.
type LeaseStatus struct {
	Lease
	Head       Head
	IsAssigned bool // false if the webhook is now assigned to another dispatcher
}

// ListLeases returns all of a dispatcher's leases.
func (db *DB) ListLeases(ctx context.Context, dispatcher int64) ([]*LeaseStatus, error) {
	fields := func(s *LeaseStatus) []any {
		return append(append(leaseFields(&s.Lease), headFields(&s.Head)...), &s.IsAssigned)
	}
	return db.queryRows(ctx, fields, `
		WITH `+liveDispatchers+`
		SELECT `+leaseColumns+`, `+headColumns+`, `+isAssigned+`
		FROM webhooks w, LATERAL (SELECT * FROM feeds WHERE organization_key = w.organization_key LIMIT 1) f WHERE w.dispatcher_id = $1`, dispatcher)
}

// A LeasedWebhook is a webhook with everything that its dispatcher needs, read in one
// snapshot. RetryAt, DeferredUntil and LastRequestAt are on the local monotonic clock.
type LeasedWebhook struct {
	webhook.Webhook
	Head                   Head
	Commands               []webhook.Command
	MaxUnconfirmedSequence int64
	HasRetrying            bool
	HasPending             bool
}

// GetLeasedWebhook returns a lease's webhook, or ErrLeaseLost. Afterwards, DB.Policy
// is at least as recent as the webhook.
func (db *DB) GetLeasedWebhook(ctx context.Context, lease Lease) (*LeasedWebhook, error) {
	var leased LeasedWebhook
	var policyVersion int64
	fields := append(webhookFields(&leased.Webhook), headFields(&leased.Head)...)
	err := db.queryRow(ctx, append(fields, scanJSON(&leased.Commands), &leased.ForceAttempt, &leased.MaxUnconfirmedSequence, &leased.HasRetrying, &leased.HasPending, &policyVersion), `
		SELECT `+webhookColumns+`, `+headColumns+`, to_json(commands::json[]), force_attempt, max_unconfirmed_sequence,
			EXISTS (SELECT FROM deliveries WHERE webhook_id = $1 AND status = 'RETRYING'),
			EXISTS (SELECT FROM deliveries WHERE webhook_id = $1 AND status = 'PENDING'),
			(SELECT policy_version FROM installation WHERE singleton)
		`+fromWebhooks+` JOIN feeds f ON f.organization_key = w.organization_key
		WHERE w.id = $1 AND dispatcher_id = $2 AND lease_epoch = $3`, lease.WebhookID, lease.DispatcherID, lease.Epoch)
	leased.convertToLocalTimes(clockSample{database: leased.LoadedAt, local: time.Now()})
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil, ErrLeaseLost
	case err == nil && policyVersion != db.Policy().Version:
		err = db.RefreshPolicy(ctx)
	}
	return &leased, err
}

func (w *LeasedWebhook) convertToLocalTimes(now clockSample) {
	if w.LastRequestAt.After(now.database) { // The clock has stepped back. Restart the delays rather than extend them.
		now.database = w.LastRequestAt
	}
	w.RetryAt, w.DeferredUntil, w.LastRequestAt = now.toLocalTime(w.RetryAt), now.toLocalTime(w.DeferredUntil), now.toLocalTime(w.LastRequestAt)
}

// GetOldestUndeliveredAge returns the age in seconds of the oldest undelivered event among
// active webhooks: separately for healthy receivers, which measures Hookline's own
// lag, and for failing ones.
func (db *DB) GetOldestUndeliveredAge(ctx context.Context) (healthy, failing float64, err error) {
	err = db.queryRow(ctx, []any{&healthy, &failing}, `
		SELECT (
			SELECT greatest(extract(epoch FROM now() - min(e.recorded_at)), 0)
			FROM feeds f, LATERAL (SELECT * FROM webhooks WHERE organization_key = f.organization_key OFFSET 0) w, LATERAL (
				SELECT recorded_at FROM events WHERE organization_key = f.organization_key AND position > w.cursor ORDER BY position LIMIT 1
			) e
			WHERE f.needs_dispatch AND w.cursor < f.head AND w.status = 'ACTIVE' AND w.failing_since IS NULL AND w.requests_per_second IS NULL
				AND (w.due_at IS NULL OR w.due_at <= now())
		), (
			SELECT greatest(extract(epoch FROM now() - min(cursor_at)), 0) FROM webhooks WHERE status = 'ACTIVE' AND failing_since IS NOT NULL
		)`)
	return healthy, failing, err
}
