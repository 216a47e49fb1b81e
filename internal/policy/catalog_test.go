package policy

import (
	"bytes"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
)

func newPaidInput(data string) event.Input {
	return event.Input{Type: "order.paid", Collection: "eu", Data: []byte(data)}
}

func TestValidateEventRemovesOnlyHiddenFields(t *testing.T) {
	t.Parallel()
	d, err := mustParse(t, shopPolicy).ValidateEvent(newPaidInput(`{"z": "\ud83d", "order": {"m\u0061rgin": 1, "n": 1.10, "margin": 1e9999999}, "previous_attributes": {"margin": 2}}`))
	if err != nil || string(d.Data) != `{"z":"\ud83d","order":{"n":1.10},"previous_attributes":{}}` || d.APIVersion != "1.10" {
		t.Errorf("got %+v, %v", d, err)
	}
}

func TestValidateEventRejectsInvalidInput(t *testing.T) {
	t.Parallel()
	p := mustParse(t, shopPolicy)
	for _, c := range []struct {
		in             event.Input
		code           apierror.Code
		field, message string
	}{
		{event.Input{Type: "order.lost"}, apierror.UnknownType, "type", "order.lost"},
		{event.Input{Type: event.TypePing}, apierror.InvalidInput, "type", "reserved"},
		{event.Input{Type: "order.paid", Data: []byte(`{"order":{}}`)}, apierror.InvalidInput, "collection", "requires a collection"},
		{newPaidInput(`{}`), apierror.InvalidData, "data", "missing property 'order'"},
		{newPaidInput(`{"order":{"lines":[{},{"count":"2"}]}}`), apierror.InvalidData, "data.order.lines.1.count", "got string, want integer"},
		{newPaidInput(`{"order":{"lines":[{"count":9007199254740993}]}}`), apierror.InvalidData, "data.order.lines.0.count", "maximum"},
		{newPaidInput(`{"order":{"margin":-1e9999999}}`), apierror.InvalidData, "data.order.margin", "minimum"},
	} {
		_, err := p.ValidateEvent(c.in)
		assertAPIError(t, err, c.code, c.field, c.message)
	}
}

func TestRetiredTypesKeepTheirRestrictions(t *testing.T) {
	t.Parallel()
	for text, declaresTypes := range map[string]bool{"": false, "catalog: {order.noted: {}}": true} {
		configured := mustParse(t, text)
		next, err := configured.MergeRetiredTypes(mustParse(t, shopPolicy), []string{"user.created", "never.declared"})
		if err != nil || !bytes.Equal(configured.Encode(), mustParse(t, text).Encode()) {
			t.Fatalf("MergeRetiredTypes failed or changed its receiver: %v", err)
		}
		stored := mustParse(t, string(next.Encode()))
		restarted, err := configured.MergeRetiredTypes(stored, []string{"user.created"})
		if err != nil || !bytes.Equal(restarted.Encode(), next.Encode()) {
			t.Errorf("%q: a restart changes the policy: %v", text, err)
		}
		for _, p := range []*Policy{next, stored} {
			if !p.Catalog["user.created"].Deprecated || p.Catalog["order.paid"] != nil || p.Catalog["never.declared"] != nil {
				t.Errorf("%q: unexpected catalog:\n%s", text, p.Encode())
			}
			if p.VisibilityFilter("", access.Access{Role: access.Editor}).AllowsType("user.created") {
				t.Errorf("%q: the retired type is visible to an editor", text)
			}
			if d, err := p.ValidateEvent(event.Input{Type: "user.created", Data: []byte(`{"password":"x"}`)}); err != nil || string(d.Data) != "{}" {
				t.Errorf("%q: got %+v, %v", text, d, err)
			}
			if _, err := p.ValidateEvent(event.Input{Type: "brand.new"}); apierror.Is(err, apierror.UnknownType) != declaresTypes {
				t.Errorf("%q: an unknown type gets %v", text, err)
			}
		}
	}
}

func TestRedeclaredTypeUsesNewRules(t *testing.T) {
	t.Parallel()
	next, err := mustParse(t, "catalog: {user.created: {}}").MergeRetiredTypes(mustParse(t, shopPolicy), []string{"user.created"})
	if got := next.Catalog["user.created"]; err != nil || got.Deprecated || got.MinRole != access.Viewer {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTypes(t *testing.T) {
	t.Parallel()
	const builtin = "webhook.endpoint_disabled webhook.ping"
	p, published := mustParse(t, shopPolicy), []string{"zone.added", event.TypeEndpointDisabled, "a.b"}
	for expected, types := range map[string][]*Type{
		"order.noted order.paid " + builtin:              p.ListTypes("", published),
		"order.noted order.paid user.created " + builtin: p.ListAllTypes(),
		builtin:                          p.ListTypes("unknown", published),
		"a.b " + builtin + " zone.added": Default().ListTypes("", published),
	} {
		var names []string
		for _, listed := range types {
			names = append(names, listed.Name)
		}
		if got := strings.Join(names, " "); got != expected {
			t.Errorf("got %s, expected %s", got, expected)
		}
	}
}

func TestBuiltinExamplesMatchTheirSchemas(t *testing.T) {
	t.Parallel()
	for _, builtin := range listBuiltinTypes() {
		mustParse(t, "catalog: {a: {schema: "+string(builtin.Schema)+", example: "+string(builtin.Example)+"}}")
	}
}

func TestCheckTypePatterns(t *testing.T) {
	t.Parallel()
	withCatalog, withoutCatalog := mustParse(t, shopPolicy), mustParse(t, "plans: {standard: {event_types: [order.line.*, user.created]}}")
	for _, c := range []struct {
		policy         *Policy
		plan, patterns string
		expected       apierror.Code
	}{
		{withCatalog, "", "* order.* order.paid webhook.* webhook.endpoint_disabled", ""},
		{withCatalog, "full", "user.*", ""},
		{withCatalog, "", "", apierror.InvalidInput},
		{withCatalog, "", "order.paid order.lost", apierror.UnknownType},
		{withCatalog, "full", "order.paid.*", apierror.UnknownType},
		{withCatalog, "", "user.created", apierror.TypeNotInPlan},
		{withCatalog, "", "user.*", apierror.TypeNotInPlan},
		{withoutCatalog, "", "* order.* order.line.added order.line.tax.* user.*", ""},
		{withoutCatalog, "", "order.paid", apierror.TypeNotInPlan},
		{withoutCatalog, "", "user.created.*", apierror.TypeNotInPlan},
		{Default(), "", "webhook.deleted", apierror.UnknownType},
	} {
		if err := c.policy.CheckTypePatterns(c.plan, strings.Fields(c.patterns)); c.expected != "" {
			assertAPIError(t, err, c.expected, "eventTypes", "")
		} else if err != nil {
			t.Errorf("%s: %v", c.patterns, err)
		}
	}
}
