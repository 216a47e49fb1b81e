package api

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hookline/hookline/e2e/harness"
)

var (
	roles       = []string{"VIEWER", "EDITOR", "ADMIN"}
	eventTypes  = []string{"card.created", "card.updated", "card.comment.added", "draft.saved", "user.invited"}
	collections = []string{"sales", "legal", `a "quoted", {odd} \one`}
	tags        = []string{"red", "NULL", "नीला"}
)

// A modelEvent is an event in the tests' reference model of the visibility and filter rules.
type modelEvent struct {
	Type       string   `json:"type"`
	Collection string   `json:"collection,omitempty"`
	DataClass  string   `json:"dataClass,omitempty"`
	MinRole    string   `json:"minRole,omitempty"`
	Tags       []string `json:"tags,omitempty"`
	Object     vars     `json:"object,omitempty"`
}

func oneOrEmpty(values ...string) *rapid.Generator[string] {
	return rapid.SampledFrom(append([]string{""}, values...))
}

// subsetOrNil generates nil or a subset of values, which may be empty.
func subsetOrNil(values ...string) *rapid.Generator[[]string] {
	return rapid.OneOf(rapid.Just[[]string](nil), rapid.SliceOfNDistinct(rapid.SampledFrom(values), 0, 2, rapid.ID))
}

var eventGenerator = rapid.Custom(func(t *rapid.T) modelEvent {
	e := modelEvent{
		Type: rapid.SampledFrom(eventTypes).Draw(t, "type"), Collection: oneOrEmpty(collections...).Draw(t, "collection"),
		DataClass: oneOrEmpty("contact", "money", "health").Draw(t, "class"), MinRole: oneOrEmpty(roles...).Draw(t, "minRole"),
		Tags: subsetOrNil(tags...).Draw(t, "tags"),
	}
	if id := oneOrEmpty("1", "2").Draw(t, "object"); id != "" {
		e.Object = vars{"type": "card", "id": id}
	}
	return e
})

// isVisibleTo is the reference model of visibility under tieredPolicy.
func (e modelEvent) isVisibleTo(plan, role, profile string, grantedCollections []string) bool {
	rank := func(role string) int { return slices.Index(roles, role) }
	classes := map[string][]string{"support": {"contact"}, "finance": {"contact", "money"}}
	return (plan == "standard" || strings.HasPrefix(e.Type, "card.")) &&
		rank(role) >= max(rank(e.MinRole), rank(map[string]string{"draft.saved": "EDITOR", "user.invited": "ADMIN"}[e.Type])) &&
		(e.DataClass == "" || profile == "" || slices.Contains(classes[profile], e.DataClass)) &&
		(e.Collection == "" || grantedCollections == nil || slices.Contains(grantedCollections, e.Collection))
}

func TestKeyAndWebhookWithSameAccessReceiveSameEvents(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, tieredPolicy).Operator
	rapid.Check(t, func(rt *rapid.T) {
		plan, role := rapid.SampledFrom([]string{"standard", "cards"}).Draw(rt, "plan"), rapid.SampledFrom(roles).Draw(rt, "role")
		profile, grantedCollections := oneOrEmpty("support", "finance").Draw(rt, "profile"), subsetOrNil(collections...).Draw(rt, "granted")
		// The last event is a sentinel that is visible with any access.
		events := append(rapid.SliceOfN(eventGenerator, 20, 40).Draw(rt, "events"), modelEvent{Type: "card.created"})

		access := vars{"role": role, "collections": grantedCollections}
		if profile != "" {
			access["dataProfile"] = profile
		}
		org, receiver := operator.CreateOrganization(vars{"plan": plan}), harness.NewReceiver(t)
		key, _ := operator.CreateKey(org, slices.Concat(readScopes, publishScopes), vars{"access": access})
		webhook, _ := operator.CreateWebhook(org, receiver.URL, vars{"access": access})
		live := subscribeSSE(t, key, eventsSubscription, nil)
		defer live.close()

		var expected []string
		for i, published := range key.MustQuery[[]node](harness.PublishEvents, vars{"in": events}) {
			if events[i].isVisibleTo(plan, role, profile, grantedCollections) {
				expected = append(expected, published.ID)
			} else {
				assertEqual(rt, "a hidden event by its ID", queryJSON(key, `query($id: ID!) { event(id: $id) { id } }`, vars{"id": published.ID}), "null")
			}
		}
		harness.WaitUntil(t, "the sentinel event is delivered", func() bool {
			return slices.Contains(harness.CollectEventIDs(receiver.Requests()), expected[len(expected)-1])
		})
		assertEqual(rt, "delivered events", harness.CollectEventIDs(receiver.Requests()), expected)
		receiver.WaitForRequests(len(expected))
		assertEqual(rt, "the key's feed", listEventIDs(key, org), expected)
		byWebhook, _ := readForward(operator, vars{"org": org, "filter": vars{"webhookId": webhook}}, 7)
		assertEqual(rt, "the feed by webhook", byWebhook, expected)
		subscribed, _ := live.readEvents(len(expected))
		assertEqual(rt, "subscription events", subscribed, expected)
	})
}

