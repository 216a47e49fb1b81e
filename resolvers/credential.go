package resolvers

import (
	"context"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/service"
)

func (r queryResolver) APIKeys(ctx context.Context, organizationID *string) ([]*db.Credential, error) {
	return r.service.APIKeys.List(ctx, organizationID)
}

func (r mutationResolver) CreateAPIKey(ctx context.Context, input service.CreateAPIKeyInput) (*service.APIKeyWithToken, error) {
	return r.service.APIKeys.Create(ctx, input)
}

func (r mutationResolver) RevokeAPIKey(ctx context.Context, id string) (string, error) {
	return r.service.APIKeys.Revoke(ctx, id)
}

func (r mutationResolver) CreateConsoleLink(ctx context.Context, input service.ConsoleLinkInput) (*service.ConsoleLink, error) {
	return r.service.Sessions.CreateLink(ctx, input)
}

func (r mutationResolver) RevokeConsoleAccess(ctx context.Context, organizationID *string, userName string) (int, error) {
	return r.service.Sessions.Revoke(ctx, organizationID, userName)
}
