package service

import (
	"context"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/policy"
)

// Catalog implements the use cases for event types.
type Catalog struct {
	db         *db.DB
	authorizer *authorizer
}

// ListEventTypes returns the event types in an organization's plan. With a nil
// organizationID, the operator gets the whole catalog.
func (s *Catalog) ListEventTypes(ctx context.Context, organizationID *string) ([]*policy.Type, error) {
	p, err := s.authorizer.authorize(ctx, requireReadScope)
	if err != nil {
		return nil, err
	}
	if p.isOperator && organizationID == nil {
		return p.policy.ListAllTypes(), nil
	}
	o, err := s.authorizer.getOrganization(ctx, p, organizationID)
	if err != nil {
		return nil, err
	}
	publishedTypes, err := s.db.ListPublishedTypes(ctx, o.Key)
	return p.policy.ListTypes(o.OwnPlan, publishedTypes), err
}
