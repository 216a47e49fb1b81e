package webhook

import (
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/policy"
	"github.com/hookline/hookline/internal/signing"
)

func newRotatedEditor(t *testing.T, databaseTime time.Time, overlaps ...int) *Editor {
	t.Helper()
	e := &Editor{Webhook: &Webhook{LoadedAt: databaseTime}, Secrets: Secrets{Current: signing.NewSecret()}}
	for _, overlapSeconds := range overlaps {
		if err := e.RotateSecret(overlapSeconds); err != nil {
			t.Fatal(err)
		}
	}
	return e
}

func TestExpiredSecretsDoNotCountTowardsTheLimit(t *testing.T) {
	e := newRotatedEditor(t, time.Now(), 600, 60, 600, 600, 600)
	if err := e.RotateSecret(60); !apierror.Is(err, apierror.Conflict) {
		t.Errorf("at the limit: got %v, expected a conflict", err)
	}
	e.Webhook.LoadedAt = e.Webhook.LoadedAt.Add(time.Minute)
	if err := e.RotateSecret(60); err != nil || len(e.Secrets.Previous) != maxPreviousSecrets {
		t.Errorf("after an expiry: got %v and %d previous secrets", err, len(e.Secrets.Previous))
	}
}

func TestOverlapIsIndependentOfClockSkew(t *testing.T) {
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		e := newRotatedEditor(t, time.Now().Add(skew), 600)
		builder, err := e.Webhook.NewPayloadBuilder(e.Secrets, policy.Default())
		if err != nil {
			t.Fatal(err)
		}
		for elapsed, expected := range map[time.Duration]int{5 * time.Minute: 2, 11 * time.Minute: 1} {
			header, _ := builder.BuildSingle(payload.Item{Event: new(event.Event)}, "dlv_1", 1, time.Now().Add(elapsed))
			if got := len(strings.Fields(header.Get("Webhook-Signature"))); got != expected {
				t.Errorf("skew %v, after %v: got %d signatures, expected %d", skew, elapsed, got, expected)
			}
		}
	}
}
