package service

import (
	"context"
	"crypto/subtle"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/apierror"
)

var (
	errInvalidAPIKey  = apierror.New(apierror.AuthRequired, "The API key is unknown, revoked or expired. Check it, or request a new one from the operator.")
	errInvalidSession = apierror.New(apierror.AuthRequired, "The session has expired or was revoked. Open the console with a new link.")
)

// Keys for db.WithTenantLimit that belong to no organization. The requests that
// use one share as many database connections as one organization gets.
const (
	unknownTokenTenantKey int64 = 0  // lookups of tokens that are not cached
	anonymousTenantKey    int64 = -1 // creating and deleting sessions
)

// An Authenticator resolves tokens to principals, and limits their request rate.
type Authenticator struct {
	db              *db.DB
	operatorKeyHash tokenHash
	principals      *ttlCache[tokenHash, *principal]
	rateLimiter     *rateLimiter
}

func newAuthenticator(database *db.DB, operatorKey string) *Authenticator {
	return &Authenticator{
		db: database, operatorKeyHash: hashAPIKey(operatorKey),
		principals: newTTLCache[tokenHash, *principal](), rateLimiter: newRateLimiter(),
	}
}

// Authenticate returns a context that carries the principal of apiKey or, if
// that is empty, of sessionToken. If both are empty, the request is anonymous.
func (a *Authenticator) Authenticate(ctx context.Context, apiKey, sessionToken string) (context.Context, error) {
	if apiKey == "" && sessionToken == "" {
		return ctx, a.rateLimiter.acquire(anonymousRequests)
	}
	kind, hash := db.APIKey, hashAPIKey(apiKey)
	if apiKey == "" {
		kind, hash = db.Session, a.hashConsoleToken(sessionToken)
	} else if subtle.ConstantTimeCompare(hash[:], a.operatorKeyHash[:]) == 1 {
		return withPrincipal(ctx, operatorPrincipal), nil
	}
	p, err := a.findPrincipal(ctx, kind, hash)
	return withPrincipal(ctx, p), err
}

// BeginOperation must precede each operation, with the context from
// Authenticate. It revalidates the credential and applies the rate limit, from
// which the operator and publish-only operations are exempt. The returned
// context limits the organization's database connections.
func (a *Authenticator) BeginOperation(ctx context.Context, isPublishOnly bool) (context.Context, error) {
	p := getPrincipal(ctx)
	if p == nil {
		return ctx, a.rateLimiter.acquire(anonymousOperations)
	}
	err := a.revalidateCredential(ctx)
	if err == nil && !p.isOperator && !isPublishOnly {
		err = a.rateLimiter.acquire(newRateLimitKey(p))
	}
	return db.WithTenantLimit(ctx, p.OrganizationKey), err
}

// revalidateCredential fails if the principal's credential has expired or been
// revoked since Authenticate, which a websocket calls only once.
func (a *Authenticator) revalidateCredential(ctx context.Context) error {
	p := getPrincipal(ctx)
	if p == nil || p == operatorPrincipal {
		return nil
	}
	_, err := a.findPrincipal(ctx, p.Kind, p.tokenHash)
	return err
}

func (a *Authenticator) findPrincipal(ctx context.Context, kind db.CredentialKind, hash tokenHash) (*principal, error) {
	errInvalid := errInvalidAPIKey
	if kind == db.Session {
		errInvalid = errInvalidSession
	}
	p, err := a.principals.get(hash, func(isRefresh bool) (*principal, error) {
		// A flood of invalid tokens must neither exhaust the connections nor delay a key that is in use.
		ctx := db.WithTenantLimit(context.WithoutCancel(ctx), new(unknownTokenTenantKey))
		if isRefresh {
			ctx = db.WithoutTenantLimit(ctx)
		}
		credential, err := a.db.GetCredential(ctx, hash[:])
		if err != nil {
			return nil, err
		} else if credential == nil {
			return nil, errInvalid
		}
		isOperator := credential.Kind == db.Session && credential.OrganizationKey == nil
		return &principal{Credential: *credential, isOperator: isOperator, tokenHash: hash}, nil
	})
	if err == nil && (p.Kind != kind || p.ExpiresAt != nil && p.ExpiresAt.Before(a.db.Now())) {
		return nil, errInvalid
	}
	return p, err
}

// invalidateCache makes a revocation take effect immediately in this process.
func (a *Authenticator) invalidateCache() { a.principals.expireAll() }
