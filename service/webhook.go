package service

import (
	"cmp"
	"context"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/cpu"
	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/webhook"
)

const maxTroubledWebhooks = 200

// Webhooks implements the use cases for webhooks. A principal can access only
// the webhooks whose access is no wider than its own.
type Webhooks struct {
	db           *db.DB
	bus          *bus.Bus
	authorizer   *authorizer
	keyring      *keyring.Keyring
	guard        egress.Guard
	chargeBytes  ChargeFunc
	throttle     *cpu.Throttle
	getCPUBudget func(context.Context) *cpu.Budget
}

// Get returns a webhook.
func (s *Webhooks) Get(ctx context.Context, id string) (*webhook.Webhook, error) {
	_, w, err := s.authorizer.authorizeWebhook(ctx, id)
	return w, err
}

// List returns an organization's webhooks, oldest first.
func (s *Webhooks) List(ctx context.Context, organizationID *string) ([]*webhook.Webhook, error) {
	p, o, err := s.authorizer.authorizeInOrganization(ctx, requireManageScope, organizationID)
	if err != nil {
		return nil, err
	}
	webhooks, err := s.db.ListWebhooks(ctx, o.Key)
	return p.filterWebhooks(webhooks), err
}

// ListTroubled returns the stopped and failing webhooks of all organizations. It requires the operator.
func (s *Webhooks) ListTroubled(ctx context.Context, first *int) ([]*webhook.Webhook, error) {
	_, authErr := s.authorizer.authorize(ctx, func(p permissions) error { return cmp.Or(requireOperator(p), requireManageScope(p)) })
	limit, limitErr := validateIntRange("first", first, defaultPageSize, 0, maxTroubledWebhooks)
	if err := cmp.Or(authErr, limitErr); err != nil {
		return nil, err
	}
	return s.db.ListTroubledWebhooks(ctx, limit)
}

// DecryptURL returns the URL, with its credentials masked, of a webhook that another use case has authorized.
func (s *Webhooks) DecryptURL(w *webhook.Webhook) (string, error) {
	secrets, err := w.DecryptSecrets(s.keyring)
	return secrets.URL, err
}

// LoadByDelivery returns the webhook of each delivery.
func (s *Webhooks) LoadByDelivery(ctx context.Context, deliveries []*db.LogEntry) (map[*db.LogEntry]*webhook.Webhook, error) {
	p, err := s.authorizer.authorize(ctx, requireManageScope)
	if err != nil {
		return nil, err
	}
	found, err := s.db.ListWebhooksByID(ctx, collectKeys(deliveries, (*db.LogEntry).WebhookID)...)
	return joinByKey(deliveries, (*db.LogEntry).WebhookID, indexBy(p.filterWebhooks(found), getWebhookID)), err
}

func getWebhookID(w *webhook.Webhook) webhook.ID { return w.ID }

func getOrganizationKey(w *webhook.Webhook) int64 { return w.OrganizationKey }
