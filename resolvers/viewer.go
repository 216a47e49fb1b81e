package resolvers

import (
	"context"

	"github.com/hookline/hookline/internal/policy"
	"github.com/hookline/hookline/service"
)

func (r queryResolver) Viewer(ctx context.Context) (*service.Viewer, error) {
	return r.service.Viewers.Get(ctx)
}

func (r queryResolver) Policy(ctx context.Context) (*service.PolicySummary, error) {
	return r.service.Viewers.GetPolicy(ctx)
}

func (r queryResolver) EventTypes(ctx context.Context, organizationID *string) ([]*policy.Type, error) {
	return r.service.Catalog.ListEventTypes(ctx, organizationID)
}

func (eventTypeResolver) Description(_ context.Context, t *policy.Type) (*string, error) {
	return nullIfZero(t.Description)
}
