package service

import (
	"cmp"
	"context"
	"net/url"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
)

const (
	// SessionTTL is the lifetime of a console session.
	SessionTTL = 12 * time.Hour
	linkTTL    = 10 * time.Minute
)

// Sessions implements the use cases for console sessions and for the single-use links that create them.
type Sessions struct {
	db            *db.DB
	authenticator *Authenticator
	authorizer    *authorizer
	publicURL     *url.URL
}

// ConsoleLinkInput is the input of Sessions.CreateLink. It must set exactly one of OrganizationID and AllOrganizations.
type ConsoleLinkInput struct {
	OrganizationID   *string
	AllOrganizations bool // creates an operator session
	UserName         string
	Access           *access.Access // nil for an unrestricted admin
}

// A ConsoleLink is a console URL whose fragment holds a token for Sessions.Create.
type ConsoleLink struct {
	URL       string
	ExpiresAt time.Time
}

// CreateLink creates a console link. It requires the operator.
func (s *Sessions) CreateLink(ctx context.Context, input ConsoleLinkInput) (*ConsoleLink, error) {
	p, o, err := s.authorizer.authorizeOperator(ctx, input.OrganizationID)
	if err != nil {
		return nil, err
	}
	link, err := newCredential(p.policy, db.Link, o, input.AllOrganizations, valueOr(input.Access, access.Unrestricted()))
	if err != nil {
		return nil, err
	}
	if link.Name, err = normalizeRequiredText("userName", input.UserName); err != nil {
		return nil, err
	}
	switch {
	case o == nil && !p.policy.Covers(link.Access, access.Unrestricted()):
		return nil, apierror.Invalid("access", "An operator session cannot be restricted. Omit access, or specify an organizationId.")
	case o == nil:
		link.Scopes = allScopes
	case link.Access.Role == access.Admin:
		link.Scopes = []access.Scope{access.EventsRead, access.WebhooksManage}
	default:
		link.Scopes = []access.Scope{access.EventsRead}
	}

	token := generateToken(linkPrefix)
	hash := s.authenticator.hashConsoleToken(token)
	err = s.db.InTransaction(ctx, func(ctx context.Context, tx *db.Tx) error { return tx.CreateLink(ctx, link, hash[:], linkTTL) })
	if err != nil {
		return nil, err
	}
	linkURL := s.publicURL.JoinPath("console")
	linkURL.Fragment = "token=" + token
	return &ConsoleLink{URL: linkURL.String(), ExpiresAt: *link.ExpiresAt}, nil
}

// CreateOperatorLink creates a link to an operator session without
// authorization. It is for the process's own use, never for a request.
func (s *Sessions) CreateOperatorLink(ctx context.Context) (*ConsoleLink, error) {
	return s.CreateLink(withPrincipal(ctx, operatorPrincipal), ConsoleLinkInput{AllOrganizations: true, UserName: operatorPrincipal.Name})
}

// Create exchanges the token of a link for the token of a new session. The link itself is the authorization.
func (s *Sessions) Create(ctx context.Context, linkToken string) (string, error) {
	token := generateToken(sessionPrefix)
	linkHash, sessionHash := s.authenticator.hashConsoleToken(linkToken), s.authenticator.hashConsoleToken(token)
	err := s.db.InTransaction(db.WithTenantLimit(ctx, new(anonymousTenantKey)), func(ctx context.Context, tx *db.Tx) error {
		redeemed, err := tx.RedeemLink(ctx, linkHash[:], sessionHash[:], SessionTTL)
		if err == nil && !redeemed {
			return apierror.New(apierror.AuthRequired, "This link has already been used or has expired. Request a new one.")
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return token, nil
}

// Delete deletes the session of token, if it exists.
func (s *Sessions) Delete(ctx context.Context, token string) error {
	hash := s.authenticator.hashConsoleToken(token)
	ctx = db.WithTenantLimit(ctx, new(anonymousTenantKey))
	err := s.db.RunDurably(ctx, func() error {
		return s.db.InTransaction(ctx, func(ctx context.Context, tx *db.Tx) error { return tx.DeleteSession(ctx, hash[:]) })
	})
	if err == nil {
		s.authenticator.invalidateCache()
	}
	return err
}

// Revoke deletes a user's sessions and links in one organization or, for a nil
// organizationID, in all. It requires the operator, and returns the number of sessions.
func (s *Sessions) Revoke(ctx context.Context, organizationID *string, userName string) (sessionCount int, err error) {
	_, o, authErr := s.authorizer.authorizeOperator(ctx, organizationID)
	userName, nameErr := normalizeRequiredText("userName", userName)
	if err := cmp.Or(authErr, nameErr); err != nil {
		return 0, err
	}
	defer s.authenticator.invalidateCache() // Also after an error: the commit may have succeeded.
	err = s.db.InTransaction(ctx, func(ctx context.Context, tx *db.Tx) (err error) {
		sessionCount, err = tx.RevokeConsoleAccess(ctx, getOptionalKey(o), userName)
		return err
	})
	return sessionCount, err
}
