package service

import (
	"context"

	"github.com/hookline/hookline/internal/expression"
)

// compileCondition returns nil for a nil or blank source. Compiling can be slow, so
// it must precede the transaction, whose lock on the feed blocks publishing.
func (s *Webhooks) compileCondition(ctx context.Context, organizationKey int64, source *string) (*expression.Condition, error) {
	if source == nil {
		return nil, nil
	}
	return expression.Compile(ctx, s.throttle.NewMeter(organizationKey), *source)
}

// compileUpdatedCondition authorizes an update that sets a webhook's condition or event types, and
// compiles the condition that the webhook will have. It returns nil for any other update.
func (s *Webhooks) compileUpdatedCondition(ctx context.Context, id string, input UpdateWebhookInput) (*expression.Condition, error) {
	if input.Condition.Value == nil && input.EventTypes.Value == nil {
		return nil, nil
	}
	_, w, err := s.authorizer.authorizeEnabledWebhook(ctx, id)
	if err != nil {
		return nil, err
	}
	if input.Condition.IsSet {
		w.Condition = input.Condition.Value
	}
	return s.compileCondition(ctx, w.OrganizationKey, w.Condition)
}
