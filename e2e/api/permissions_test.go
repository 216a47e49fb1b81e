package api

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

// The outcomes of an operation, other than an error code.
const (
	allowed = "allowed"
	hidden  = "hidden" // not_found, null, or a list that omits the resource
)

// A rule maps each caller to the outcome of one class of operations. A caller
// that is absent gets auth.forbidden. The operations refer to resources of the
// organization "own" that are visible only with unrestricted access.
type rule map[string]string

// with returns a copy of r in which the space-separated callers have outcome.
func (r rule) with(outcome, callers string) rule {
	changed := maps.Clone(r)
	for name := range strings.FieldsSeq(callers) {
		changed[name] = outcome
	}
	return changed
}

const (
	operatorCallers = "operator operatorSession "
	otherManagers   = "otherKey otherSession "
	allKeys         = "operator publisher reader manager restrictedKey globalPublisher otherKey "
)

func buildRules(sessionsOnly, managersFeed bool) map[string]rule {
	base := rule{"anonymous": "auth.required", "unknownKey": "auth.required", "revokedSession": "auth.required", "link": "auth.required"}
	ownCallers := "publisher reader manager restrictedKey viewerSession adminSession restrictedSession "
	read := base.with(allowed, operatorCallers+"reader manager restrictedKey viewerSession adminSession restrictedSession").with(hidden, otherManagers)
	manage := base.with(allowed, operatorCallers+"manager restrictedKey adminSession restrictedSession").with(hidden, otherManagers)
	monitor := base.with(allowed, operatorCallers)
	if sessionsOnly {
		read = read.with("auth.forbidden", "manager restrictedKey")
		manage = manage.with("auth.session_required", allKeys)
		monitor = monitor.with("auth.session_required", "operator")
	}
	feed := read
	if managersFeed {
		feed = feed.with("auth.forbidden", "reader viewerSession")
		if sessionsOnly {
			feed = feed.with("auth.forbidden", "otherKey")
		}
	}
	hideFromRestricted := func(r rule) rule {
		for _, name := range []string{"restrictedKey", "restrictedSession"} {
			if r[name] == allowed {
				r = r.with(hidden, name)
			}
		}
		return r
	}
	return map[string]rule{
		"authenticated": base.with(allowed, operatorCallers+ownCallers+otherManagers+"globalPublisher"),
		"member":        base.with(allowed, operatorCallers+ownCallers).with(hidden, otherManagers+"globalPublisher"),
		"operate":       base.with(allowed, operatorCallers),
		"monitor":       monitor,
		"publish":       base.with(allowed, operatorCallers+"publisher globalPublisher").with(hidden, "otherKey"),
		"catalog":       read,
		"feed":          feed,
		"event":         hideFromRestricted(feed),
		"manage":        manage,
		"manageOne":     hideFromRestricted(manage),
	}
}

