package payload

import (
	"encoding/json/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/signing"
)

func newSecret(t *testing.T) signing.Secret {
	secret, err := signing.ParseSecret(signing.NewSecret())
	if err != nil {
		t.Fatal(err)
	}
	return secret
}

func isSignedBy(t *testing.T, secret signing.Secret, header http.Header, body Body) bool {
	verifier, err := standardwebhooks.NewWebhook(secret.Reveal())
	if err != nil {
		t.Fatal(err)
	}
	return verifier.VerifyIgnoringTimestamp(joinBody(body), header) == nil
}

func joinBody(body Body) []byte { return slices.Concat(body.Head, slices.Concat(body.Tail...)) }

func newItem(sequence int64) Item {
	return Item{Event: &event.Event{ID: event.NewID(), Type: "card.updated", Data: []byte(`{"a":1}`)}, Sequence: sequence}
}

func TestBuildSingleSetsEveryHeader(t *testing.T) {
	t.Parallel()
	secret, item := newSecret(t), newItem(7)
	custom := http.Header{"X-Tenant": {"acme"}, "X-Kb-Event": {"saved under another prefix"}}
	builder := Builder{Headers: NewHeaderBuilder("X-KB", secret, custom)}
	header, body := builder.BuildSingle(item, "dlv_2", 3, time.Unix(1799055000, 0))
	for name, expected := range map[string]string{
		"content-type": "application/json", "webhook-id": item.Event.ID.String(), "webhook-timestamp": "1799055000",
		"X-KB-Event": "card.updated", "X-KB-Delivery": "dlv_2", "X-KB-Attempt": "3", "X-Tenant": "acme",
	} {
		if got := strings.Join(header.Values(name), ","); got != expected {
			t.Errorf("%s: got %q, expected %q", name, got, expected)
		}
	}
	if len(header) != 9 || !isSignedBy(t, secret, header, body) {
		t.Errorf("expected 9 headers that sign %s, got %v", body, header)
	}
	for name := range header {
		if expected := name != "X-Tenant"; IsReservedHeader("X-KB", name) != expected || IsReservedHeader("x-kb", strings.ToUpper(name)) != expected {
			t.Errorf("IsReservedHeader(%s): expected %v", name, expected)
		}
	}
	for _, name := range []string{"Authorization", "X-KB-Tenant", "X-Hookline-Event"} {
		if IsReservedHeader("X-KB", name) {
			t.Errorf("%s is reserved", name)
		}
	}
}

func TestBuildBatchListsEnvelopesInOrder(t *testing.T) {
	t.Parallel()
	secret := newSecret(t)
	builder := Builder{Headers: NewHeaderBuilder("X-KB", secret, nil)}
	header, body := builder.BuildBatch([]Item{newItem(7), newItem(8)}, "bat_1", 1, time.Now())
	var batch struct {
		ID, Type string
		Events   []struct{ Sequence int }
	}
	if err := json.Unmarshal(joinBody(body), &batch, json.MatchCaseInsensitiveNames(true)); err != nil {
		t.Fatal(err)
	}
	if batch.ID != "bat_1" || batch.Type != event.TypeBatch || len(batch.Events) != 2 || batch.Events[0].Sequence != 7 || batch.Events[1].Sequence != 8 {
		t.Errorf("unexpected body %s", body)
	}
	if header.Get("Webhook-Id") != "bat_1" || header.Get("X-KB-Delivery") != "bat_1" || !isSignedBy(t, secret, header, body) {
		t.Errorf("unexpected header %v", header)
	}
}

func TestBodyReferencesLargeData(t *testing.T) {
	t.Parallel()
	secret, items := newSecret(t), []Item{newItem(1), newItem(2), newItem(3)}
	for _, i := range []int{0, 2} {
		items[i].Event.Data = []byte(`{"a":"` + strings.Repeat("x", maxCopiedDataBytes) + `"}`)
	}
	for _, style := range []Style{SnakeCase, CamelCase} {
		builder := Builder{Format: Format{Style: style}, Headers: NewHeaderBuilder("X-KB", secret, nil)}
		header, body := builder.BuildBatch(items, "bat_1", 1, time.Now())
		var envelopes []string
		for _, item := range items {
			envelopes = append(envelopes, string(Envelope{Style: style, Sequence: item.Sequence}.Append(nil, item.Event)))
		}
		expected := `{"id":"bat_1","type":"webhook.batch","events":[` + strings.Join(envelopes, ",") + "]}"
		if got := string(joinBody(body)); got != expected || !isSignedBy(t, secret, header, body) {
			t.Errorf("%s: got %s with %v, expected a signed %s", style, got, header, expected)
		}
		if len(body.Tail) != 4 || &body.Tail[0][0] != &items[0].Event.Data[0] || &body.Tail[2][0] != &items[2].Event.Data[0] {
			t.Errorf("%s: the body has %d parts, expected 5, of which 2 are the events' data", style, 1+len(body.Tail))
		}
	}
}

func TestPreviousSecretSignsUntilItExpires(t *testing.T) {
	t.Parallel()
	previous, current, expiresAt := newSecret(t), newSecret(t), time.Unix(1799055000, 0)
	builder := Builder{Headers: NewHeaderBuilder("X-KB", current, nil)}
	builder.Headers.AddPreviousSecret(previous, expiresAt)
	for now, expected := range map[time.Time]bool{expiresAt.Add(-time.Second): true, expiresAt: false} {
		header, body := builder.BuildSingle(newItem(1), "dlv_1", 1, now)
		if !isSignedBy(t, current, header, body) || isSignedBy(t, previous, header, body) != expected {
			t.Errorf("at %v: expected the previous secret to sign: %v; got %v", now, expected, header)
		}
	}
}
