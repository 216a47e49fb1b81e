package api

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/hookline/hookline/cmd/hookline/server"
	"github.com/hookline/hookline/e2e/harness"
)

const policyQuery = `{ policy { apiVersion sessionsOnly plans dataProfiles } }`

// startWithPolicy starts another server with policy, on the database and NATS server of s.
func startWithPolicy(t *testing.T, s *harness.Server, policy string) *harness.Server {
	t.Helper()
	config := s.Config
	config.Policy = harness.ParsePolicy(t, policy)
	return harness.Start(t, config)
}

func TestStoredPolicyPropagatesToEveryServer(t *testing.T) {
	t.Parallel()
	first, second := startTwoServers(t, tieredPolicy)
	assertEqual(t, "policy of a server without a policy file", queryJSON(second.Operator, policyQuery, nil),
		`{"apiVersion":"1","sessionsOnly":false,"plans":["cards","free","standard"],"dataProfiles":["finance","support"]}`)
	reader, _ := second.Operator.CreateKey(second.Operator.CreateOrganization(), readScopes)
	live := subscribeSSE(t, reader, eventsSubscription, nil)

	const text = "api_version: v2\nfeed_access: managers\n"
	third := startWithPolicy(t, first, "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n"))
	for _, s := range []*harness.Server{first, second, third} {
		harness.WaitUntil(t, "the server has loaded the new policy", func() bool {
			return queryJSON(s.Operator, policyQuery, nil) == `{"apiVersion":"v2","sessionsOnly":false,"plans":["standard"],"dataProfiles":[]}`
		})
	}
	live.expectError("auth.forbidden")
	assertEqual(t, "version after the same policy with LF line endings", startWithPolicy(t, first, text).DB.Policy().Version, third.DB.Policy().Version)
}

func TestPolicyThatRemovesReferencedNameIsRejected(t *testing.T) {
	t.Parallel()
	s, _ := startTwoServers(t, tieredPolicy)
	org := s.Operator.CreateOrganization(vars{"plan": "cards"})
	s.Operator.CreateKey(org, readScopes, vars{"access": vars{"role": "VIEWER", "dataProfile": "support"}})
	s.Operator.CreateWebhook(org, harness.NewReceiver(t).URL, vars{"access": vars{"role": "VIEWER", "dataProfile": "finance"}})
	version := s.DB.Policy().Version

	for _, name := range []string{"cards", "support", "finance"} {
		config := s.Config
		config.Policy, config.Log = harness.ParsePolicy(t, strings.Replace(tieredPolicy, name+":", "renamed:", 1)), slog.New(slog.DiscardHandler)
		started, err := server.Start(t.Context(), config)
		if err == nil {
			started.Stop()
		}
		if err == nil || !strings.Contains(err.Error(), `"`+name+`"`) {
			t.Errorf("removing %s: got %v, expected an error that names it", name, err)
		}
	}
	assertEqual(t, "the stored version", startWithPolicy(t, s, tieredPolicy).DB.Policy().Version, version)
	startWithPolicy(t, s, strings.Replace(tieredPolicy, "free:", "renamed:", 1))
}

func TestPublishedTypeKeepsItsRulesAfterRemovalFromPolicy(t *testing.T) {
	t.Parallel()
	s, _ := startTwoServers(t, tieredPolicy)
	org := s.Operator.CreateOrganization()
	viewer, _ := s.Operator.CreateKey(org, readScopes)
	s.Operator.Publish(org, "user.invited", `{}`)

	// The second policy replaces one that already omits user.invited.
	for _, policy := range []string{"catalog: {order.paid: {}}", "api_version: v2\ncatalog: {order.paid: {}}"} {
		newClient := newClientFor(t, startWithPolicy(t, s, policy), viewer)
		got := queryJSON(newClient, `{ eventTypes { name minRole deprecated } }`, nil)
		if !strings.HasPrefix(got, `[{"name":"order.paid","minRole":"VIEWER","deprecated":false},{"name":"user.invited","minRole":"ADMIN","deprecated":true},`) {
			t.Errorf("the catalog is %s, expected user.invited to be deprecated with minRole ADMIN", got)
		}
		assertEqual(t, "a viewer's feed", listEventIDs(newClient, org), nil)
	}
}
