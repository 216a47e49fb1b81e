package db

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"errors"
	"slices"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/webhook"
)

// settingColumns are the columns that mutations write, in the order of settingFields and settingValues.
const settingColumns = `name, origin, event_types, collections, tags, condition, payload_mode, header_names, requests_per_second,
	batch_size, secrets, previous_secret_expires_at, status, status_reason, role, data_profile, access_collections`

const settingParameters = `$2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18`

func settingFields(w *webhook.Webhook) []any {
	return append([]any{&w.Name, &w.Origin, pq.Array(&w.EventTypes), pq.Array(&w.Collections), pq.Array(&w.Tags), &w.Condition,
		&w.PayloadMode, pq.Array(&w.HeaderNames), &w.RequestsPerSecond, &w.BatchSize, &w.EncryptedSecrets,
		&w.PreviousSecretExpiresAt, &w.Status, &w.StatusReason}, accessFields(&w.Access)...)
}

func settingValues(w *webhook.Webhook) []any {
	return []any{w.ID, w.Name, w.Origin, w.EventTypes, w.Collections, w.Tags, w.Condition, w.PayloadMode, w.HeaderNames,
		w.RequestsPerSecond, w.BatchSize, w.EncryptedSecrets, w.PreviousSecretExpiresAt, w.Status, w.StatusReason,
		w.Access.Role, w.Access.DataProfile, w.Access.Collections}
}

const (
	webhookColumns = `w.id, w.organization_key, o.organization_id, o.plan, ` + settingColumns + `, created_at, updated_at, clock_timestamp(), cursor, cursor_at,
		sequence, filter_hash, state_version, consecutive_failures, consecutive_dead_letters, retries, deferrals, retry_at, last_request_at, open_stats_buckets,
		deferred_until, is_feed_turn`
	fromWebhooks = ` FROM webhooks w JOIN (SELECT key, id AS organization_id, plan FROM organizations) o ON o.key = w.organization_key `
)

// webhookFields returns the scan targets for webhookColumns. The scan is
// positional because a dispatcher runs it for every lease that it claims.
func webhookFields(w *webhook.Webhook) []any {
	statsBuckets := scanner[[]byte](func(raw []byte) (err error) {
		for i := 0; i < len(w.Stats) && len(raw) > 0; i++ {
			raw, err = w.Stats[i].Decode(raw)
		}
		return err
	})
	return slices.Concat([]any{&w.ID, &w.OrganizationKey, &w.OrganizationID, &w.Plan}, settingFields(w),
		[]any{&w.CreatedAt, &w.UpdatedAt, &w.LoadedAt, &w.Cursor, &w.CursorAt, &w.Sequence, &w.FilterHash, &w.StateVersion, &w.ConsecutiveFailures,
			&w.ConsecutiveDeadLetters, &w.Retries, &w.Deferrals, scanNullTime(&w.RetryAt), scanNullTime(&w.LastRequestAt), statsBuckets,
			scanNullTime(&w.DeferredUntil), &w.IsFeedTurn})
}

// ListWebhooksByID returns the webhooks with the given IDs. It ignores unknown IDs.
func (db *DB) ListWebhooksByID(ctx context.Context, ids ...webhook.ID) ([]*webhook.Webhook, error) {
	return db.queryRows(ctx, webhookFields, `SELECT `+webhookColumns+fromWebhooks+`WHERE w.id = ANY ($1::bigint[])`, encodeInt8Array(ids, identity))
}

// ListWebhooks returns an organization's webhooks, oldest first.
func (db *DB) ListWebhooks(ctx context.Context, organizationKey int64) ([]*webhook.Webhook, error) {
	return db.queryRows(ctx, webhookFields, `SELECT `+webhookColumns+fromWebhooks+`WHERE w.organization_key = $1 ORDER BY created_at`, organizationKey)
}

// ListTroubledWebhooks returns up to limit stopped or failing webhooks, ordered by when they entered that state.
func (db *DB) ListTroubledWebhooks(ctx context.Context, limit int) ([]*webhook.Webhook, error) {
	return db.queryRows(ctx, webhookFields, `SELECT `+webhookColumns+fromWebhooks+`
		WHERE status <> 'ACTIVE' OR failing_since IS NOT NULL ORDER BY coalesce(failing_since, updated_at) LIMIT $1`, limit)
}

// HasCommands reports whether a webhook has commands that no dispatcher has applied yet.
func (db *DB) HasCommands(ctx context.Context, id webhook.ID) (bool, error) {
	return db.queryValue[bool](ctx, `SELECT EXISTS (SELECT FROM webhooks WHERE id = $1 AND commands <> '{}')`, id)
}

