package api

import (
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

func TestKeysAreValidatedListedAndStoredHashed(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, tieredPolicy)
	operator, org := s.Operator, s.Operator.CreateOrganization()
	const createKeyMutation = `mutation($in: CreateApiKeyInput!) { createApiKey(input: $in) { token } }`
	for _, tc := range []struct {
		field string
		in    vars
	}{
		{"organizationId", vars{"organizationId": nil}}, {"organizationId", vars{"allOrganizations": true}},
		{"scopes", vars{"organizationId": nil, "allOrganizations": true}}, {"scopes", vars{"scopes": []string{}}},
		{"access.role", vars{"scopes": manageScopes, "access": vars{"role": "EDITOR"}}},
		{"access.dataProfile", vars{"access": vars{"role": "VIEWER", "dataProfile": ""}}},
		{"name", vars{"name": ""}}, {"expiresAt", vars{"expiresAt": "2020-01-01T00:00:00Z"}},
	} {
		in := vars{"organizationId": org, "name": "Key", "scopes": readScopes}
		maps.Copy(in, tc.in)
		expectFieldError(t, operator, "invalid_input", tc.field, createKeyMutation, vars{"in": in})
	}

	reader, _ := operator.CreateKey(org, readScopes, vars{"allOrganizations": nil, "access": nil, "expiresAt": nil})
	operator.CreateKey(org, manageScopes, vars{"expiresAt": "2999-01-01T01:00:00+01:00"})
	operator.CreateKey("", publishScopes, vars{"organizationId": nil, "allOrganizations": true})
	operator.CreateSession(org)
	const keysQuery = `query($org: ID) { apiKeys(organizationId: $org) { organizationId scopes access { role } expiresAt } }`
	assertEqual(t, "the organization's keys", queryJSON(operator, keysQuery, vars{"org": org}),
		`[{"organizationId":"1","scopes":["EVENTS_READ"],"access":{"role":"VIEWER"},"expiresAt":null},`+
			`{"organizationId":"1","scopes":["WEBHOOKS_MANAGE"],"access":{"role":"ADMIN"},"expiresAt":"2999-01-01T00:00:00.000Z"}]`)
	assertEqual(t, "the keys for all organizations", queryJSON(operator, keysQuery, nil),
		`[{"organizationId":null,"scopes":["EVENTS_PUBLISH"],"access":{"role":"VIEWER"},"expiresAt":null}]`)
	assertEqual(t, "the viewer", queryJSON(reader, `{ viewer { name operator session organization { id } scopes } }`, nil),
		`{"name":"Test key","operator":false,"session":false,"organization":{"id":"1"},"scopes":["EVENTS_READ"]}`)

	var stored string
	if err := harness.OpenDatabase(t, s.Config.DatabaseURL).QueryRow(`SELECT string_agg(c::text || encode(token_hash, 'escape'), '') FROM credentials c`).Scan(&stored); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(stored+s.Log.String(), reader.Token) {
		t.Error("a token is stored or logged")
	}
}

func TestRevokedOrExpiredCredentialIsRejectedByEveryServer(t *testing.T) {
	t.Parallel()
	first, second := startTwoServers(t, "")
	org := first.Operator.CreateOrganization()
	webhook, _ := first.Operator.CreateWebhook(org, harness.NewReceiver(t).URL)
	revoked, id := first.Operator.CreateKey(org, manageScopes)
	expired, expiredID := first.Operator.CreateKey(org, manageScopes, vars{"expiresAt": time.Now().Add(time.Hour)})
	session := first.Operator.CreateSession(org)
	validKey, _ := first.Operator.CreateKey(org, readScopes)

	validSubscriber := subscribeSSE(t, newClientFor(t, second, validKey), eventsSubscription, nil)
	socket := subscribeWebSocket(t, newClientFor(t, second, revoked), eventsSubscription, vars{"after": readPage(validKey, nil).PageInfo.EndCursor})
	event := first.Operator.Publish(org, "card.created", `{}`)
	socket.expectEvents(event)
	waitForDeliveries(t, first.Operator, webhook, 1)
	subscribers := []*subscriber{socket}
	for _, c := range []*client{revoked, expired, session} {
		c = newClientFor(t, second, c)
		subscribers = append(subscribers, subscribeSSE(t, c, eventsSubscription, nil),
			subscribeSSE(t, c, webhookUpdatedSubscription, nil), subscribeSSE(t, c, deliveryUpdatedSubscription, vars{"id": webhook}))
	}

	startOperation := connectWebSocket(t, revoked)
	first.Operator.MustExecute(revokeKeyMutation, vars{"id": id})
	startOperation(viewerQuery, nil).expectError("auth.required")
	revoked.ExpectError("auth.required", viewerQuery, nil)
	first.Operator.ExpectError("not_found", revokeKeyMutation, vars{"id": id})
	first.Operator.MustExecute(revokeConsoleAccessMutation, vars{"org": org, "name": "admin"})
	execSQL(t, first, `UPDATE credentials SET expires_at = now() WHERE id = '`+expiredID+`'`)
	for _, s := range subscribers {
		s.expectError("auth.required")
	}
	for _, c := range []*client{revoked, expired, session} {
		newClientFor(t, second, c).ExpectError("auth.required", viewerQuery, nil)
	}
	validSubscriber.expectEvents(event, first.Operator.Publish(org, "card.created", `{}`))
}

// Not parallel: the request rate must exceed the rate limit.
func TestRateLimitExemptsPublishingAndIsPerCredential(t *testing.T) {
	operator := harness.Serve(t, "").Operator
	org := operator.CreateOrganization()
	limitedKey, _ := operator.CreateKey(org, publishScopes)
	otherKey, _ := operator.CreateKey(org, readScopes)
	const query = `{ policy { apiVersion } }`

	var successCount atomic.Int64
	var wg sync.WaitGroup
	deadline := time.Now().Add(harness.WaitTimeout)
	for range 4 {
		wg.Go(func() {
			err := limitedKey.Execute(query, nil, nil)
			for ; err == nil && time.Now().Before(deadline); err = limitedKey.Execute(query, nil, nil) {
				successCount.Add(1)
			}
			if getErrorCode(err) != "rate_limited" {
				t.Errorf("got %v, expected rate_limited", err)
			}
		})
	}
	wg.Wait()
	if successCount.Load() < 500 {
		t.Errorf("%d requests succeeded before the rate limit, expected at least 500", successCount.Load())
	}
	for range 30 {
		limitedKey.Publish(org, "card.created", `{}`)
		otherKey.MustExecute(query, nil)
	}
	harness.WaitUntil(t, "the rate limit allows a request again", func() bool { return limitedKey.Execute(query, nil, nil) == nil })
}
