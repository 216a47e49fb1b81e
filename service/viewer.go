package service

import (
	"context"
	"maps"
	"slices"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/access"
)

// A Viewer describes the principal of a request.
type Viewer struct {
	Name         string
	Operator     bool
	Session      bool
	Organization *db.Organization // nil if the credential spans all organizations
	Access       access.Access
	Scopes       []access.Scope // those that are effective under the policy, which can differ from those granted
}

// Viewers implements the use cases that are open to every principal.
type Viewers struct {
	authorizer *authorizer
}

// Get describes the principal of ctx.
func (s *Viewers) Get(ctx context.Context) (*Viewer, error) {
	p, err := s.authorizer.authorize(ctx, requireAuthenticated)
	if err != nil {
		return nil, err
	}
	viewer := &Viewer{Name: p.Name, Operator: p.isOperator, Session: p.Kind == db.Session, Access: p.Access}
	requirements := map[access.Scope]requirement{
		access.EventsPublish: requirePublishScope, access.EventsRead: requireFeedAccess, access.WebhooksManage: requireManageScope,
	}
	for _, scope := range allScopes {
		if requirements[scope](p) == nil {
			viewer.Scopes = append(viewer.Scopes, scope)
		}
	}
	if p.OrganizationKey != nil {
		viewer.Organization, err = s.authorizer.getOrganization(ctx, p, nil)
	}
	return viewer, err
}

// A PolicySummary is the part of the policy that every principal may read.
type PolicySummary struct {
	APIVersion       string
	HeaderPrefix     string
	SessionsOnly     bool
	ManagersOnlyFeed bool
	Plans            []string // sorted names
	DataProfiles     []string // sorted names
}

// GetPolicy returns a summary of the current policy.
func (s *Viewers) GetPolicy(ctx context.Context) (*PolicySummary, error) {
	p, err := s.authorizer.authorize(ctx, requireAuthenticated)
	if err != nil {
		return nil, err
	}
	return &PolicySummary{
		APIVersion: p.policy.APIVersion, HeaderPrefix: p.policy.HeaderPrefix,
		SessionsOnly: p.policy.SessionsOnly, ManagersOnlyFeed: p.policy.ManagersOnlyFeed,
		Plans: slices.Sorted(maps.Keys(p.policy.Plans)), DataProfiles: slices.Sorted(maps.Keys(p.policy.DataProfiles)),
	}, nil
}
