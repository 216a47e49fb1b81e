package maintenance

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/mail"
	"github.com/hookline/hookline/internal/mail/mailtest"
	"github.com/hookline/hookline/internal/policy"
	"github.com/hookline/hookline/internal/webhook"
)

// A stubAlertQueue is both the store and the publisher of an Alerter.
type stubAlertQueue struct {
	AlertStore
	delays         []time.Duration
	isDeleted      bool
	publishedCount int
}

func (*stubAlertQueue) Now() time.Time { return time.Now() }

func (*stubAlertQueue) Policy() *db.StoredPolicy { return &db.StoredPolicy{Policy: policy.Default()} }

func (s *stubAlertQueue) PostponeAlert(_ context.Context, _ *db.Alert, delay time.Duration) error {
	s.delays = append(s.delays, delay)
	return nil
}

func (s *stubAlertQueue) DeleteAlert(context.Context, *db.Alert) error {
	s.isDeleted = true
	return nil
}

func (s *stubAlertQueue) PublishTo(context.Context, *db.Organization, []*event.Draft) ([]*event.Event, error) {
	s.publishedCount++
	return nil, nil
}

func TestAnAlertIsPublishedOnceWhileItsEmailIsRetried(t *testing.T) {
	smtp, queue := mailtest.Start(t), new(stubAlertQueue)
	sender, err := mail.NewSender(smtp.URL(), "hookline@example.com")
	if err != nil {
		t.Fatal(err)
	}
	alerter := NewAlerter(queue, queue, sender, slog.New(slog.DiscardHandler))
	alert := &db.Alert{
		WebhookName: "Orders", WebhookOrigin: "https://example.com/secret-token", Reason: webhook.Gone,
		Recipients: []string{"admin@example.com"}, CreatedAt: time.Now(),
	}

	smtp.StartOutage()
	for _, alert.AttemptCount = range []int{1, 3, 50} {
		alerter.process(t.Context(), alert)
	}
	if expected := []time.Duration{time.Second, 4 * time.Second, maxAlertBackoff}; !slices.Equal(queue.delays, expected) || queue.isDeleted {
		t.Fatalf("got delays %v, expected %v; deleted: %v", queue.delays, expected, queue.isDeleted)
	}
	smtp.EndOutage()
	alerter.process(t.Context(), alert)
	messages := smtp.Messages()
	if len(messages) != 1 || !queue.isDeleted || queue.publishedCount != 1 {
		t.Fatalf("got %d emails and %d events; deleted: %v", len(messages), queue.publishedCount, queue.isDeleted)
	}
	if body := messages[0].Body; !strings.Contains(body, "410 Gone") || !strings.Contains(body, "30 days") || strings.Contains(body, "secret-token") {
		t.Errorf("unexpected body:\n%s", body)
	}
}
