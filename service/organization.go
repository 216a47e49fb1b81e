package service

import (
	"cmp"
	"context"
	"encoding/base64"
	"strings"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

const maxOrganizationsPageSize = 1000

// Organizations implements the use cases for organizations. Only the operator may list or change them.
type Organizations struct {
	db            *db.DB
	bus           *bus.Bus
	authenticator *Authenticator
	authorizer    *authorizer
}

// Get returns the organization with the given ID or, for nil, the principal's own.
func (s *Organizations) Get(ctx context.Context, id *string) (*db.Organization, error) {
	p, err := s.authorizer.authorize(ctx, requireAuthenticated)
	if err != nil {
		return nil, err
	}
	return s.authorizer.getOrganization(ctx, p, id)
}

// List returns a page of the organizations whose ID or name contains search, ordered by ID.
func (s *Organizations) List(ctx context.Context, search *string, first *int, after *string) (*Page[*db.Organization], error) {
	if _, err := s.authorizer.authorize(ctx, requireOperator); err != nil {
		return nil, err
	}
	limit, limitErr := validateIntRange("first", first, defaultPageSize, 0, maxOrganizationsPageSize)
	searchText, searchErr := event.NormalizeText("search", valueOr(search, ""), event.MaxNameLength)
	afterID, cursorErr := parseOrganizationCursor(valueOr(after, ""))
	if err := cmp.Or(limitErr, searchErr, cursorErr); err != nil {
		return nil, err
	}
	found, err := s.db.SearchOrganizations(ctx, searchText, afterID, limit+1)
	if err != nil {
		return nil, err
	}
	items := found[:min(len(found), limit)]
	info := PageInfo{HasNextPage: len(found) > limit, HasPreviousPage: afterID != ""}
	if len(items) > 0 {
		info.StartCursor, info.EndCursor = new(FormatOrganizationCursor(items[0])), new(FormatOrganizationCursor(items[len(items)-1]))
	}
	return &Page[*db.Organization]{Items: items, Info: info}, nil
}

// FormatOrganizationCursor returns the cursor of o in Organizations.List.
func FormatOrganizationCursor(o *db.Organization) string {
	return base64.RawURLEncoding.EncodeToString([]byte(o.ID))
}

func parseOrganizationCursor(cursor string) (string, error) {
	decoded, decodeErr := base64.RawURLEncoding.DecodeString(strings.TrimSpace(cursor))
	id, err := event.NormalizeText("after", string(decoded), event.MaxNameLength)
	if decodeErr != nil || err != nil {
		return "", errInvalidCursor
	}
	return id, nil
}

// LoadByWebhook returns the organization of each webhook.
func (s *Organizations) LoadByWebhook(ctx context.Context, webhooks []*webhook.Webhook) (map[*webhook.Webhook]*db.Organization, error) {
	found, err := s.db.ListOrganizationsByKey(ctx, collectKeys(webhooks, getOrganizationKey))
	return joinByKey(webhooks, getOrganizationKey, indexBy(found, func(o *db.Organization) int64 { return o.Key })), err
}

// GetPlanName returns the name of the plan that applies to o under the current policy.
func (s *Organizations) GetPlanName(o *db.Organization) string {
	return s.db.Policy().PlanName(o.OwnPlan)
}

// HasWebhooksEnabled reports whether the plan of o includes webhooks and the feed.
func (s *Organizations) HasWebhooksEnabled(o *db.Organization) bool {
	return s.db.Policy().Plan(o.OwnPlan).Webhooks
}
