package db

import (
	"context"
	"time"

	"github.com/lib/pq"

	"github.com/hookline/hookline/internal/access"
)

// A CredentialKind is the type of a credential.
type CredentialKind string

// The kinds of credential. A Link can only be exchanged for a Session, once.
const (
	APIKey  CredentialKind = "key"
	Link    CredentialKind = "link"
	Session CredentialKind = "session"
)

// A Credential is an API key, a console link or a session. Only the hash of its token is stored.
type Credential struct {
	ID              string         `db:"id"`
	Kind            CredentialKind `db:"kind"`
	OrganizationKey *int64         `db:"organization_key"` // nil for all organizations
	OrganizationID  *string        `db:"organization_id"`
	Name            string         `db:"name"`
	Scopes          []access.Scope `db:"-"`
	Access          access.Access  `db:"-"`
	CreatedAt       time.Time      `db:"created_at"`
	ExpiresAt       *time.Time     `db:"expires_at"`
}

const selectCredentials = `
	SELECT c.id, c.kind, c.organization_key, o.id AS organization_id, c.name, c.scopes, c.created_at, c.expires_at,
		c.role, c.data_profile, c.collections
	FROM credentials c LEFT JOIN organizations o ON o.key = c.organization_key `

// A credentialRow is the scan target for selectCredentials.
type credentialRow struct {
	Credential
	ScopeArray  pq.StringArray `db:"scopes"`
	Role        access.Role    `db:"role"`
	DataProfile *string        `db:"data_profile"`
	Collections pq.StringArray `db:"collections"`
}

func (r *credentialRow) toCredential() *Credential {
	r.Scopes = mapRows(r.ScopeArray, func(name string) access.Scope { return access.Scope(name) })
	r.Access = access.Access{Role: r.Role, DataProfile: r.DataProfile, Collections: r.Collections}
	return &r.Credential
}

// GetCredential returns the unexpired credential with the given token hash, or nil.
func (db *DB) GetCredential(ctx context.Context, tokenHash []byte) (*Credential, error) {
	rows, err := db.selectStructs[credentialRow](ctx,
		selectCredentials+`WHERE c.token_hash = $1 AND (c.expires_at IS NULL OR c.expires_at > now())`, tokenHash)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return rows[0].toCredential(), nil
}

// ListAPIKeys returns an organization's keys, oldest first. With a nil
// organizationKey it returns the keys that publish for all organizations.
func (db *DB) ListAPIKeys(ctx context.Context, organizationKey *int64) ([]*Credential, error) {
	rows, err := db.selectStructs[credentialRow](ctx, selectCredentials+`
		WHERE c.kind = 'key' AND (c.organization_key = $1 OR $1 IS NULL AND c.organization_key IS NULL)
		ORDER BY c.created_at`, organizationKey)
	return mapRows(rows, (*credentialRow).toCredential), err
}

// CreateCredential inserts c and sets its CreatedAt.
func (tx *Tx) CreateCredential(ctx context.Context, c *Credential, tokenHash []byte) error {
	return tx.sql.GetContext(ctx, &c.CreatedAt, `
		INSERT INTO credentials (id, kind, token_hash, organization_key, name, scopes, role, data_profile, collections, expires_at)
		VALUES ($1, $2, $3, $4, $5, $6::text[], $7, $8, $9, $10) RETURNING created_at`,
		c.ID, c.Kind, tokenHash, c.OrganizationKey, c.Name, encodeTextArray(c.Scopes, identity),
		c.Access.Role, c.Access.DataProfile, c.Access.Collections, c.ExpiresAt)
}

// CreateLink is CreateCredential for a link that expires after ttl. It also sets c.ExpiresAt.
func (tx *Tx) CreateLink(ctx context.Context, c *Credential, tokenHash []byte, ttl time.Duration) error {
	if err := tx.sql.GetContext(ctx, &c.ExpiresAt, `SELECT now() + make_interval(secs => $1)`, ttl.Seconds()); err != nil {
		return err
	}
	return tx.CreateCredential(ctx, c, tokenHash)
}

// RevokeAPIKey deletes a key, or returns a NotFound error.
func (tx *Tx) RevokeAPIKey(ctx context.Context, id string) error {
	err := tx.sql.GetContext(ctx, new(string), `DELETE FROM credentials WHERE id = $1 AND kind = 'key' RETURNING id`, id)
	return orNotFound(err, "API key", id)
}

// RedeemLink converts an unused, unexpired link into a session that expires after ttl,
// and reports whether it found one.
func (tx *Tx) RedeemLink(ctx context.Context, linkHash, sessionHash []byte, ttl time.Duration) (bool, error) {
	rowCount, err := getRowsAffected(tx.sql.ExecContext(ctx, `
		UPDATE credentials SET kind = 'session', token_hash = $2, expires_at = now() + make_interval(secs => $3)
		WHERE token_hash = $1 AND kind = 'link' AND expires_at > now()`, linkHash, sessionHash, ttl.Seconds()))
	return rowCount > 0, err
}

// DeleteSession deletes the session with the given token hash, if it exists.
func (tx *Tx) DeleteSession(ctx context.Context, tokenHash []byte) error {
	_, err := tx.sql.ExecContext(ctx, `DELETE FROM credentials WHERE token_hash = $1 AND kind = 'session'`, tokenHash)
	return err
}

// RevokeConsoleAccess deletes the sessions and links of userName, compared
// case-insensitively, in one organization or, with a nil organizationKey, in
// all. It returns the number of unexpired sessions among them.
func (tx *Tx) RevokeConsoleAccess(ctx context.Context, organizationKey *int64, userName string) (sessionCount int, err error) {
	err = tx.sql.GetContext(ctx, &sessionCount, `
		WITH revoked AS (
			DELETE FROM credentials
			WHERE kind <> 'key' AND name ~ $2 AND ($1::bigint IS NULL OR organization_key = $1)
			RETURNING kind, expires_at
		)
		SELECT count(*) FROM revoked WHERE kind = 'session' AND expires_at > now()`,
		organizationKey, "^"+buildCaseInsensitivePattern(userName)+"$")
	return sessionCount, err
}
