package executor

import (
	"net/http"
	"time"

	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/policy"
	"github.com/hookline/hookline/internal/webhook"
)

// A Target is a webhook's settings, decrypted and parsed for sending. It is immutable.
type Target struct {
	hook     *webhook.Webhook
	url      string
	endpoint *egress.Endpoint
	builder  *payload.Builder
	redactor webhook.Redactor
	timeout  time.Duration
}

// NewTarget prepares hook, which must not be modified afterwards.
func NewTarget(hook *webhook.Webhook, p *policy.Policy, keys *keyring.Keyring) (*Target, error) {
	secrets, err := hook.DecryptSecrets(keys)
	if err != nil {
		return nil, err
	}
	builder, err := hook.NewPayloadBuilder(secrets, p)
	if err != nil {
		return nil, err
	}
	endpoint, err := egress.ParseEndpoint(secrets.URL)
	if err != nil {
		return nil, err
	}
	return &Target{hook: hook, url: secrets.URL, endpoint: endpoint, builder: builder, redactor: secrets.NewRedactor(), timeout: p.Delivery.Timeout}, nil
}

func (t *Target) build(deliveries []*webhook.OpenDelivery, attemptNumber int, now time.Time) (http.Header, payload.Body) {
	items, ids := make([]payload.Item, len(deliveries)), make([]webhook.DeliveryID, len(deliveries))
	for i, d := range deliveries {
		items[i], ids[i] = payload.Item{Event: d.Event, Sequence: d.Sequence, IsTest: d.Kind == webhook.KindTest}, d.ID
	}
	if t.hook.BatchSize > 1 {
		return t.builder.BuildBatch(items, webhook.DeriveBatchID(ids), attemptNumber, now)
	}
	return t.builder.BuildSingle(items[0], ids[0].String(), attemptNumber, now)
}
