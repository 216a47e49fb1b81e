package resolvers

import (
	"context"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/graph"
	"github.com/hookline/hookline/service"
)

func (r queryResolver) Organization(ctx context.Context, id *string) (*db.Organization, error) {
	return nullIfNotFound(r.service.Organizations.Get(ctx, id))
}

func (r queryResolver) Organizations(ctx context.Context, search *string, first *int, after *string) (*graph.OrganizationConnection, error) {
	page, err := r.service.Organizations.List(ctx, search, first, after)
	if err != nil {
		return nil, err
	}
	return &graph.OrganizationConnection{Nodes: page.Items, Edges: toEdges(page.Items, toOrganizationEdge), PageInfo: &page.Info}, nil
}

func toOrganizationEdge(o *db.Organization) *graph.OrganizationEdge {
	return &graph.OrganizationEdge{Cursor: service.FormatOrganizationCursor(o), Node: o}
}

func (r mutationResolver) CreateOrganization(ctx context.Context, input service.CreateOrganizationInput) (*db.Organization, error) {
	return r.service.Organizations.Create(ctx, input)
}

func (r mutationResolver) UpdateOrganization(ctx context.Context, id string, input graph.UpdateOrganizationInput) (*db.Organization, error) {
	return r.service.Organizations.Update(ctx, id, service.UpdateOrganizationInput{
		Name: toOptional(input.Name), Plan: toOptional(input.Plan), AdminEmails: toOptional(input.AdminEmails),
	})
}

func (r mutationResolver) DeleteOrganization(ctx context.Context, id string) (string, error) {
	return r.service.Organizations.Delete(ctx, id)
}

func (r organizationResolver) Plan(_ context.Context, o *db.Organization) (string, error) {
	return r.service.Organizations.GetPlanName(o), nil
}

func (r organizationResolver) WebhooksEnabled(_ context.Context, o *db.Organization) (bool, error) {
	return r.service.Organizations.HasWebhooksEnabled(o), nil
}