func TestNestedFieldsHideWebhooksWithBroaderAccess(t *testing.T) {
	t.Parallel()
	operator, url := harness.Serve(t, tieredPolicy).Operator, harness.NewReceiver(t).URL
	org, other := operator.CreateOrganization(), operator.CreateOrganization()
	unrestricted, _ := operator.CreateWebhook(org, url)
	restricted, _ := operator.CreateWebhook(org, url, salesAdminAccess)
	foreign, _ := operator.CreateWebhook(other, url)
	event := operator.Publish(org, "card.created", `{}`)
	waitForDeliveries(t, operator, unrestricted, 1)
	waitForDeliveries(t, operator, restricted, 1)
	admin, _ := operator.CreateKey(org, manageScopes, salesAdminAccess)
	reader, _ := operator.CreateKey(org, slices.Concat(readScopes, publishScopes), vars{"access": vars{"role": "ADMIN"}})

	const deliveriesQuery = `query($id: ID!) { event(id: $id) { deliveries { webhook { id } event { deliveries { webhookId } } } } }`
	assertEqual(t, "a restricted admin's view", queryJSON(admin, deliveriesQuery, vars{"id": event}),
		`{"deliveries":[{"webhook":{"id":"`+restricted+`"},"event":{"deliveries":[{"webhookId":"`+restricted+`"}]}}]}`)
	assertEqual(t, "webhooks in the operator's view", strings.Count(queryJSON(operator, deliveriesQuery, vars{"id": event}), `"webhook"`), 2)
	reader.ExpectError("auth.forbidden", deliveriesQuery, vars{"id": event})
	reader.ExpectError("auth.forbidden", `mutation { publishEvent(input: {type: "card.created"}) { deliveries { id } } }`, nil)

	reader.ExpectError("auth.forbidden", feedQuery, vars{"filter": vars{"webhookId": restricted}})
	admin.ExpectError("not_found", feedQuery, vars{"filter": vars{"webhookId": unrestricted}})
	admin.ExpectError("not_found", feedQuery, vars{"filter": vars{"webhookId": foreign}})
	operator.ExpectError("not_found", feedQuery, vars{"org": org, "filter": vars{"webhookId": foreign}})
	subscribeSSE(t, admin, eventsSubscription, vars{"filter": vars{"webhookId": unrestricted}}).expectError("not_found")
}

func TestSessionsOnlyDeniesOperatorKeyNestedDeliveries(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "management: sessions_only").Operator
	org := operator.CreateOrganization()
	webhook, _ := operator.CreateSession(org).CreateWebhook(org, harness.NewReceiver(t).URL)
	event := operator.Publish(org, "card.created", `{}`)
	operator.ExpectError("auth.session_required", `query($id: ID!) { event(id: $id) { deliveries { id } } }`, vars{"id": event})
	operator.ExpectError("auth.session_required", feedQuery, vars{"org": org, "filter": vars{"webhookId": webhook}})
	assertEqual(t, "the operator key's scopes", queryJSON(operator, `{ viewer { scopes } }`, nil), `{"scopes":["EVENTS_PUBLISH","EVENTS_READ"]}`)
}