// CreateWebhook inserts w with its cursor at the feed's head, which it returns.
// It fails with LimitReached if the organization already has maxWebhooks.
func (tx *Tx) CreateWebhook(ctx context.Context, w *webhook.Webhook, maxWebhooks int) (Head, error) {
	// Lock the organization before its feed, in the same order as DeleteOrganization.
	if _, err := tx.sql.ExecContext(ctx, `SELECT FROM organizations WHERE key = $1 FOR KEY SHARE`, w.OrganizationKey); err != nil {
		return Head{}, err
	}
	// The feed's row lock also serializes concurrent calls, so the count below is exact.
	head, err := incrementFeedVersion(ctx, tx.sql.Tx, w.OrganizationKey)
	if err != nil {
		return Head{}, orOrganizationDeleted(err)
	}
	w.Cursor, w.CursorAt, w.FilterHash = head.Position, head.RecordedAt, w.ComputeFilterHash(tx.sql.db.Policy().Version)
	err = tx.sql.QueryRowContext(ctx, `
		INSERT INTO webhooks (id, `+settingColumns+`, organization_key, cursor, cursor_at, filter_hash)
		SELECT $1, `+settingParameters+`, $19, $20, $21, $22
		WHERE (SELECT count(*) FROM webhooks WHERE organization_key = $19) < $23
		RETURNING created_at, updated_at`,
		append(settingValues(w), w.OrganizationKey, w.Cursor, w.CursorAt, w.FilterHash, maxWebhooks)...).Scan(&w.CreatedAt, &w.UpdatedAt)
	if errors.Is(err, sql.ErrNoRows) {
		return Head{}, apierror.New(apierror.LimitReached, "The organization's plan allows %d webhooks. Delete one before adding another.", maxWebhooks)
	}
	return head, err
}

// LockWebhook returns a webhook and locks it for UpdateWebhook. It also
// increments the feed's version, which blocks publishing to the organization
// until the transaction ends: head stays current, and every later event is
// delivered with the new settings.
func (tx *Tx) LockWebhook(ctx context.Context, id webhook.ID) (*webhook.Webhook, Head, error) {
	var w webhook.Webhook
	err := tx.sql.QueryRowContext(ctx, `SELECT `+webhookColumns+fromWebhooks+`WHERE w.id = $1 FOR NO KEY UPDATE OF w`, id).Scan(webhookFields(&w)...)
	if err != nil {
		return nil, Head{}, orNotFound(err, "webhook", id.String())
	}
	head, err := incrementFeedVersion(ctx, tx.sql.Tx, w.OrganizationKey)
	return &w, head, err
}

// UpdateWebhook stores the settings of a locked webhook, appends commands to
// its command queue, marks it due and sets its UpdatedAt.
func (tx *Tx) UpdateWebhook(ctx context.Context, w *webhook.Webhook, commands []webhook.Command) error {
	encoded := make([]string, len(commands))
	for i, command := range commands {
		text, err := json.Marshal(command)
		if err != nil {
			return err
		}
		encoded[i] = string(text)
	}
	return tx.sql.GetContext(ctx, &w.UpdatedAt, `
		UPDATE webhooks SET (`+settingColumns+`) = (`+settingParameters+`), commands = commands || $19::text[],
			due_at = now(), updated_at = now()
		WHERE id = $1 RETURNING updated_at`, append(settingValues(w), encoded)...)
}

// DeleteWebhook deletes a webhook and schedules its deliveries for deletion in
// the background. It returns the feed's head with its new version.
func (tx *Tx) DeleteWebhook(ctx context.Context, id webhook.ID) (Head, error) {
	var organizationKey int64
	err := tx.sql.GetContext(ctx, &organizationKey, `
		WITH deleted AS (DELETE FROM webhooks WHERE id = $1 RETURNING id, organization_key),
		scheduled AS (INSERT INTO pending_deletions SELECT 'deliveries', id FROM deleted)
		SELECT organization_key FROM deleted`, id)
	if err != nil {
		return Head{}, orNotFound(err, "webhook", id.String())
	}
	return incrementFeedVersion(ctx, tx.sql.Tx, organizationKey)
}

// markWebhooksDue marks the webhooks that satisfy the SQL condition where as
// due. To avoid deadlocks, every statement that waits for several webhooks
// locks them in ID order.
func markWebhooksDue(ctx context.Context, tx *sqlx.Tx, where string, args ...any) error {
	_, err := tx.ExecContext(ctx, `
		UPDATE webhooks SET due_at = now()
		WHERE id IN (SELECT id FROM webhooks WHERE `+where+` ORDER BY id FOR NO KEY UPDATE)`, args...)
	return err
}
