package service

import (
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
)

func TestRevokedAPIKeyIsRejectedImmediately(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	key := must(f.APIKeys.Create(f.operator, CreateAPIKeyInput{OrganizationID: new("acme"), Name: "ci", Scopes: []access.Scope{access.WebhooksManage}}))
	ctx := must(f.Authenticator.Authenticate(t.Context(), key.Token, ""))
	viewer := must(f.Viewers.Get(ctx))
	assertEqual(t, "organization", viewer.Organization.ID, "acme")
	assertEqual(t, "effective scopes", viewer.Scopes, []access.Scope{access.EventsRead, access.WebhooksManage})

	must(f.APIKeys.Revoke(f.operator, key.APIKey.ID))
	assertCode(t, "new request", getError(f.Authenticator.Authenticate(t.Context(), key.Token, "")), apierror.AuthRequired)
	assertCode(t, "open connection", getError(f.Authenticator.BeginOperation(ctx, false)), apierror.AuthRequired)
}

func TestCreateAPIKeyRejectsInvalidInput(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	acme, read := new("acme"), []access.Scope{access.EventsRead}
	for name, input := range map[string]CreateAPIKeyInput{
		"no organization":        {Name: "ci", Scopes: read},
		"one and all":            {Name: "ci", Scopes: read, OrganizationID: acme, AllOrganizations: true},
		"read all organizations": {Name: "ci", Scopes: read, AllOrganizations: true},
		"blank name":             {Name: " ", Scopes: read, OrganizationID: acme},
		"no scope":               {Name: "ci", OrganizationID: acme},
		"expired":                {Name: "ci", Scopes: read, OrganizationID: acme, ExpiresAt: new(time.Unix(1, 0))},
		"manage without admin":   {Name: "ci", Scopes: []access.Scope{access.WebhooksManage}, OrganizationID: acme, Access: &access.Access{Role: access.Editor}},
	} {
		assertCode(t, name, getError(f.APIKeys.Create(f.operator, input)), apierror.InvalidInput)
	}
	assertEqual(t, "stored credentials", f.queryText(`SELECT count(*) FROM credentials`), "0")
}

func TestLinkCreatesOneSession(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	link := must(f.Sessions.CreateLink(f.operator, ConsoleLinkInput{OrganizationID: new("acme"), UserName: "Ada"}))
	_, linkToken, _ := strings.Cut(link.URL, "#token=")
	assertCode(t, "link as a session", getError(f.Authenticator.Authenticate(t.Context(), "", linkToken)), apierror.AuthRequired)

	token := must(f.Sessions.Create(t.Context(), linkToken))
	viewer := must(f.Viewers.Get(must(f.Authenticator.Authenticate(t.Context(), "", token))))
	assertEqual(t, "name, session and operator", []any{viewer.Name, viewer.Session, viewer.Operator}, []any{"Ada", true, false})
	assertCode(t, "second use of the link", getError(f.Sessions.Create(t.Context(), linkToken)), apierror.AuthRequired)
	assertCode(t, "session as an API key", getError(f.Authenticator.Authenticate(t.Context(), token, "")), apierror.AuthRequired)
	withNewKey := newAuthenticator(f.config.DB, testOperatorKey+"2")
	assertCode(t, "after the operator key changes", getError(withNewKey.Authenticate(t.Context(), "", token)), apierror.AuthRequired)

	assertEqual(t, "revoked sessions", must(f.Sessions.Revoke(f.operator, nil, "ada")), 1)
	assertCode(t, "revoked session", getError(f.Authenticator.Authenticate(t.Context(), "", token)), apierror.AuthRequired)
}