// operations has an entry for each root field. The response to an allowed
// operation contains expectedText; a conflict error also means that authorization
// passed. In selection and expectedText, ‹name› is a placeholder for a fixture value.
var operations = map[string]struct{ rule, selection, expectedText string }{
	"query viewer":           {"authenticated", `{ name }`, `name`},
	"query policy":           {"authenticated", `{ plans }`, `standard`},
	"query organization":     {"member", `(id: "own") { id }`, `own`},
	"query organizations":    {"operate", `{ nodes { id } }`, `own`},
	"query apiKeys":          {"operate", `(organizationId: "own") { id }`, `key_`},
	"query eventTypes":       {"catalog", `(organizationId: "own") { name }`, `card.created`},
	"query events":           {"event", `(organizationId: "own") { nodes { id } }`, `‹event›`},
	"query event":            {"event", `(id: "‹event›") { id }`, `‹event›`},
	"query webhooks":         {"manageOne", `(organizationId: "own") { id }`, `‹webhook›`},
	"query webhook":          {"manageOne", `(id: "‹webhook›") { id }`, `‹webhook›`},
	"query troubledWebhooks": {"monitor", `{ id }`, `[`},
	"query deliveries":       {"manageOne", `(webhookId: "‹webhook›") { nodes { id } }`, `‹delivery›`},
	"query delivery":         {"manageOne", `(id: "‹delivery›") { id }`, `‹delivery›`},

	"mutation createOrganization":  {"operate", `(input: {name: "New"}) { id }`, `id`},
	"mutation updateOrganization":  {"operate", `(id: "own", input: {name: "Own"}) { id }`, `own`},
	"mutation deleteOrganization":  {"operate", `(id: "‹disposableOrganization›")`, `"`},
	"mutation createApiKey":        {"operate", `(input: {organizationId: "own", name: "k", scopes: [EVENTS_READ]}) { token }`, `hlk_`},
	"mutation revokeApiKey":        {"operate", `(id: "‹disposableKey›")`, `key_`},
	"mutation createConsoleLink":   {"operate", `(input: {organizationId: "own", userName: "x"}) { url }`, `#token=`},
	"mutation revokeConsoleAccess": {"operate", `(organizationId: "own", userName: "nobody")`, `0`},
	"mutation publishEvent":        {"publish", `(input: {organizationId: "own", type: "card.updated"}) { id }`, `evt_`},
	"mutation publishEvents":       {"publish", `(inputs: [{organizationId: "own", type: "card.updated"}]) { id }`, `evt_`},
	"mutation createWebhook":       {"manage", `(input: {organizationId: "own", name: "n", url: "‹url›", eventTypes: ["user.*"]}) { secret }`, `whsec_`},
	"mutation updateWebhook":       {"manageOne", `(id: "‹webhook›", input: {name: "n"}) { id }`, `‹webhook›`},
	"mutation deleteWebhook":       {"manageOne", `(id: "‹disposableWebhook›")`, `wh_`},
	"mutation testWebhook":         {"manageOne", `(id: "‹webhook›") { status }`, `SUCCEEDED`},
	"mutation rotateWebhookSecret": {"manageOne", `(id: "‹webhook›") { secret }`, `whsec_`},
	"mutation resumeWebhook":       {"manageOne", `(id: "‹webhook›") { id }`, `‹webhook›`},
	"mutation replayEvents":        {"manageOne", `(webhookId: "‹webhook›", since: "‹replayStart›") { id }`, `‹webhook›`},
	"mutation redeliver":           {"manageOne", `(deliveryId: "‹delivery›") { kind }`, `REDELIVERY`},
	"mutation cancelRedeliveries":  {"manageOne", `(webhookId: "‹webhook›")`, `0`},
	"mutation redeliverFailed":     {"manageOne", `(webhookId: "‹webhook›")`, `0`},
	"mutation skipDelivery":        {"manageOne", `(deliveryId: "‹delivery›") { id }`, `conflict`},

	"subscription events":          {"feed", `(organizationId: "own") { cursor }`, `cursor`},
	"subscription webhookUpdated":  {"manage", `(organizationId: "own") { id }`, `wh_`},
	"subscription deliveryUpdated": {"manageOne", `(webhookId: "‹webhook›") { id }`, `dlv_`},
}

func TestEveryRootFieldHasPermissionEntry(t *testing.T) {
	t.Parallel()
	schema := harness.Serve(t, "").Operator.MustQuery[map[string]struct{ Fields []struct{ Name string } }](
		`{ __schema { query: queryType { fields { name } } mutation: mutationType { fields { name } } subscription: subscriptionType { fields { name } } } }`, nil)
	var fields []string
	for operation, root := range schema {
		for _, field := range root.Fields {
			fields = append(fields, operation+" "+field.Name)
		}
	}
	slices.Sort(fields)
	assertEqual(t, "keys of operations", slices.Sorted(maps.Keys(operations)), fields)
}

func TestPermissionMatrix(t *testing.T) {
	t.Parallel()
	for _, management := range []string{"keys_and_sessions", "sessions_only"} {
		for _, feedAccess := range []string{"readers", "managers"} {
			t.Run(management+","+feedAccess, func(t *testing.T) {
				t.Parallel()
				f := newPermissionFixture(t, fmt.Sprintf("management: %s\nfeed_access: %s\n%s", management, feedAccess, tieredPolicy))
				rules := buildRules(management == "sessions_only", feedAccess == "managers")
				for _, field := range slices.Sorted(maps.Keys(operations)) {
					for name, caller := range f.callers {
						expected, ok := rules[operations[field].rule][name]
						if !ok {
							expected = "auth.forbidden"
						}
						if got := f.getOutcome(caller, field); got != expected {
							t.Errorf("%s as %s: got %s, expected %s", field, name, got, expected)
						}
					}
				}
			})
		}
	}
}

// A permissionFixture has two organizations, a client for each kind of credential, and resources to operate on.
type permissionFixture struct {
	t       *testing.T
	root    *client
	callers map[string]*client
	values  map[string]string
}

