package policy

import (
	"errors"
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hookline/hookline/internal/apierror"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still override it
	m.Run()
}

const shopPolicy = `
api_version: 1.10
default_plan: basic
plans:
  free: {webhooks: false}
  basic: {event_types: ["order.*", "webhook.*"]}
  full:
data_profiles:
  public: []
  staff: [internal]
  audit: [internal, secret]
catalog:
  order.paid:
    requires_collection: true
    hidden_fields: [order.margin]
    schema:
      type: object
      required: [order]
      properties:
        order:
          properties:
            margin: {type: number, minimum: 0}
            lines: {items: {$ref: "#/$defs/line"}}
      $defs:
        line: {properties: {count: {type: integer, maximum: 9007199254740992}}}
  order.noted: {min_role: editor}
  user.created: {min_role: admin, hidden_fields: [password]}
`

func mustParse(t rapid.TB, text string) *Policy {
	t.Helper()
	p, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return p
}

func assertAPIError(t *testing.T, err error, code apierror.Code, field, message string) {
	t.Helper()
	got, ok := errors.AsType[*apierror.Error](err)
	if !ok || got.Code != code || got.Field != field || !strings.Contains(got.Message, message) {
		t.Errorf("got %#v, expected %s at %q containing %q", err, code, field, message)
	}
}
