package policy

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/payload"
)

func TestEmptyFileParsesToDefault(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "\uFEFF", "\r\n# nothing\r\n", "---\n", "{}", "delivery:\ncatalog:\n"} {
		if got := mustParse(t, text); !reflect.DeepEqual(got, Default()) {
			t.Errorf("%q: got %+v", text, got)
		}
	}
}

func TestDocumentedDefaultsMatchDefault(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/policy.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if got := mustParse(t, blocks[0][1]); !reflect.DeepEqual(got, Default()) {
		t.Errorf("the first example gives %+v", got)
	}
	for _, block := range blocks[1:] {
		mustParse(t, block[1])
	}
}

const allSettings = `
api_version: 1.10
envelope: Camel_Case
header_prefix: X-KB
management: sessions_only
feed_access: MANAGERS
retention: 2s
delivery:
  timeout: 1m 30s
  retry_schedule: [1ms, 1.5s, 64m, 2H]
  deferrals: 0
  disable_on_gone: no
  pause_after_failed_attempts: 0
  disable_after_dead_letters: 5
default_plan: "true"
plans:
  "true": &small {max_webhooks: 2, event_types: [a.*, " a.* ", b]}
  closed: {webhooks: false, <<: *small, max_webhooks: 0}
data_profiles: {public: [], staff: [internal, 7]}
`

func TestParseReadsAllSettings(t *testing.T) {
	t.Parallel()
	expected := &Policy{
		APIVersion: "1.10", Envelope: payload.CamelCase, HeaderPrefix: "X-KB", SessionsOnly: true, ManagersOnlyFeed: true, Retention: 2 * time.Second, LabelFilterTypes: []string{"*"},
		Delivery: Delivery{
			Timeout: 90 * time.Second, DisableAfterDeadLetters: 5,
			RetrySchedule: []time.Duration{time.Millisecond, 1500 * time.Millisecond, 64 * time.Minute, 2 * time.Hour},
		},
		DefaultPlan: "true",
		Plans: map[string]Plan{
			"true":   {Webhooks: true, MaxWebhooks: 2, EventTypes: event.TypePatterns{"a.*", "b"}},
			"closed": {EventTypes: event.TypePatterns{"a.*", "b"}},
		},
		DataProfiles: map[string][]string{"public": {}, "staff": {"internal", "7"}},
		Catalog:      map[string]*Type{},
	}
	if got := mustParse(t, allSettings); !reflect.DeepEqual(got, expected) {
		t.Errorf("got      %+v\nexpected %+v", got, expected)
	}
}

const edgeCaseType = `catalog:
  a.b:
    description: |
      Two lines: "é",
        the second indented.
    example: {z: 1.10, big: 123456789012345678901234567890, "<<": [], on: 2027-01-04, n: ~, t: True, s: "1", e: {}, c: "\0\u2028"}
`

func TestExamplePreservesKeyOrderAndNumberLiterals(t *testing.T) {
	t.Parallel()
	expected := `{"z":1.10,"big":123456789012345678901234567890,"<<":[],"on":"2027-01-04","n":null,"t":true,"s":"1","e":{},"c":"\u0000` + "\u2028\"}"
	if got := mustParse(t, edgeCaseType).Catalog["a.b"].Example; string(got) != expected {
		t.Errorf("got %s", got)
	}
}

func TestMergedKeysFollowOwnKeysInJSON(t *testing.T) {
	t.Parallel()
	p := mustParse(t, "catalog: {a: {example: &base {x: 1, y: 2}}, b: {example: {<<: [*base, {x: 3, w: 4}], y: 5}}}")
	if got, expected := string(p.Catalog["b"].Example), `{"y":5,"x":1,"w":4}`; got != expected {
		t.Errorf("got %s, expected %s", got, expected)
	}
}

func TestParseIgnoresEncodingLineEndingsAndKeyOrder(t *testing.T) {
	t.Parallel()
	text := allSettings + edgeCaseType
	windowsText := "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")
	var utf16Text []byte
	for _, unit := range utf16.Encode([]rune(windowsText)) {
		utf16Text = append(utf16Text, byte(unit), byte(unit>>8))
	}
	expected := mustParse(t, text).Encode()
	for _, variant := range []string{windowsText, string(utf16Text), "---" + text + "---\n", "\n\n" + edgeCaseType + allSettings} {
		if got := mustParse(t, variant).Encode(); !bytes.Equal(got, expected) {
			t.Errorf("%q gives:\n%s", variant, got)
		}
	}
}

