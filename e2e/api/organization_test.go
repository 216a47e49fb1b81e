package api

import (
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

const (
	organizationFields         = `{ id name plan webhooksEnabled adminEmails }`
	createOrganizationMutation = `mutation($in: CreateOrganizationInput!) { createOrganization(input: $in) ` + organizationFields + ` }`
	updateOrganizationMutation = `mutation($id: ID!, $in: UpdateOrganizationInput!) { updateOrganization(id: $id, input: $in) ` + organizationFields + ` }`
)

func TestOrganizationsAreCreatedAndUpdated(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, tieredPolicy).Operator
	assertEqual(t, "a new organization",
		queryJSON(operator, createOrganizationMutation,
			vars{"in": vars{"id": 2, "name": " Acme ", "plan": "free", "adminEmails": []string{" a@example.com", "a@example.com"}}}),
		`{"id":"2","name":"Acme","plan":"free","webhooksEnabled":false,"adminEmails":["a@example.com"]}`)
	assertEqual(t, "generated IDs",
		[]string{operator.CreateOrganization(), operator.CreateOrganization(vars{"id": nil, "plan": nil, "adminEmails": nil})}, []string{"1", "3"})

	expectFieldError(t, operator, "conflict", "id", createOrganizationMutation, vars{"in": vars{"id": "2", "name": "Again"}})
	expectFieldError(t, operator, "invalid_input", "id", createOrganizationMutation, vars{"in": vars{"id": " ", "name": "Blank"}})
	for field, in := range map[string]vars{"name": {"name": " "}, "plan": {"name": "A", "plan": "gold"}, "adminEmails[0]": {"name": "A", "adminEmails": []string{"nobody"}}} {
		expectFieldError(t, operator, "invalid_input", field, createOrganizationMutation, vars{"in": in})
		expectFieldError(t, operator, "invalid_input", field, updateOrganizationMutation, vars{"id": "2", "in": in})
	}
	expectFieldError(t, operator, "invalid_input", "name", updateOrganizationMutation, vars{"id": "2", "in": vars{"name": nil}})
	operator.ExpectError("not_found", updateOrganizationMutation, vars{"id": "9", "in": vars{}})
	operator.ExpectError("not_found", deleteOrganizationMutation, vars{"id": "9"})

	assertEqual(t, "update with omitted fields", queryJSON(operator, updateOrganizationMutation, vars{"id": "2", "in": vars{"name": "Apex"}}),
		`{"id":"2","name":"Apex","plan":"free","webhooksEnabled":false,"adminEmails":["a@example.com"]}`)
	assertEqual(t, "update with null fields", queryJSON(operator, updateOrganizationMutation, vars{"id": "2", "in": vars{"plan": nil, "adminEmails": nil}}),
		`{"id":"2","name":"Apex","plan":"standard","webhooksEnabled":true,"adminEmails":[]}`)
}

