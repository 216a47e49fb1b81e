package webhook

import (
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/event"
)

func TestIDsParseWithSpacesAndInUpperCase(t *testing.T) {
	for _, id := range []ID{1, 0xabcdef, math.MaxInt64} {
		delivery := DeliveryID{Webhook: id, Position: 42, Nonce: -int64(id)}
		padAndUppercase := func(text string) string { return " " + strings.ToUpper(text) + "\r\n" }
		if got, ok := ParseID(padAndUppercase(id.String())); !ok || got != id {
			t.Errorf("%s was parsed as %s", id, got)
		}
		if got, ok := ParseDeliveryID(padAndUppercase(delivery.String())); !ok || got != delivery {
			t.Errorf("%s was parsed as %s", delivery, got)
		}
	}
	for _, text := range []string{"", "wh_", "0000000000000001", "wh_000000000000001", "wh_00000000000000001f", "wh_000000000000000g", "dlv_0000000000000001"} {
		_, isWebhook := ParseID(text)
		if _, isDelivery := ParseDeliveryID(text); isWebhook || isDelivery {
			t.Errorf("%q was parsed as an ID", text)
		}
	}
}

func TestDeliveryIDDependsOnWebhookSequenceAndEvent(t *testing.T) {
	e, other := &event.Event{ID: event.NewID(), Position: 7}, &event.Event{ID: event.NewID(), Position: 7}
	id := DeriveDeliveryID(1, 5, e)
	if again := DeriveDeliveryID(1, 5, new(*e)); again != id {
		t.Errorf("the second derivation is %s, expected %s", again, id)
	}
	for _, different := range []DeliveryID{DeriveDeliveryID(2, 5, e), DeriveDeliveryID(1, 6, e), DeriveDeliveryID(1, 5, other), NewDeliveryID(1, 7)} {
		if different == id {
			t.Errorf("two different deliveries have the ID %s", id)
		}
	}
}

func TestBatchIDDependsOnItsMembers(t *testing.T) {
	a, b := DeliveryID{1, 1, 1}, DeliveryID{1, 2, 2}
	id := DeriveBatchID([]DeliveryID{a, b})
	if !regexp.MustCompile(`^bat_[0-9a-f]{32}$`).MatchString(id) || id != DeriveBatchID([]DeliveryID{a, b}) {
		t.Errorf("the ID %s is malformed or not deterministic", id)
	}
	if id == DeriveBatchID([]DeliveryID{a}) || id == DeriveBatchID([]DeliveryID{b, a}) {
		t.Error("another batch has the same ID")
	}
}
