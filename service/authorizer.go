package service

import (
	"context"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/webhook"
)

var errNoCredential = apierror.New(apierror.AuthRequired, `Authentication is required. Send "Authorization: Bearer <key>", or use a console session.`)

// An authorizer checks the principal in a context against a requirement, and
// loads the resources that it may access. Every use case starts by calling it.
type authorizer struct {
	db            *db.DB
	organizations *ttlCache[string, *db.Organization]
}

func newAuthorizer(database *db.DB) *authorizer {
	return &authorizer{db: database, organizations: newTTLCache[string, *db.Organization]()}
}

// authorize returns the principal's permissions under the current policy, if they satisfy check.
func (a *authorizer) authorize(ctx context.Context, check requirement) (permissions, error) {
	p := permissions{principal: getPrincipal(ctx), policy: a.db.Policy().Policy}
	if p.principal == nil {
		return p, errNoCredential
	}
	return p, check(p)
}

// authorizeInOrganization is authorize for an operation on one organization's
// feed or webhooks. It also checks the organization's plan.
func (a *authorizer) authorizeInOrganization(ctx context.Context, check requirement, organizationID *string) (permissions, *db.Organization, error) {
	p, err := a.authorize(ctx, check)
	if err != nil {
		return p, nil, err
	}
	o, err := a.getOrganization(ctx, p, organizationID)
	if err != nil {
		return p, nil, err
	}
	return p, o, p.checkPlan(o.OwnPlan)
}

// authorizeLookup is authorizeInOrganization for a lookup by resource ID, for which the operator names no organization.
func (a *authorizer) authorizeLookup(ctx context.Context, check requirement) (permissions, error) {
	if p := getPrincipal(ctx); p != nil && p.isOperator {
		return a.authorize(ctx, check)
	}
	p, _, err := a.authorizeInOrganization(ctx, check, nil)
	return p, err
}

// authorizeOperator requires the operator, and returns the organization with the given ID, or nil for a nil ID.
func (a *authorizer) authorizeOperator(ctx context.Context, organizationID *string) (permissions, *db.Organization, error) {
	p, err := a.authorize(ctx, requireOperator)
	if err != nil || organizationID == nil {
		return p, nil, err
	}
	o, err := a.getOrganization(ctx, p, organizationID)
	return p, o, err
}

// authorizeWebhook returns a webhook that the principal may read and change.
func (a *authorizer) authorizeWebhook(ctx context.Context, id string) (permissions, *webhook.Webhook, error) {
	p, err := a.authorizeLookup(ctx, requireManageScope)
	if err != nil {
		return p, nil, err
	}
	if parsedID, ok := webhook.ParseID(id); ok {
		found, err := a.db.ListWebhooksByID(ctx, parsedID)
		if err != nil {
			return p, nil, err
		}
		if len(found) > 0 && p.canAccessWebhook(found[0]) {
			return p, found[0], nil
		}
	}
	return p, nil, db.NotFound("webhook", id)
}

// authorizeEnabledWebhook is authorizeWebhook for an operation that can cause
// deliveries. The plan must include webhooks, even for the operator.
func (a *authorizer) authorizeEnabledWebhook(ctx context.Context, id string) (permissions, *webhook.Webhook, error) {
	p, w, err := a.authorizeWebhook(ctx, id)
	if err == nil && !p.policy.Plan(w.Plan).Webhooks {
		return p, nil, errFeatureDisabled
	}
	return p, w, err
}

type allowCachedKey struct{}

// withCachedOrganizations lets getOrganization use its cache. It is for the periodic reauthorization of subscriptions.
func withCachedOrganizations(ctx context.Context) context.Context {
	return context.WithValue(ctx, allowCachedKey{}, true)
}

// getOrganization returns the organization with requestedID or, for nil, the principal's own.
func (a *authorizer) getOrganization(ctx context.Context, p permissions, requestedID *string) (*db.Organization, error) {
	id, err := p.resolveOrganizationID(valueOr(requestedID, ""))
	if err != nil {
		return nil, err
	}
	// A cached lookup is shared between requests, so one request must not cancel it.
	load := func(bool) (*db.Organization, error) { return a.db.GetOrganization(context.WithoutCancel(ctx), id) }
	var o *db.Organization
	if ctx.Value(allowCachedKey{}) != nil {
		o, err = a.organizations.get(id, load)
	} else {
		o, err = load(false)
	}
	if err == nil && !p.canAccessOrganization(o.Key) {
		return nil, db.NotFound("organization", id)
	}
	return o, err
}

// invalidateCache makes a change to an organization take effect on this process's subscriptions at their next reauthorization.
func (a *authorizer) invalidateCache() { a.organizations.expireAll() }