func TestOrganizationsAreSearchedAndPaginated(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "").Operator
	for id, name := range map[string]string{"a": "Acme", "b": "100% Wool", "c": "École", "macme": "Other", "Ünï": "Other"} {
		operator.CreateOrganization(vars{"id": id, "name": name})
	}
	for search, expected := range map[string][]string{"": {"a", "b", "c", "macme", "Ünï"}, "ACME": {"a", "macme"}, "%": {"b"}, "éco": {"c"}, "üNÏ": {"Ünï"}, "_": nil, `.*(\`: nil, "***=": nil} {
		var got []string
		for v, hasNextPage := (vars{"search": search}), true; hasNextPage; {
			p := operator.MustQuery[page](`query($search: String, $after: String) { organizations(search: $search, first: 2, after: $after) { `+pageFields+` } }`, v)
			got, v["after"], hasNextPage = append(got, collectIDs(p.Nodes)...), p.PageInfo.EndCursor, p.PageInfo.HasNextPage
		}
		assertEqual(t, "searching for "+search, got, expected)
	}
}

func TestRecreatedOrganizationInheritsNothing(t *testing.T) {
	t.Parallel()
	first, second := startTwoServers(t, "")
	operator, receiver := first.Operator, harness.NewReceiver(t)
	org := operator.CreateOrganization(vars{"id": "481"})
	key, _ := second.Operator.CreateKey(org, []string{"EVENTS_PUBLISH", "WEBHOOKS_MANAGE"})
	session := operator.CreateSession(org)
	webhook, _ := operator.CreateWebhook(org, receiver.URL)
	oldEventID := second.Operator.Publish(org, "card.created", `{"old":1}`, vars{"idempotencyKey": "k"})
	delivery, cursor := waitForDeliveries(t, operator, webhook, 1)[0].ID, readPage(key, nil).PageInfo.EndCursor
	events := subscribeSSE(t, second.Operator, eventsSubscription, vars{"org": org})
	webhooks := subscribeSSE(t, second.Operator, webhookUpdatedSubscription, vars{"org": org})

	operator.MustExecute(deleteOrganizationMutation, vars{"id": org})
	operator.CreateOrganization(vars{"id": org})
	newEventID := second.Operator.Publish(org, "user.invited", `{}`, vars{"idempotencyKey": "k"})

	// The second server may still have the key in its cache.
	for _, err := range []error{key.Execute(feedQuery, nil, nil), key.Execute(harness.PublishEvent, vars{"in": newEventInput(org)}, nil)} {
		if code := getErrorCode(err); code != "not_found" && code != "auth.required" {
			t.Errorf("the old key got %v, expected not_found or auth.required", err)
		}
	}
	session.ExpectError("auth.required", viewerQuery, nil)
	assertEqual(t, "events in the feed", listEventIDs(operator, org), []string{newEventID})
	operator.ExpectError("feed.cursor_invalid", feedQuery, vars{"org": org, "after": cursor})
	for field, id := range map[string]string{"event": oldEventID, "webhook": webhook, "delivery": delivery} {
		assertEqual(t, "the old "+field, queryJSON(operator, `query($id: ID!) { `+field+`(id: $id) { id } }`, vars{"id": id}), "null")
	}
	events.expectError("not_found")
	webhooks.expectError("not_found")
	assertEqual(t, "events delivered to the old webhook", harness.CollectEventIDs(receiver.WaitForRequests(1)), []string{oldEventID})
}

func TestPlanRestrictsCatalogAndWebhooks(t *testing.T) {
	t.Parallel()
	operator, url := harness.Serve(t, tieredPolicy).Operator, harness.NewReceiver(t).URL
	org := operator.CreateOrganization(vars{"plan": "cards"})
	viewer, _ := operator.CreateKey(org, readScopes)
	assertEqual(t, "the catalog", queryJSON(viewer, typesQuery, nil),
		`[{"name":"card.comment.added"},{"name":"card.created"},{"name":"card.updated"},{"name":"webhook.endpoint_disabled"},{"name":"webhook.ping"}]`)
	for code, pattern := range map[string]string{"webhooks.event_type_not_in_plan": "user.invited", "events.unknown_type": "cart.*"} {
		expectFieldError(t, operator, code, "eventTypes", createWebhookMutation, vars{"in": newWebhookInput(org, url, vars{"eventTypes": []string{pattern}})})
	}
	operator.CreateWebhook(org, url)
	operator.CreateWebhook(org, url)
	operator.ExpectError("webhooks.limit_reached", createWebhookMutation, vars{"in": newWebhookInput(org, url, nil)})
}

func TestPlanWithoutWebhooksRejectsOperationsAndKeepsBacklog(t *testing.T) {
	t.Parallel()
	operator, receiver := harness.Serve(t, tieredPolicy).Operator, harness.NewReceiver(t)
	org := operator.CreateOrganization(vars{"id": "own"})
	admin, _ := operator.CreateKey(org, []string{"EVENTS_PUBLISH", "WEBHOOKS_MANAGE"})
	webhook, _ := admin.CreateWebhook(org, receiver.URL)
	before := admin.Publish(org, "card.created", `{}`)
	delivery := waitForDeliveries(t, admin, webhook, 1)[0].ID
	live := subscribeSSE(t, admin, eventsSubscription, nil)

	setPlan(operator, org, "free")
	live.expectError("webhooks.feature_disabled")
	during := admin.Publish(org, "card.created", `{}`)
	fixture := &permissionFixture{t: t,
		values: map[string]string{
			"event": before, "webhook": webhook, "disposableWebhook": webhook, "delivery": delivery, "url": receiver.URL,
			"replayStart": time.Now().Format(time.RFC3339),
		}}
	for field, operation := range operations {
		switch operation.rule {
		case "feed", "event", "manage", "manageOne":
			assertEqual(t, field, getErrorCode(subscribeSSE(t, admin, fixture.buildQuery(field), nil).decodeNext(new(any))), "webhooks.feature_disabled")
		}
	}

	assertEqual(t, "the operator's view", listEventIDs(operator, org), []string{before, during})
	assertEqual(t, "the operator's view of the log", collectEventIDs(listDeliveries(operator, webhook, nil, 10)), []string{before})
	for _, field := range []string{"createWebhook", "updateWebhook", "testWebhook", "redeliver", "redeliverFailed", "resumeWebhook", "replayEvents", "rotateWebhookSecret"} {
		operator.ExpectError("webhooks.feature_disabled", fixture.buildQuery("mutation "+field), nil)
	}
	assertEqual(t, "request count before the upgrade", len(receiver.Requests()), 1)

	setPlan(operator, org, nil)
	assertEqual(t, "events delivered after the plan upgrade", harness.CollectEventIDs(receiver.WaitForRequests(2)), []string{before, during})
}
