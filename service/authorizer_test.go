package service

import (
	"context"
	"testing"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/policy"
)

func TestUseCasesEnforceScopesAndOrganizations(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	acme, webhookID := new("acme"), f.createWebhook("acme").ID.String()
	principals := []struct {
		name string
		ctx  context.Context
	}{
		{"anonymous", t.Context()},
		{"publisher", f.authenticateNewKey("acme", access.EventsPublish, nil)},
		{"reader", f.authenticateNewKey("acme", access.EventsRead, nil)},
		{"manager", f.authenticateNewKey("acme", access.WebhooksManage, nil)},
		{"restricted manager", f.authenticateNewKey("acme", access.WebhooksManage, salesAdmin)},
		{"other organization's manager", f.authenticateNewKey("other", access.WebhooksManage, nil)},
		{"operator", f.operator},
	}
	const ok, anonymous, forbidden, notFound apierror.Code = "", apierror.AuthRequired, apierror.Forbidden, apierror.NotFound
	operatorOnly := []apierror.Code{anonymous, forbidden, forbidden, forbidden, forbidden, forbidden, ok}
	feedReaders := []apierror.Code{anonymous, forbidden, ok, ok, ok, notFound, ok}
	webhookManagers := []apierror.Code{anonymous, forbidden, forbidden, ok, notFound, notFound, ok}

	for _, tc := range []struct {
		name     string
		call     func(context.Context) error
		expected []apierror.Code // in the order of principals
	}{
		{"get organization", func(ctx context.Context) error { return getError(f.Organizations.Get(ctx, acme)) },
			[]apierror.Code{anonymous, ok, ok, ok, ok, notFound, ok}},
		{"list organizations", func(ctx context.Context) error { return getError(f.Organizations.List(ctx, nil, nil, nil)) }, operatorOnly},
		{"update organization", func(ctx context.Context) error {
			return getError(f.Organizations.Update(ctx, "acme", UpdateOrganizationInput{}))
		}, operatorOnly},
		{"list API keys", func(ctx context.Context) error { return getError(f.APIKeys.List(ctx, acme)) }, operatorOnly},
		{"create link", func(ctx context.Context) error {
			return getError(f.Sessions.CreateLink(ctx, ConsoleLinkInput{OrganizationID: acme, UserName: "ada"}))
		}, operatorOnly},
		{"revoke sessions", func(ctx context.Context) error { return getError(f.Sessions.Revoke(ctx, acme, "ada")) }, operatorOnly},
		{"list troubled webhooks", func(ctx context.Context) error { return getError(f.Webhooks.ListTroubled(ctx, nil)) }, operatorOnly},
		{"publish", func(ctx context.Context) error {
			return getError(f.Events.Publish(ctx, []*event.Input{{OrganizationID: "acme", Type: "card.created"}}, nil))
		}, []apierror.Code{anonymous, ok, forbidden, forbidden, forbidden, forbidden, ok}},
		{"list events", func(ctx context.Context) error {
			return getError(f.Events.List(ctx, ListEventsInput{OrganizationID: acme}))
		}, feedReaders},
		{"list event types", func(ctx context.Context) error { return getError(f.Catalog.ListEventTypes(ctx, acme)) }, feedReaders},
		{"create webhook", func(ctx context.Context) error { return getError(f.Webhooks.Create(ctx, newWebhookInput("acme"))) },
			[]apierror.Code{anonymous, forbidden, forbidden, ok, ok, notFound, ok}},
		{"get webhook", func(ctx context.Context) error { return getError(f.Webhooks.Get(ctx, webhookID)) }, webhookManagers},
		{"rotate secret", func(ctx context.Context) error { return getError(f.Webhooks.RotateSecret(ctx, webhookID, nil)) }, webhookManagers},
		{"redeliver failed", func(ctx context.Context) error { return getError(f.Deliveries.RedeliverFailed(ctx, webhookID, nil)) }, webhookManagers},
	} {
		for i, principal := range principals {
			assertCode(t, tc.name+" as "+principal.name, tc.call(principal.ctx), tc.expected[i])
		}
	}
}

func TestPlanWithoutWebhooksLeavesOnlyTheOperatorReadAccess(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id, manager := f.createWebhook("acme").ID.String(), f.authenticateNewKey("acme", access.WebhooksManage, nil)
	f.setPlan("acme", "free")

	assertCode(t, "manager's get", getError(f.Webhooks.Get(manager, id)), apierror.FeatureDisabled)
	assertCode(t, "manager's feed", getError(f.Events.List(manager, ListEventsInput{})), apierror.FeatureDisabled)
	assertCode(t, "operator's get", getError(f.Webhooks.Get(f.operator, id)), "")
	assertCode(t, "operator's test", getError(f.Deliveries.SendTest(f.operator, id)), apierror.FeatureDisabled)
	assertCode(t, "operator's create", getError(f.Webhooks.Create(f.operator, newWebhookInput("acme"))), apierror.FeatureDisabled)
}

func TestPolicyRestrictsManagementAndFeedToAdminSessions(t *testing.T) {
	restricted := policy.Default()
	restricted.SessionsOnly, restricted.ManagersOnlyFeed = true, true
	newPermissions := func(kind db.CredentialKind, scope access.Scope) permissions {
		return permissions{principal: &principal{Kind: kind, Scopes: []access.Scope{scope}}, policy: restricted}
	}
	operator := permissions{principal: operatorPrincipal, policy: restricted}

	assertCode(t, "key manages", requireManageScope(newPermissions(db.APIKey, access.WebhooksManage)), apierror.SessionRequired)
	assertCode(t, "operator key manages", requireManageScope(operator), apierror.SessionRequired)
	assertCode(t, "admin session manages", requireManageScope(newPermissions(db.Session, access.WebhooksManage)), "")
	assertCode(t, "viewer session reads", requireFeedAccess(newPermissions(db.Session, access.EventsRead)), apierror.Forbidden)
	assertCode(t, "admin session reads", requireFeedAccess(newPermissions(db.Session, access.WebhooksManage)), "")
	assertCode(t, "operator key reads", requireFeedAccess(operator), "")
}
