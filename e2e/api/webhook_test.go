package api

import (
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

const (
	webhookFields = `{ name eventTypes collections tags condition access { role dataProfile collections } payloadMode
		headerNames requestsPerSecond batchSize status statusReason }`
	createWebhookMutation = `mutation($in: CreateWebhookInput!) { createWebhook(input: $in) { webhook ` + webhookFields + ` } }`
	updateWebhookMutation = `mutation($id: ID!, $in: UpdateWebhookInput!) { updateWebhook(id: $id, input: $in) ` + webhookFields + ` }`
	webhookQuery          = `query($id: ID!) { webhook(id: $id) ` + webhookFields + ` }`
)

func newWebhookInput(organization, url string, fields vars) vars {
	in := vars{"organizationId": organization, "name": "Hook", "url": url, "eventTypes": []string{"*"}}
	maps.Copy(in, fields)
	return in
}

func TestUpdateKeepsOmittedFieldsAndClearsNullFields(t *testing.T) {
	t.Parallel()
	operator, url := harness.Serve(t, tieredPolicy).Operator, harness.NewReceiver(t).URL
	org := operator.CreateOrganization()
	const defaults = `{"name":"Hook","eventTypes":["*"],"collections":null,"tags":null,"condition":null,"access":{"role":"ADMIN","dataProfile":null,"collections":null},` +
		`"payloadMode":"FULL","headerNames":[],"requestsPerSecond":null,"batchSize":1,"status":"ACTIVE","statusReason":null}`
	nulls := vars{"collections": nil, "tags": nil, "condition": nil, "headers": nil, "requestsPerSecond": nil}
	optional := vars{"access": nil, "payloadMode": nil, "batchSize": nil, "secret": nil}
	maps.Copy(optional, nulls)
	assertEqual(t, "webhook created with null fields",
		queryJSON(operator, createWebhookMutation, vars{"in": newWebhookInput(org, url, optional)}), `{"webhook":`+defaults+`}`)

	id, _ := operator.CreateWebhook(org, url)
	const full = `{"name":"Full","eventTypes":["card.*"],"collections":[],"tags":["red"],"condition":"data.n == 1",` +
		`"access":{"role":"EDITOR","dataProfile":"support","collections":[]},"payloadMode":"THIN","headerNames":["X-Key"],` +
		`"requestsPerSecond":2.5,"batchSize":7,"status":"PAUSED","statusReason":"MANUAL"}`
	assertEqual(t, "every field changed", queryJSON(operator, updateWebhookMutation, vars{"id": id, "in": vars{
		"name": " Full ", "eventTypes": []string{"card.*", " card.*"}, "collections": []string{}, "tags": []string{"red"}, "condition": "data.n == 1",
		"access": vars{"role": "EDITOR", "dataProfile": "support", "collections": []string{}}, "payloadMode": "THIN",
		"headers": []vars{{"name": "X-Key", "value": "v"}}, "requestsPerSecond": 2.5, "batchSize": 7, "status": "PAUSED",
	}}), full)
	assertEqual(t, "every field omitted", queryJSON(operator, updateWebhookMutation, vars{"id": id, "in": vars{}}), full)
	operator.MustExecute(`mutation($id: ID!, $tags: [String!], $name: String) { updateWebhook(id: $id, input: {tags: $tags, name: $name}) { id } }`,
		vars{"id": id})
	for _, field := range []string{"name", "url", "eventTypes", "access", "payloadMode", "batchSize", "status"} {
		expectFieldError(t, operator, "invalid_input", field, updateWebhookMutation, vars{"id": id, "in": vars{field: nil, "tags": nil}})
	}
	assertEqual(t, "stored webhook", queryJSON(operator, webhookQuery, vars{"id": id}), full)

	maps.Copy(nulls, vars{"name": "Hook", "eventTypes": "*", "access": vars{"role": "ADMIN"}, "payloadMode": "FULL", "batchSize": 1, "status": "ACTIVE"})
	assertEqual(t, "webhook with cleared fields", queryJSON(operator, updateWebhookMutation, vars{"id": id, "in": nulls}), defaults)

	const deleteWebhookMutation = `mutation($id: ID!) { deleteWebhook(id: $id) }`
	assertEqual(t, "the deleted ID", operator.MustQuery[string](deleteWebhookMutation, vars{"id": id}), id)
	for _, missingID := range []string{id, "garbage", "\x00"} {
		assertEqual(t, "a missing webhook", queryJSON(operator, webhookQuery, vars{"id": missingID}), "null")
		operator.ExpectError("not_found", deleteWebhookMutation, vars{"id": missingID})
	}
}

func TestInvalidSettingsAreRejectedWithFieldName(t *testing.T) {
	t.Parallel()
	operator, url := harness.Serve(t, tieredPolicy).Operator, harness.NewReceiver(t).URL
	org := operator.CreateOrganization()
	id, _ := operator.CreateWebhook(org, url)
	before := queryJSON(operator, webhookQuery, vars{"id": id})
	newHeaderInput := func(name, value string) vars { return vars{"headers": []vars{{"name": name, "value": value}}} }
	for _, tc := range []struct {
		field string
		in    vars
	}{
		{"name", vars{"name": " "}}, {"name", vars{"name": "a\x00"}},
		{"url", vars{"url": "ftp://127.0.0.1/"}}, {"url", vars{"url": ""}},
		{"eventTypes", vars{"eventTypes": []string{}}}, {"eventTypes", vars{"eventTypes": []string{"car*"}}},
		{"collections", vars{"collections": []string{""}}}, {"tags", vars{"tags": []string{"\x00"}}},
		{"condition", vars{"condition": "data.n >"}}, {"condition", vars{"condition": "1 + 1"}},
		{"access.dataProfile", vars{"access": vars{"role": "VIEWER", "dataProfile": "unknown"}}},
		{"headers[0].name", newHeaderInput("Host", "a")}, {"headers[0].name", newHeaderInput("Webhook-ID", "a")}, {"headers[0].value", newHeaderInput("X-Key", "a\n")},
		{"requestsPerSecond", vars{"requestsPerSecond": 0}}, {"batchSize", vars{"batchSize": 0}}, {"batchSize", vars{"batchSize": 1001}},
	} {
		code := "invalid_input"
		if tc.field == "url" {
			code = "webhooks.invalid_url"
		}
		expectFieldError(t, operator, code, tc.field, createWebhookMutation, vars{"in": newWebhookInput(org, url, tc.in)})
		expectFieldError(t, operator, code, tc.field, updateWebhookMutation, vars{"id": id, "in": tc.in})
	}
	expectFieldError(t, operator, "invalid_input", "secret", createWebhookMutation, vars{"in": newWebhookInput(org, url, vars{"secret": "short"})})
	assertEqual(t, "the webhooks", queryJSON(operator, `query($org: ID) { webhooks(organizationId: $org) `+webhookFields+` }`, vars{"org": org}), "["+before+"]")
}

func TestWebhookSecretsAreNotReturnedOrLogged(t *testing.T) {
	t.Parallel()
	s, receiver := harness.Serve(t, ""), harness.NewReceiver(t)
	org := s.Operator.CreateOrganization()
	id, secret := s.Operator.CreateWebhook(org, strings.Replace(receiver.URL, "://", "://user:hunter2@", 1),
		vars{"headers": []vars{{"name": "X-Key", "value": "sesame"}}})
	// A form submits the redacted URL unchanged.
	s.Operator.UpdateWebhook(id, vars{"url": s.Operator.MustQuery[struct{ URL string }](`query($id: ID!) { webhook(id: $id) { url } }`, vars{"id": id}).URL})
	response := queryJSON(s.Operator,
		`mutation($id: ID!) { testWebhook(id: $id) { requestBody attempts { url errorMessage } webhook { url headerNames } } }`, vars{"id": id})
	sent := receiver.WaitForRequests(1)[0].Header
	assertEqual(t, "received headers", []string{sent.Get("Authorization"), sent.Get("X-Key")}, []string{"Basic dXNlcjpodW50ZXIy", "sesame"})
	for _, text := range []string{"hunter2", "sesame", secret} {
		if strings.Contains(response+s.Log.String(), text) {
			t.Errorf("%s appears in the server log or in the response %s", text, response)
		}
	}
}

func TestConcurrentCreatesStopAtTwentyWebhooks(t *testing.T) {
	t.Parallel()
	first, second := startTwoServers(t, "")
	org, url := first.Operator.CreateOrganization(), harness.NewReceiver(t).URL
	var mu sync.Mutex
	var wg sync.WaitGroup
	outcomes := map[string]int{}
	for i := range 30 {
		wg.Go(func() {
			err := []*client{first.Operator, second.Operator}[i%2].Execute(createWebhookMutation, vars{"in": newWebhookInput(org, url, nil)}, nil)
			mu.Lock()
			defer mu.Unlock()
			outcomes[getErrorCode(err)]++
		})
	}
	wg.Wait()
	assertEqual(t, "counts by error code", outcomes, map[string]int{"": 20, "webhooks.limit_reached": 10})
	assertEqual(t, "the webhooks", len(first.Operator.MustQuery[[]node](`query($org: ID) { webhooks(organizationId: $org) { id } }`, vars{"org": org})), 20)
}
