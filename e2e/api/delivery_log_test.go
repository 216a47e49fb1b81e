package api

import (
	"encoding/json/jsontext"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

func TestDeliveryLogFiltersAndPaginates(t *testing.T) {
	t.Parallel()
	s, receiver := harness.Serve(t, "delivery: {retry_schedule: []}"), harness.NewReceiver(t)
	operator := s.Operator
	org := operator.CreateOrganization()
	webhook, _ := operator.CreateWebhook(org, receiver.URL)
	receiver.SetStatuses(200, 500, 200, 500, 200)
	ids := operator.PublishNumberedEvents(org, "card.created", 3)
	ids = append(ids, operator.PublishNumberedEvents(org, "user.invited", 3)...)
	waitForDeliveries(t, operator, webhook, 6)
	var midpoint time.Time // Read from the database, because the API truncates to milliseconds.
	if err := harness.OpenDatabase(t, s.Config.DatabaseURL).QueryRow(`SELECT created_at FROM deliveries WHERE sequence = 4`).Scan(&midpoint); err != nil {
		t.Fatal(err)
	}
	ids = append(ids, operator.MustQuery[logEntry](`mutation($id: ID!) { testWebhook(id: $id) { eventId } }`, vars{"id": webhook}).EventID)

	for _, tc := range []struct {
		filter   vars
		expected []int
	}{
		{nil, []int{0, 1, 2, 3, 4, 5, 6}},
		{vars{"statuses": nil, "eventTypes": nil, "eventId": nil, "since": nil, "until": nil}, []int{0, 1, 2, 3, 4, 5, 6}},
		{vars{"statuses": []string{"DEAD_LETTERED", "RETRYING", "DEAD_LETTERED"}}, []int{1, 3}},
		{vars{"statuses": []string{"SUCCEEDED", "FAILED"}}, []int{0, 2, 4, 5, 6}},
		{vars{"statuses": []string{}}, nil},
		{vars{"eventTypes": []string{"card.created"}}, []int{0, 1, 2}},
		{vars{"eventTypes": []string{"user.*", "webhook.ping"}}, []int{3, 4, 5, 6}},
		{vars{"eventTypes": []string{"never.published"}}, nil},
		{vars{"eventId": ids[2]}, []int{2}},
		{vars{"eventId": ids[6]}, []int{6}},
		{vars{"eventId": ids[1], "statuses": []string{"DEAD_LETTERED"}}, []int{1}},
		{vars{"since": midpoint}, []int{3, 4, 5, 6}},
		{vars{"until": midpoint}, []int{0, 1, 2}},
		{vars{"since": midpoint, "statuses": []string{"DEAD_LETTERED"}, "eventTypes": []string{"*"}}, []int{3}},
	} {
		var expected []string
		for _, i := range tc.expected {
			expected = append(expected, ids[i])
		}
		for _, size := range []int{1, 2, 200} {
			assertEqual(t, formatValue(tc.filter), collectEventIDs(listDeliveries(operator, webhook, tc.filter, size)), expected)
		}
	}
	expectFieldError(t, operator, "invalid_input", "first", logQuery, vars{"id": webhook, "first": 201})
	expectFieldError(t, operator, "invalid_input", "after", logQuery, vars{"id": webhook, "after": "garbage"})
	expectFieldError(t, operator, "invalid_input", "filter.eventId", logQuery, vars{"id": webhook, "filter": vars{"eventId": "7"}})

	var succeeded, failed int
	for _, bucket := range operator.MustQuery[struct {
		Stats []struct{ Succeeded, Failed int }
	}](
		`query($id: ID!, $since: Time!) { webhook(id: $id) { stats(since: $since, buckets: 3) { succeeded failed } } }`,
		vars{"id": webhook, "since": midpoint.Add(-time.Hour)}).Stats {
		succeeded, failed = succeeded+bucket.Succeeded, failed+bucket.Failed
	}
	if succeeded < 4 || failed != 2 {
		t.Errorf("the stats count %d successes and %d failures, expected at least 4 and exactly 2", succeeded, failed)
	}
}

func TestDeliveryLogPreservesOrderOfBatchMembers(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "").Operator
	org := operator.CreateOrganization()
	webhook, _ := operator.CreateWebhook(org, harness.NewReceiver(t).URL, vars{"batchSize": 50})
	ids := operator.PublishNumberedEvents(org, "card.created", 30)
	waitForDeliveries(t, operator, webhook, len(ids))
	assertEqual(t, "the log", collectEventIDs(listDeliveries(operator, webhook, nil, 7)), ids)
}

