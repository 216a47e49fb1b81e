package payload

import (
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/event"
)

func TestEnvelopes(t *testing.T) {
	t.Parallel()
	id, _ := event.ParseID("evt_0199c1a27c5e7d3a8b14f0a9c2d4e6f8")
	createdAt := time.Date(2027, 1, 4, 10, 30, 0, 120_900_000, time.FixedZone("", 3600))
	card := &event.Event{
		ID: id, Type: "card.updated", OrganizationID: "1", APIVersion: "1.60.0", CreatedAt: createdAt,
		Object: &event.Object{Type: "card", ID: `<"77">`}, Data: []byte(`{"b":1.10,"a":"\ud83d"}`),
	}
	branch := &event.Event{ID: id, Type: "a.b", OrganizationID: "acme", BranchID: "12", APIVersion: "v1/07", CreatedAt: createdAt}
	const (
		snakeCard = `"type":"card.updated","created_at":"2027-01-04T09:30:00Z","org_id":1,"api_version":"1.60.0",`
		camelCard = `"event":"card.updated","apiVersion":"1.60.0","createdAt":"2027-01-04T09:30:00.120Z","organizationId":1,"branchId":null,`
		object    = `"object":{"type":"card","id":"<\"77\">"}`
		data      = `"data":{"b":1.10,"a":"\ud83d"}`
	)
	for _, c := range []struct {
		envelope Envelope
		event    *event.Event
		expected string
	}{
		{Envelope{Style: SnakeCase, Sequence: 1042}, card, snakeCard + `"sequence":1042,` + object + `,"payload":"full",` + data + `,"test":false`},
		{Envelope{Style: SnakeCase, Thin: true, Test: true}, card, snakeCard + `"sequence":0,` + object + `,"payload":"thin","test":true`},
		{Envelope{}, branch, `"type":"a.b","created_at":"2027-01-04T09:30:00Z","org_id":"acme","branch_id":12,"api_version":"v1/07",` +
			`"sequence":0,"object":null,"payload":"full","data":{},"test":false`},
		{Envelope{Style: CamelCase, Sequence: 5}, card, camelCard + data},
		{Envelope{Style: CamelCase, Thin: true}, card, camelCard + object},
		{Envelope{Style: CamelCase, Test: true}, branch, `"event":"a.b","apiVersion":"v1/07","createdAt":"2027-01-04T09:30:00.120Z",` +
			`"organizationId":"acme","branchId":12,"data":{},"test":true`},
	} {
		expected := `[{"id":"evt_0199c1a27c5e7d3a8b14f0a9c2d4e6f8",` + c.expected + "}"
		if got := c.envelope.Append([]byte("["), c.event); string(got) != expected {
			t.Errorf("%+v:\ngot      %s\nexpected %s", c.envelope, got, expected)
		}
	}
}

func TestOnlyPlainSafeIntegerIDsAreNumbers(t *testing.T) {
	t.Parallel()
	for _, expected := range []string{`0`, `481`, `9007199254740991`, `"9007199254740992"`, `"10000000000000000"`, `"007"`, `"-1"`, `"+1"`, `"1e3"`, `"1.0"`} {
		if got := appendOwnerID(nil, strings.Trim(expected, `"`)); string(got) != expected {
			t.Errorf("got %s, expected %s", got, expected)
		}
	}
}

func TestEnvelopeDoesNotAllocate(t *testing.T) {
	e := &event.Event{Type: "a.b", OrganizationID: "acme", BranchID: "1", Object: &event.Object{Type: "a", ID: "é\""}, Data: []byte(`{"text":"` + strings.Repeat("x", 1000) + `"}`)}
	buffer := make([]byte, 0, 2048)
	for _, style := range []Style{SnakeCase, CamelCase} {
		if n := testing.AllocsPerRun(10, func() { Envelope{Style: style}.Append(buffer, e) }); n != 0 {
			t.Errorf("%s: %v allocations", style, n)
		}
	}
}
