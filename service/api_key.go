package service

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
)

// APIKeys implements the use cases for API keys. All require the operator.
type APIKeys struct {
	db            *db.DB
	authenticator *Authenticator
	authorizer    *authorizer
}

// List returns an organization's keys or, for a nil organizationID, the keys that publish for all organizations.
func (s *APIKeys) List(ctx context.Context, organizationID *string) ([]*db.Credential, error) {
	_, o, err := s.authorizer.authorizeOperator(ctx, organizationID)
	if err != nil {
		return nil, err
	}
	return s.db.ListAPIKeys(ctx, getOptionalKey(o))
}

// CreateAPIKeyInput is the input of APIKeys.Create. It must set exactly one of OrganizationID and AllOrganizations.
type CreateAPIKeyInput struct {
	OrganizationID   *string
	AllOrganizations bool
	Name             string
	Scopes           []access.Scope
	Access           *access.Access // nil for the lowest role that Scopes require, with no other restriction
	ExpiresAt        *time.Time
}

// An APIKeyWithToken is a new key and its token, which cannot be retrieved later.
type APIKeyWithToken struct {
	APIKey *db.Credential
	Token  string
}

// Create creates an API key.
func (s *APIKeys) Create(ctx context.Context, input CreateAPIKeyInput) (*APIKeyWithToken, error) {
	p, o, err := s.authorizer.authorizeOperator(ctx, input.OrganizationID)
	if err != nil {
		return nil, err
	}
	defaultAccess := access.Access{Role: access.Viewer}
	if slices.Contains(input.Scopes, access.WebhooksManage) {
		defaultAccess.Role = access.Admin
	}
	key, err := newCredential(p.policy, db.APIKey, o, input.AllOrganizations, valueOr(input.Access, defaultAccess))
	if err != nil {
		return nil, err
	}
	key.Scopes, key.ExpiresAt = deduplicate(input.Scopes), input.ExpiresAt
	key.Name, err = normalizeRequiredText("name", input.Name)
	if err := cmp.Or(err, validateAPIKey(key, s.db.Now())); err != nil {
		return nil, err
	}
	token := generateToken(apiKeyPrefix)
	hash := hashAPIKey(token)
	err = s.db.InTransaction(ctx, func(ctx context.Context, tx *db.Tx) error { return tx.CreateCredential(ctx, key, hash[:]) })
	if err != nil {
		return nil, err
	}
	return &APIKeyWithToken{APIKey: key, Token: token}, nil
}

func validateAPIKey(key *db.Credential, now time.Time) error {
	switch {
	case len(key.Scopes) == 0:
		return apierror.Invalid("scopes", "An API key requires at least one scope.")
	case key.OrganizationKey == nil && !slices.Equal(key.Scopes, []access.Scope{access.EventsPublish}):
		return apierror.Invalid("scopes", "An API key for all organizations can have only the EVENTS_PUBLISH scope.")
	case slices.Contains(key.Scopes, access.WebhooksManage) && key.Access.Role != access.Admin:
		return apierror.Invalid("access.role", "The WEBHOOKS_MANAGE scope requires the ADMIN role.")
	case key.ExpiresAt != nil && key.ExpiresAt.Before(now):
		return apierror.Invalid("expiresAt", "expiresAt is in the past.")
	}
	return nil
}

// Revoke deletes an API key, and returns its normalized ID.
func (s *APIKeys) Revoke(ctx context.Context, id string) (string, error) {
	_, authErr := s.authorizer.authorize(ctx, requireOperator)
	id, idErr := normalizeRequiredText("id", strings.ToLower(id))
	if err := cmp.Or(authErr, idErr); err != nil {
		return "", err
	}
	defer s.authenticator.invalidateCache() // Also after an error: the commit may have succeeded.
	return id, s.db.InTransaction(ctx, func(ctx context.Context, tx *db.Tx) error { return tx.RevokeAPIKey(ctx, id) })
}
