package service

import (
	"slices"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/policy"
	"github.com/hookline/hookline/internal/webhook"
)

var errFeatureDisabled = apierror.New(apierror.FeatureDisabled, "The organization's plan does not include webhooks or the event feed. Upgrade the plan to use them.")

// permissions evaluates the access rules for one principal under one version of the policy. It does no I/O.
type permissions struct {
	*principal
	policy *policy.Policy
}

// A requirement returns an error unless the principal may perform a class of operations.
type requirement func(permissions) error

// requireAuthenticated accepts every principal: authorize has already rejected anonymous requests.
func requireAuthenticated(permissions) error { return nil }

func requireOperator(p permissions) error {
	if !p.isOperator {
		return apierror.New(apierror.Forbidden, "This operation requires the operator key or an operator session.")
	}
	return nil
}

func requirePublishScope(p permissions) error {
	if !slices.Contains(p.Scopes, access.EventsPublish) {
		return apierror.New(apierror.Forbidden, "Publishing requires an API key with the EVENTS_PUBLISH scope.")
	}
	return nil
}

func requireManageScope(p permissions) error {
	switch {
	case p.policy.SessionsOnly && p.Kind != db.Session:
		return apierror.New(apierror.SessionRequired, "The policy restricts webhooks and deliveries to admins with a console session.")
	case !slices.Contains(p.Scopes, access.WebhooksManage):
		return apierror.New(apierror.Forbidden, "Access to webhooks and deliveries requires an admin's session, or an API key with the WEBHOOKS_MANAGE scope.")
	}
	return nil
}

func requireReadScope(p permissions) error {
	if !slices.Contains(p.Scopes, access.EventsRead) && requireManageScope(p) != nil {
		return apierror.New(apierror.Forbidden, "Reading requires an API key with the EVENTS_READ scope.")
	}
	return nil
}

func requireFeedAccess(p permissions) error {
	if p.policy.ManagersOnlyFeed && !p.isOperator && requireManageScope(p) != nil {
		return apierror.New(apierror.Forbidden, "The policy restricts the event feed to credentials that may manage webhooks.")
	}
	return requireReadScope(p)
}

// checkPlan rejects everyone but the operator if plan does not include webhooks.
func (p permissions) checkPlan(plan string) error {
	if !p.isOperator && !p.policy.Plan(plan).Webhooks {
		return errFeatureDisabled
	}
	return nil
}

// resolveOrganizationID returns the normalized requestedID or, if it is blank, the ID of the principal's organization.
func (p permissions) resolveOrganizationID(requestedID string) (string, error) {
	requestedID, err := event.NormalizeText("organizationId", requestedID, event.MaxNameLength)
	switch {
	case err != nil:
		return "", err
	case p.OrganizationID != nil && (requestedID == "" || requestedID == *p.OrganizationID):
		return *p.OrganizationID, nil
	case p.OrganizationID != nil:
		return "", db.NotFound("organization", requestedID).At("organizationId")
	case requestedID == "":
		return "", apierror.Invalid("organizationId", "This credential is not bound to one organization, so organizationId is required.")
	}
	return requestedID, nil
}

func (p permissions) canAccessOrganization(organizationKey int64) bool {
	return p.isOperator || p.OrganizationKey != nil && *p.OrganizationKey == organizationKey
}

// buildEventFilter returns a predicate for the events that the principal may read in an organization with the given plan.
func (p permissions) buildEventFilter(plan string) func(*event.Event) bool {
	if p.isOperator {
		return func(*event.Event) bool { return true }
	}
	return p.policy.VisibilityFilter(plan, p.Access).Allows
}

func (p permissions) canAccessWebhook(w *webhook.Webhook) bool {
	return p.canAccessOrganization(w.OrganizationKey) && p.policy.Covers(p.Access, w.Access)
}

// canAccessDelivery also checks the event, because the webhook's access may
// have been wider when it was sent. Only the type of an expired event is known,
// so its deliveries require unrestricted access.
func (p permissions) canAccessDelivery(d *db.LogEntry) bool {
	switch {
	case !p.canAccessOrganization(d.OrganizationKey) || !p.policy.Covers(p.Access, d.WebhookAccess):
		return false
	case d.ID.Position == 0: // a test, or the entry for a dropped or expired backlog
		return true
	default:
		return p.buildEventFilter(d.Plan)(&d.EventMetadata) && (d.InFeed || p.policy.Covers(p.Access, access.Unrestricted()))
	}
}

// filterWebhooks removes, in place, the webhooks that the principal may not access.
func (p permissions) filterWebhooks(webhooks []*webhook.Webhook) []*webhook.Webhook {
	return slices.DeleteFunc(webhooks, func(w *webhook.Webhook) bool { return !p.canAccessWebhook(w) })
}

// filterDeliveries removes, in place, the deliveries that the principal may not access.
func (p permissions) filterDeliveries(deliveries []*db.LogEntry) []*db.LogEntry {
	return slices.DeleteFunc(deliveries, func(d *db.LogEntry) bool { return !p.canAccessDelivery(d) })
}
