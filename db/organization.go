package db

import (
	"context"
	"database/sql"
	"errors"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/lib/pq"

	"github.com/hookline/hookline/internal/apierror"
)

// An Organization is one of the operator's customers.
type Organization struct {
	Key         int64     `db:"key"` // random and never reused, unlike ID
	ID          string    `db:"id"`
	Name        string    `db:"name"`
	OwnPlan     string    `db:"plan"` // empty for the policy's default plan
	AdminEmails []string  `db:"-"`
	CreatedAt   time.Time `db:"created_at"`
}

const organizationColumns = `o.key, o.id, o.name, o.plan, o.admin_emails, o.created_at`

// An organizationRow is the scan target for organizationColumns.
type organizationRow struct {
	Organization
	AdminEmailArray pq.StringArray `db:"admin_emails"`
}

func (r *organizationRow) toOrganization() *Organization {
	r.AdminEmails = r.AdminEmailArray
	return &r.Organization
}

// GetOrganization returns the organization with the given ID, or a NotFound error.
func (db *DB) GetOrganization(ctx context.Context, id string) (*Organization, error) {
	row, err := db.getStruct[organizationRow](ctx, `SELECT `+organizationColumns+` FROM organizations o WHERE id = $1`, id)
	if err != nil {
		return nil, orNotFound(err, "organization", id)
	}
	return row.toOrganization(), nil
}

// ListOrganizationsByKey returns the organizations with the given keys. It ignores unknown keys.
func (db *DB) ListOrganizationsByKey(ctx context.Context, keys []int64) ([]*Organization, error) {
	rows, err := db.selectStructs[organizationRow](ctx, `SELECT `+organizationColumns+` FROM organizations o WHERE key = ANY ($1)`, keys)
	return mapRows(rows, (*organizationRow).toOrganization), err
}

// SearchOrganizations returns up to limit organizations after afterID, ordered
// by ID, whose ID or name contains search. The match is case-insensitive.
func (db *DB) SearchOrganizations(ctx context.Context, search, afterID string, limit int) ([]*Organization, error) {
	rows, err := db.selectStructs[organizationRow](ctx, `
		SELECT `+organizationColumns+` FROM organizations o WHERE id > $2 AND (name ~ $1 OR id ~ $1) ORDER BY id LIMIT $3`,
		buildCaseInsensitivePattern(search), afterID, limit)
	return mapRows(rows, (*organizationRow).toOrganization), err
}

// buildCaseInsensitivePattern returns a regular expression that matches text in
// any letter case. In the C locale, PostgreSQL's lower and ILIKE fold only ASCII.
func buildCaseInsensitivePattern(text string) string {
	var pattern strings.Builder
	for _, r := range text {
		if unicode.SimpleFold(r) == r {
			pattern.WriteString(regexp.QuoteMeta(string(r)))
			continue
		}
		cases := []rune{r}
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			cases = append(cases, other)
		}
		pattern.WriteString("[" + string(cases) + "]")
	}
	return pattern.String()
}

// CreateOrganization inserts o with an empty feed, and sets its Key and
// CreatedAt. An empty ID is replaced with the next unused integer.
func (tx *Tx) CreateOrganization(ctx context.Context, o *Organization) error {
	for {
		var row organizationRow
		err := tx.sql.GetContext(ctx, &row, `
			WITH o AS (
				INSERT INTO organizations (key, id, name, plan, admin_emails)
				VALUES ($1, coalesce(nullif($2, ''), nextval('organization_numbers')::text), $3, $4, coalesce($5::text[], '{}'))
				ON CONFLICT (id) DO NOTHING RETURNING *
			), feed AS (
				INSERT INTO feeds (organization_key) SELECT key FROM o
			)
			SELECT `+organizationColumns+` FROM o`,
			NewKey(), o.ID, o.Name, o.OwnPlan, o.AdminEmails)
		switch {
		case err == nil:
			*o = *row.toOrganization()
			return nil
		case !errors.Is(err, sql.ErrNoRows):
			return err
		case o.ID != "":
			return apierror.New(apierror.Conflict, "An organization with the ID %q already exists.", o.ID).At("id")
		}
	}
}

// LockOrganization returns an organization and locks it for UpdateOrganization.
func (tx *Tx) LockOrganization(ctx context.Context, id string) (*Organization, error) {
	var row organizationRow
	err := tx.sql.GetContext(ctx, &row, `SELECT `+organizationColumns+` FROM organizations o WHERE id = $1 FOR NO KEY UPDATE`, id)
	if err != nil {
		return nil, orNotFound(err, "organization", id)
	}
	return row.toOrganization(), nil
}

// UpdateOrganization stores the name, plan and admin emails of a locked
// organization. The plan determines which events its webhooks receive, so it
// also marks them due, and returns the feed's head with its new version.
func (tx *Tx) UpdateOrganization(ctx context.Context, o *Organization) (Head, error) {
	_, err := tx.sql.ExecContext(ctx, `UPDATE organizations SET name = $2, plan = $3, admin_emails = coalesce($4::text[], '{}') WHERE key = $1`,
		o.Key, o.Name, o.OwnPlan, o.AdminEmails)
	if err != nil {
		return Head{}, err
	}
	if err := markWebhooksDue(ctx, tx.sql.Tx, `organization_key = $1`, o.Key); err != nil {
		return Head{}, err
	}
	return incrementFeedVersion(ctx, tx.sql.Tx, o.Key)
}

// DeleteOrganization deletes an organization with its credentials and webhooks,
// and schedules its events and deliveries for deletion in the background. It
// returns the feed's last head.
func (tx *Tx) DeleteOrganization(ctx context.Context, id string) (Head, error) {
	var key int64
	if err := tx.sql.GetContext(ctx, &key, `SELECT key FROM organizations WHERE id = $1 FOR UPDATE`, id); err != nil {
		return Head{}, orNotFound(err, "organization", id)
	}
	_, err := tx.sql.ExecContext(ctx, `
		WITH locked_webhooks AS (SELECT id FROM webhooks WHERE organization_key = $1 ORDER BY id FOR UPDATE)
		INSERT INTO pending_deletions SELECT 'deliveries', id FROM locked_webhooks UNION ALL SELECT 'feed', $1`, key)
	if err != nil {
		return Head{}, err
	}
	head, err := incrementFeedVersion(ctx, tx.sql.Tx, key)
	if err != nil {
		return Head{}, err
	}
	_, err = tx.sql.ExecContext(ctx, `DELETE FROM organizations WHERE key = $1`, key)
	return head, err
}
