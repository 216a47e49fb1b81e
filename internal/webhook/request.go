package webhook

import (
	"encoding/json/jsontext"
	"net/http"
	"time"

	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/policy"
	"github.com/hookline/hookline/internal/signing"
)

// An OpenDelivery is an unfinished delivery with its event.
type OpenDelivery struct {
	Delivery
	Event *event.Event // nil if it has expired
	// ConditionFailure is why the webhook's condition could not be evaluated on Event, if so.
	ConditionFailure string
}

// A RequestResult is the result of one request, for each delivery that it carried.
type RequestResult struct {
	// Attempts has two entries if the request was resent on a new connection.
	// They have no Number. The other fields describe the last of them.
	Attempts           []Attempt
	Response           egress.Result
	StartedAt, EndedAt time.Time
	Format             payload.Format
	Body               []byte
}

// AddResult appends result's attempts, and keeps what is needed to show the body that was sent.
func (d *Delivery) AddResult(result *RequestResult) {
	for _, attempt := range result.Attempts {
		attempt.Number = len(d.Attempts) + 1
		d.Attempts = append(d.Attempts, attempt)
	}
	d.Style, d.Thin = result.Format.Style, result.Format.IsThin
	if d.Kind == KindTest {
		d.TestBody = string(result.Body)
	}
}

// NewTestEvent returns the event of a test delivery, which is in no feed.
func (w *Webhook) NewTestEvent(d *Delivery, apiVersion string) *event.Event {
	return &event.Event{
		ID: d.EventID, Type: d.EventType, OrganizationID: w.OrganizationID, APIVersion: apiVersion, CreatedAt: d.CreatedAt,
		Object: &event.Object{Type: "webhook", ID: w.ID.String()},
		Data:   jsontext.Value(`{"webhook_id":"` + w.ID.String() + `"}`),
	}
}

// NewPayloadBuilder returns the builder of the webhook's requests under p.
func (w *Webhook) NewPayloadBuilder(secrets Secrets, p *policy.Policy) (*payload.Builder, error) {
	custom := http.Header{}
	if secrets.Authorization != "" {
		custom.Set("Authorization", secrets.Authorization)
	}
	for _, header := range secrets.Headers {
		custom.Set(header.Name, header.Value)
	}
	current, err := signing.ParseSecret(secrets.Current)
	if err != nil {
		return nil, err
	}
	headers := payload.NewHeaderBuilder(p.HeaderPrefix, current, custom)
	for _, previous := range secrets.Previous {
		secret, err := signing.ParseSecret(previous.Secret)
		if err != nil {
			return nil, err
		}
		// Convert the deadline from the database's clock to this process's monotonic clock.
		headers.AddPreviousSecret(secret, time.Now().Add(previous.ExpiresAt.Sub(w.LoadedAt)))
	}
	return &payload.Builder{Format: payload.Format{Style: p.Envelope, IsThin: w.PayloadMode == Thin}, Headers: headers}, nil
}
