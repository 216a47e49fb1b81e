package service

import (
	"context"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/access"
)

// A principal is an authenticated API key or console user. It is immutable, and shared between requests.
type principal struct {
	db.Credential
	isOperator bool
	tokenHash  tokenHash
}

var allScopes = []access.Scope{access.EventsPublish, access.EventsRead, access.WebhooksManage}

// operatorPrincipal is the principal of the operator key, which is not stored in the database.
var operatorPrincipal = &principal{
	isOperator: true, Kind: db.APIKey, Name: "operator", Access: access.Unrestricted(), Scopes: allScopes,
}

type principalKey struct{}

func withPrincipal(ctx context.Context, p *principal) context.Context {
	return context.WithValue(ctx, principalKey{}, p)
}

// getPrincipal returns nil for an anonymous request.
func getPrincipal(ctx context.Context) *principal {
	p, _ := ctx.Value(principalKey{}).(*principal)
	return p
}

// GetTenantKey returns the key of the authenticated principal's organization. The operator and the
// API keys for all organizations share the key 0, which no organization has.
func GetTenantKey(ctx context.Context) int64 { return valueOr(getPrincipal(ctx).OrganizationKey, 0) }
