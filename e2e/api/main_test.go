// Package api tests the public API of a running server, as its clients use it.
package api

import (
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"flag"
	"os"
	"reflect"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

func TestMain(m *testing.M) {
	// A fixed seed makes failures reproducible. Override -rapid.seed and -rapid.checks to test more cases.
	flag.Set("rapid.seed", "1")
	flag.Set("rapid.checks", "30")
	flag.Set("rapid.nofailfile", "true")
	flag.Set("rapid.shrinktime", "5s")
	os.Exit(harness.Main(m))
}

type (
	vars   = harness.Vars
	client = harness.Client
	node   = struct{ ID string }
)

var (
	publishScopes = []string{"EVENTS_PUBLISH"}
	readScopes    = []string{"EVENTS_READ"}
	manageScopes  = []string{"WEBHOOKS_MANAGE"}
)

// tieredPolicy uses every setting that restricts event visibility: plans, data profiles and minimum roles.
const tieredPolicy = `
plans:
  standard: {}
  cards: {event_types: ["card.*"], max_webhooks: 2}
  free: {webhooks: false}
data_profiles:
  support: [contact]
  finance: [contact, money]
catalog:
  card.created: {}
  card.updated: {}
  card.comment.added: {}
  draft.saved: {min_role: editor}
  user.invited: {min_role: admin}
`

// salesAdminAccess is the ADMIN role restricted to the collection "sales".
var salesAdminAccess = vars{"access": vars{"role": "ADMIN", "collections": []string{"sales"}}}

// startTwoServers starts a server with an API and a dispatcher, and a second with
// only an API. They share only PostgreSQL and NATS.
func startTwoServers(t *testing.T, policy string) (first, second *harness.Server) {
	t.Helper()
	config := harness.NewConfig(t, policy)
	config.NATSURL = harness.StartNATS(t).ClientURL()
	first = harness.Start(t, config)
	config.Dispatch, config.Policy = false, nil
	return first, harness.Start(t, config)
}

// newClientFor returns a client of s that has the credential of c.
func newClientFor(t *testing.T, s *harness.Server, c *client) *client {
	other := harness.NewClient(t, s.URL.String(), c.Token)
	other.Cookie = c.Cookie
	return other
}

// getErrorCode returns the code of a GraphQL error, the message of any other error, and "" for nil.
func getErrorCode(err error) string {
	if apiErr, ok := errors.AsType[*harness.GraphQLError](err); ok {
		return apiErr.Extensions.Code
	} else if err != nil {
		return err.Error()
	}
	return ""
}

// A failureReporter is a *testing.T or a *rapid.T.
type failureReporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

// assertEqual treats an empty slice and a nil slice as equal.
func assertEqual[T any](t failureReporter, description string, got, expected T) {
	t.Helper()
	gotValue, expectedValue := reflect.ValueOf(got), reflect.ValueOf(expected)
	if gotValue.Kind() == reflect.Slice && gotValue.Len()+expectedValue.Len() == 0 {
		return
	}
	if !reflect.DeepEqual(got, expected) {
		t.Fatalf("%s:\n     got %.2000v\nexpected %.2000v", description, formatValue(got), formatValue(expected))
	}
}

func formatValue(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	text, _ := json.Marshal(value)
	return string(text)
}

// queryJSON returns the JSON text of an operation's root field.
func queryJSON(c *client, query string, v vars) string {
	return string(c.MustQuery[jsontext.Value](query, v))
}

// expectFieldError asserts that an operation fails with code and names the input field.
func expectFieldError(t *testing.T, c *client, code, field, query string, v vars) {
	t.Helper()
	err := c.Execute(query, v, nil)
	apiErr, ok := errors.AsType[*harness.GraphQLError](err)
	if !ok || apiErr.Extensions.Code != code || apiErr.Extensions.Field != field || apiErr.Extensions.Status < 400 {
		t.Errorf("%.200s: got %v (%+v), expected code %s for field %q", formatValue(v), err, apiErr, code, field)
	}
}

func collectIDs(nodes []node) (ids []string) {
	for _, n := range nodes {
		ids = append(ids, n.ID)
	}
	return ids
}

func setPlan(operator *client, organization string, plan any) {
	operator.MustExecute(`mutation($id: ID!, $plan: String) { updateOrganization(id: $id, input: {plan: $plan}) { id } }`, vars{"id": organization, "plan": plan})
}

const (
	revokeKeyMutation          = `mutation($id: ID!) { revokeApiKey(id: $id) }`
	deleteOrganizationMutation = `mutation($id: ID!) { deleteOrganization(id: $id) }`
	viewerQuery                = `{ viewer { name } }`
)