func TestParseErrorsNameTheLine(t *testing.T) {
	t.Parallel()
	const typePrefix = "catalog:\n  a.b:\n"
	for _, c := range []struct {
		text    string
		line    int
		message string
	}{
		{"just words", 1, "expected a mapping"},
		{"\nretension: 1h", 2, "retension: unknown key"},
		{"delivery:\n  timeout: 1s\n  retries: 3", 3, "delivery.retries: unknown key; the valid keys are deferrals"},
		{"retention: 1h\n\nretention: 2h", 3, "already defined on line 1"},
		{"\nretention: 30d", 2, "such as 90s or 720h"},
		{"\nretention:", 2, "missing"},
		{"\nretention: 0s", 2, "not between 1s"},
		{"\nenvelope: kebab", 2, "snake_case or camel_case"},
		{"\napi_version: [1]", 2, "expected a scalar"},
		{"\nheader_prefix: X-Acme-", 2, "hyphens"},
		{"\nheader_prefix: WEBHOOK", 2, "Standard Webhooks"},
		{"delivery:\n  retry_schedule:\n    - 5s\n    - -1s", 4, "not between"},
		{"delivery:\n  retry_schedule:", 2, "[] for an empty one"},
		{"delivery:\n  deferrals: -1", 2, "non-negative integer"},
		{"delivery:\n  disable_on_gone: maybe", 2, "true or false"},
		{"\nplans:\n  pro: {}", 2, `"standard" is not among the plans (pro)`},
		{"\ndefault_plan: gold\nplans:\n  pro: {}", 2, `"gold" is not among`},
		{"plans:\n  standard: {}\n  ' standard': {}", 3, "duplicate key"},
		{"plans:\n  standard:\n    event_types:\n      - a.*\n      - b*", 5, "not an event type or a pattern"},
		{"plans:\n  standard:\n    event_types: [*]\nretention: 1h", 3, "needs quotes"},
		{"data_profiles:\n  staff: internal", 2, "expected a list"},
		{"catalog:\n  a.b: {}\n  webhook.x: {}", 3, "reserved"},
		{"catalog:\n  order newPaidInput: {}", 2, "not an event type"},
		{typePrefix + "    min_role: owner", 3, "VIEWER, EDITOR or ADMIN"},
		{typePrefix + "    hidden_fields: ['lines[].cost']", 3, "not a path"},
		{typePrefix + "    hidden_fields: [a..b]", 3, "not a path"},
		{typePrefix + "    schema:\n      properties:\n        id:\n          minimum: low", 6, "at properties.id.minimum: got string, want number"},
		{typePrefix + "    schema: {$ref: '#/$defs/none'}", 3, "not found"},
		{typePrefix + "    schema: {$ref: other.json}", 3, "external reference"},
		{typePrefix + "    example: [1]", 3, "a mapping"},
		{typePrefix + "    example:\n      zip: 007", 4, "quote it"},
		{typePrefix + "    example:\n      l:\n        - 1\n        - x\n    schema: {properties: {l: {items: {type: integer}}}}", 6, "at l.1: got string, want integer"},
		{typePrefix + "    example: &self {next: *self}", 3, "contains itself"},
		{typePrefix + "    example: &self {<<: *self}", 3, "contains itself"},
		{typePrefix + "    example:\n      a: 1\n      a: 2", 5, "already defined on line 4"},
		{typePrefix + "    example: {<<: 1}", 3, "a mapping to merge"},
		{typePrefix + "    example: {[a]: 1}", 3, "scalar key"},
		{typePrefix + "    hidden_fields:\n      - a\n      -", 5, "catalog.a.b.hidden_fields.1: the value is missing"},
		{typePrefix + "    min_role:", 3, "missing"},
		{typePrefix + "    hidden: [a]", 3, "catalog.a.b.hidden: unknown key; the valid keys are deprecated, description"},
		{"catalog:\n  null: {}", 2, "must be quoted"},
		{"\nplans:", 2, "missing"},
		{"plans:\n  standard:\n    event_types:", 3, "plans.standard.event_types: the value is missing"},
		{"plans:\n  standard:\n    <<: {limit: 1}", 3, "plans.standard.limit: unknown key"},
		{"plans:\n  standard: {max_webhooks: 1.5}", 2, "plans.standard.max_webhooks: expected a non-negative integer"},
		{"delivery:\n\ttimeout: 1s\nretention: 1h", 2, "not tabs"},
		{"delivery:\n  timeout: 1s\n  deferrals: 1\n disable_on_gone: true\nretention: 1h", 4, "not valid YAML"},
		{"retention: 1h\napi_version: caf\xe9\nenvelope: snake_case", 2, "UTF-8"},
		{"retention: 1h\nplans: *nowhere\nenvelope: snake_case", 2, "unknown anchor"},
		{"retention: 1h\n---\nenvelope: camel_case", 3, "second YAML document"},
	} {
		for _, text := range []string{c.text, "\uFEFF" + strings.ReplaceAll(c.text, "\n", "\r\n")} {
			_, err := Parse([]byte(text))
			assertAPIError(t, err, apierror.InvalidInput, "policy", c.message)
			if !strings.HasPrefix(fmt.Sprint(err), fmt.Sprintf("line %d: ", c.line)) {
				t.Errorf("%q: got %v, expected line %d", text, err, c.line)
			}
		}
	}
}

func TestSchemaCannotReferenceFiles(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(path, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, keyword := range []string{"$ref", "$schema"} {
		_, err := Parse(fmt.Appendf(nil, "catalog: {a: {schema: {%s: 'file://%s'}}}", keyword, filepath.ToSlash(path)))
		assertAPIError(t, err, apierror.InvalidInput, "policy", "external reference")
	}
}

func FuzzTextRoundTrip(f *testing.F) {
	for _, text := range []string{"", shopPolicy, allSettings, edgeCaseType, "delivery: {retry_schedule: []}", "catalog: {a: {schema: false, retired: true}}",
		`{api_version: "null", data_profiles: {"<<": ["~", "a\u2028b"], "null": [], "1": []}}`} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := Parse(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "line ") {
				t.Fatalf("%v names no line", err)
			}
			return
		}
		if reparsed := mustParse(t, string(p.Encode())); !reflect.DeepEqual(clearCompiledSchemas(reparsed), clearCompiledSchemas(p)) {
			t.Errorf("got\n%s\nfrom\n%s", reparsed.Encode(), p.Encode())
		}
	})
}

func clearCompiledSchemas(p *Policy) *Policy {
	for _, t := range p.Catalog {
		t.schema = nil
	}
	return p
}