func newPermissionFixture(t *testing.T, policy string) *permissionFixture {
	operator := harness.Serve(t, policy).Operator
	own, other := operator.CreateOrganization(vars{"id": "own"}), operator.CreateOrganization()
	createKey := func(organization string, scopes []string, fields ...vars) *client {
		c, _ := operator.CreateKey(organization, scopes, fields...)
		return c
	}
	allOrganizations := vars{"organizationId": nil, "allOrganizations": true}
	f := &permissionFixture{t: t, root: operator.CreateSession("", allOrganizations), values: map[string]string{"url": harness.NewReceiver(t).URL}}
	f.callers = map[string]*client{
		"anonymous":         harness.NewClient(t, operator.URL, ""),
		"unknownKey":        harness.NewClient(t, operator.URL, "hlk_unknown"),
		"link":              harness.NewClient(t, operator.URL, createLinkToken(operator, own, "unused")),
		"revokedSession":    operator.CreateSession(own, vars{"userName": "gone"}),
		"operator":          operator,
		"operatorSession":   f.root,
		"globalPublisher":   createKey("", publishScopes, allOrganizations),
		"publisher":         createKey(own, publishScopes),
		"reader":            createKey(own, readScopes),
		"manager":           createKey(own, manageScopes),
		"restrictedKey":     createKey(own, manageScopes, salesAdminAccess),
		"otherKey":          createKey(other, slices.Concat(publishScopes, readScopes, manageScopes)),
		"viewerSession":     operator.CreateSession(own, vars{"userName": "viewer", "access": vars{"role": "VIEWER"}}),
		"adminSession":      operator.CreateSession(own),
		"restrictedSession": operator.CreateSession(own, salesAdminAccess, vars{"userName": "narrow"}),
		"otherSession":      operator.CreateSession(other),
	}
	operator.MustExecute(revokeConsoleAccessMutation, vars{"org": own, "name": "gone"})
	f.values["webhook"], _ = f.root.CreateWebhook(own, f.values["url"])
	f.values["restrictedWebhook"], _ = f.root.CreateWebhook(own, f.values["url"], salesAdminAccess)
	f.values["event"] = operator.Publish(own, "card.created", `{}`, vars{"collection": "board"})
	f.values["replayStart"] = time.Now().Add(30 * time.Second).Format(time.RFC3339) // within the permitted clock skew
	f.values["delivery"] = waitForDeliveries(t, f.root, f.values["webhook"], 1)[0].ID
	return f
}

// expandPlaceholders replaces the placeholders in text. It creates a disposable
// resource if an operation has deleted the previous one.
func (f *permissionFixture) expandPlaceholders(text string) string {
	factories := map[string]func() (id string){
		"disposableOrganization": func() string { return f.root.CreateOrganization() },
		"disposableKey":          func() (id string) { _, id = f.root.CreateKey("own", readScopes); return id },
		"disposableWebhook":      func() (id string) { id, _ = f.root.CreateWebhook("own", f.values["url"]); return id },
	}
	for name, create := range factories {
		if strings.Contains(text, name) && f.values[name] == "" {
			f.values[name] = create()
		}
	}
	for name, id := range f.values {
		text = strings.ReplaceAll(text, "‹"+name+"›", id)
	}
	return text
}

func (f *permissionFixture) buildQuery(field string) string {
	operation, name, _ := strings.Cut(field, " ")
	return fmt.Sprintf("%s { %s %s }", operation, name, f.expandPlaceholders(operations[field].selection))
}

func (f *permissionFixture) getOutcome(c *client, field string) string {
	query := f.buildQuery(field)
	var result jsontext.Value
	var err error
	if strings.HasPrefix(field, "subscription") {
		s := subscribeSSE(f.t, c, query, nil)
		defer s.close()
		f.root.Publish("own", "card.updated", `{}`)
		f.root.UpdateWebhook(f.values["restrictedWebhook"], vars{"name": "Renamed"})
		err = s.decodeNext(&result)
	} else {
		err = c.Execute(query, nil, &result)
	}
	switch code := getErrorCode(err); {
	case strings.Contains(string(result)+code, f.expandPlaceholders(operations[field].expectedText)) && (code == "" || code == "conflict"):
		maps.DeleteFunc(f.values, func(name, _ string) bool { return strings.HasPrefix(name, "disposable") })
		return allowed
	case code == "" || code == "not_found":
		return hidden
	default:
		return code
	}
}