func TestBacklogCountsEventsBlockedByFailure(t *testing.T) {
	t.Parallel()
	operator, receiver := harness.Serve(t, "delivery: {retry_schedule: [1h]}").Operator, harness.NewReceiver(t)
	org := operator.CreateOrganization()
	receiver.SetStatuses(500)
	webhook, _ := operator.CreateWebhook(org, receiver.URL, vars{"eventTypes": []string{"card.*"}, "condition": "data.n != 1"})
	operator.CreateWebhook(org, receiver.URL, vars{"eventTypes": []string{"draft.*"}})
	blockingEventID := operator.PublishNumberedEvents(org, "card.created", 4)[0]
	operator.PublishNumberedEvents(org, "user.invited", 2)
	waitForDeliveries(t, operator, webhook, 1)

	const backlogsQuery = `query($org: ID) { webhooks(organizationId: $org) { backlog { count capped blockedBy { eventId } } } }`
	assertEqual(t, "the backlogs", queryJSON(operator, backlogsQuery, vars{"org": org}),
		`[{"backlog":{"count":3,"capped":false,"blockedBy":{"eventId":"`+blockingEventID+`"}}},{"backlog":{"count":0,"capped":false,"blockedBy":null}}]`)
	assertEqual(t, "troubledWebhooks", collectIDs(operator.MustQuery[[]node](`{ troubledWebhooks { id } }`, nil)), []string{webhook})
	operator.PublishNumberedEvents(org, "card.created", 1000)
	if got := queryJSON(operator, backlogsQuery, vars{"org": org}); !strings.HasPrefix(got, `[{"backlog":{"count":1002,"capped":false`) {
		t.Errorf("backlogs are %s, expected the first to be exactly 1002", got)
	}
}

func TestNestedFieldsAreLoadedInBatches(t *testing.T) {
	t.Parallel()
	api, dispatcher := harness.ServeSeparately(t, harness.NewConfig(t, "delivery: {retry_schedule: [1h]}"))
	operator, failingReceiver := api.Operator, harness.NewReceiver(t)
	failingReceiver.SetStatuses(500)
	org := operator.CreateOrganization(vars{"id": "1"})
	healthy, _ := operator.CreateWebhook(org, harness.NewReceiver(t).URL, vars{"batchSize": 500})
	var blocked []string
	for range 19 {
		id, _ := operator.CreateWebhook(org, failingReceiver.URL, vars{"eventTypes": []string{"user.*"}})
		blocked = append(blocked, id)
	}
	operator.PublishNumberedEvents(org, "card.created", 499)
	operator.Publish(org, "user.invited", `{}`)
	waitForDeliveries(t, operator, healthy, 500)
	for _, id := range blocked {
		waitForDeliveries(t, operator, id, 1)
	}
	dispatcher.Stop()

	for _, tc := range []struct {
		query, item              string
		itemCount, maxStatements int
	}{
		{`{ events(organizationId: 1, first: 500) { edges { node { deliveries { requestBody webhook { organization { name } } } } } } }`, `"requestBody":"`, 519, 8},
		{`{ deliveries(webhookId: "` + healthy + `", first: 200) { edges { node { requestBody event { id } webhook { backlog { count } } } } } }`, `"id"`, 200, 8},
		{`{ webhooks(organizationId: 1) { organization { name } stats(since: "2020-01-01T00:00:00Z") { failed } backlog { blockedBy { event { id } } }
			few: deliveries(first: 1) { ...events } more: deliveries(first: 5) { ...events } } }
			fragment events on DeliveryConnection { nodes { event { id } } }`, `"id"`, 19 + 20 + 24, 13},
	} {
		// A background task can add statements to one measurement, so repeat it.
		harness.WaitUntil(t, fmt.Sprintf("%s executes at most %d statements", tc.query, tc.maxStatements), func() bool {
			before := api.DB.StatementCount()
			assertEqual(t, "item count", strings.Count(queryJSON(operator, tc.query, nil), tc.item), tc.itemCount)
			return api.DB.StatementCount()-before <= int64(tc.maxStatements)
		})
	}
}

func TestNestedFieldsAreReloadedForEachSubscriptionResult(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "").Operator
	org := operator.CreateOrganization()
	webhook, _ := operator.CreateWebhook(org, harness.NewReceiver(t).URL)
	operator.PublishNumberedEvents(org, "card.created", 2)
	waitForDeliveries(t, operator, webhook, 2)
	live := subscribeSSE(t, operator,
		`subscription($org: ID) { webhookUpdated(organizationId: $org) { name deliveries { nodes { webhook { name } } } } }`, vars{"org": org})
	for _, name := range []string{"First", "Second"} {
		operator.UpdateWebhook(webhook, vars{"name": name})
		var update string
		for !strings.HasPrefix(update, `{"name":"`+name) {
			update = string(readNext[jsontext.Value](live))
		}
		assertEqual(t, "occurrences of the new name", strings.Count(update, name), 3)
	}
}