func TestRestrictingWebhookAccessDoesNotExposeEarlierDeliveries(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, tieredPolicy)
	operator, receiver := s.Operator, harness.NewReceiver(t)
	org := operator.CreateOrganization()
	webhook, _ := operator.CreateWebhook(org, receiver.URL)
	visibleID := operator.Publish(org, "card.created", `{"open":1}`, vars{"collection": "sales"})
	hiddenID := operator.Publish(org, "card.updated", `{"secret":1}`, vars{"collection": "legal"})
	log := waitForDeliveries(t, operator, webhook, 2)
	operator.UpdateWebhook(webhook, salesAdminAccess)
	admin, _ := operator.CreateKey(org, manageScopes, salesAdminAccess)

	assertEqual(t, "the log with page size 1", collectEventIDs(listDeliveries(admin, webhook, nil, 1)), []string{visibleID})
	for _, filter := range []vars{{"eventId": hiddenID}, {"eventTypes": []string{"card.updated"}}} {
		assertEqual(t, "page filtered to the hidden entry", admin.MustQuery[logPage](logQuery, vars{"id": webhook, "filter": filter}), logPage{Nodes: []logEntry{}})
	}
	const bodyQuery = `query($id: ID!) { delivery(id: $id) { requestBody event { data } } }`
	assertEqual(t, "the hidden delivery", queryJSON(admin, bodyQuery, vars{"id": log[0].ID}), "null")
	assertEqual(t, "body of the visible delivery",
		admin.MustQuery[struct{ RequestBody string }](bodyQuery, vars{"id": log[1].ID}).RequestBody, string(receiver.WaitForRequests(2)[0].Body))
	if nested := queryJSON(admin, `{ webhooks { deliveries { nodes { requestBody event { data } } } } }`, nil); strings.Contains(nested, "secret") || !strings.Contains(nested, "open") {
		t.Errorf("the nested log is %s, expected only the visible event", nested)
	}
	for _, c := range []*client{admin, operator} {
		c.ExpectError("not_found", `mutation($id: ID!) { redeliver(deliveryId: $id) { id } }`, vars{"id": log[0].ID})
	}

	// After the events expire, their visibility is unknown, so both deliveries are hidden from the admin.
	expireEvents(t, s, time.Now())
	assertEqual(t, "the admin's log", listDeliveries(admin, webhook, nil, 10), nil)
	assertEqual(t, "the operator's view", queryJSON(operator, bodyQuery, vars{"id": log[0].ID}), `{"requestBody":null,"event":null}`)
}

func TestWebhookAccessCannotExceedCallerAccess(t *testing.T) {
	t.Parallel()
	operator, url := harness.Serve(t, tieredPolicy).Operator, harness.NewReceiver(t).URL
	org := operator.CreateOrganization()
	admin, _ := operator.CreateKey(org, manageScopes, vars{"access": vars{"role": "ADMIN", "dataProfile": "support", "collections": []string{"sales"}}})
	webhook, _ := admin.CreateWebhook(org, url)
	assertEqual(t, "default access", queryJSON(admin, `{ webhooks { access { role dataProfile collections } } }`, nil),
		`[{"access":{"role":"ADMIN","dataProfile":"support","collections":["sales"]}}]`)
	for _, broaderAccess := range []vars{
		{"role": "VIEWER"},
		{"role": "VIEWER", "dataProfile": "support"},
		{"role": "VIEWER", "dataProfile": "finance", "collections": []string{}},
		{"role": "VIEWER", "dataProfile": "support", "collections": []string{"sales", "legal"}},
	} {
		expectFieldError(t, admin, "auth.forbidden", "access", createWebhookMutation, vars{"in": newWebhookInput(org, url, vars{"access": broaderAccess})})
		expectFieldError(t, admin, "auth.forbidden", "access", updateWebhookMutation, vars{"id": webhook, "in": vars{"access": broaderAccess}})
	}
}

func TestFeedCursorsDoNotPointAtHiddenEvents(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "").Operator
	org, card := operator.CreateOrganization(), vars{"object": vars{"type": "card", "id": "7"}}
	viewer, _ := operator.CreateKey(org, readScopes)
	for _, fields := range [][]vars{{card}, nil, {card, {"minRole": "ADMIN"}}, nil, {card}} {
		operator.Publish(org, "card.created", `{}`, fields...)
	}
	edges, filter := readPage(operator, vars{"org": org}).Edges, vars{"objectId": "7"}
	assertEqual(t, "forward pagination", readPage(viewer, vars{"filter": filter, "first": 1}).PageInfo.EndCursor, edges[3].Cursor)
	assertEqual(t, "backward pagination", readPage(viewer, vars{"filter": filter, "last": 1}).PageInfo.StartCursor, edges[1].Cursor)
}
