package policy

import (
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/event"
)

func TestCheckConditionFields(t *testing.T) {
	t.Parallel()
	const closed = `{properties: {total: {type: number}}, additionalProperties: false}`
	for _, c := range []struct{ catalogEntry, allowed, rejected string }{
		{`{}`, "data.any object.id", "object.name object.id.x"},
		{`{schema: {properties: {total: {}}}}`, "data.totl data.total.x", ""},
		{`{schema: ` + closed + `}`, "data.total data.webhook_id", "data.totl data.total.x data.total.[].x"},
		{`{schema: {properties: {l: {type: array, items: ` + closed + `}}}}`, "data.l.[].total", "data.l.[].totl data.l.total"},
		{`{schema: {properties: {l: {prefixItems: [{}], items: false}}}}`, "data.l.[].x", ""},
		{`{schema: {patternProperties: {"^x_": {}}, additionalProperties: false}}`, "data.x_1", "data.y_1"},
		{`{schema: {additionalProperties: ` + closed + `}}`, "data.any.total", "data.any.totl"},
		{`{schema: {properties: {next: {$ref: "#"}}, additionalProperties: false}}`, "data.next.next", "data.next.nxt"},
		{`{schema: {oneOf: [` + closed + `, {properties: {a: {}}, additionalProperties: false}]}}`, "data.a data.total", "data.b"},
		{`{schema: {anyOf: [` + closed + `, {}]}}`, "data.b", ""},
		{`{schema: {allOf: [{}, ` + closed + `]}}`, "data.total", "data.b"},
		{`{schema: {allOf: [{properties: {a: {}}}], properties: {b: {}}, unevaluatedProperties: false}}`, "data.a data.b", "data.c"},
		{`{hidden_fields: [card.secret]}`, "data.card.id", "data.card.secret data.card.[].secret.x"},
	} {
		p, err := Parse([]byte("catalog: {a.b: " + c.catalogEntry + "}"))
		if err != nil {
			t.Fatal(err)
		}
		for paths, expected := range map[string]bool{c.allowed: true, c.rejected: false} {
			for path := range strings.FieldsSeq(paths) {
				if err := p.CheckConditionFields(event.TypePatterns{"*"}, []event.FieldPath{strings.Split(path, ".")}); (err == nil) != expected {
					t.Errorf("%s under %s: got error %v, expected allowed = %v", path, c.catalogEntry, err, expected)
				}
			}
		}
	}
}

func TestLabelFilterTypes(t *testing.T) {
	t.Parallel()
	for text, expected := range map[string][2]bool{``: {true, true}, `label_filter_types: ["card.*", "webhook.*"]`: {true, false}, `label_filter_types: []`: {}} {
		p, err := Parse([]byte(text))
		if err == nil {
			p, err = Parse(p.Encode())
		}
		if err != nil {
			t.Fatal(err)
		}
		got := [2]bool{p.AppliesLabelFilters("card.updated"), p.AppliesLabelFilters("user.created")}
		if got != expected || p.AppliesLabelFilters(event.TypeEndpointDisabled) {
			t.Errorf("%q: got %v, expected %v and never a built-in type", text, got, expected)
		}
	}
	if _, err := Parse([]byte(`label_filter_types: ["card*"]`)); err == nil || !strings.Contains(err.Error(), "label_filter_types") {
		t.Errorf("got error %v for a malformed pattern", err)
	}
}
