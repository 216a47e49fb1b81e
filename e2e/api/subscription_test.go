package api

import (
	"encoding/json/jsontext"
	"slices"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

const (
	webhookUpdatedSubscription  = `subscription($org: ID) { webhookUpdated(organizationId: $org) { id name status } }`
	deliveryUpdatedSubscription = `subscription($id: ID!) { deliveryUpdated(webhookId: $id) { id eventId status } }`
)

func TestSubscriptionStartsAtFeedHeadOrAtCursor(t *testing.T) {
	t.Parallel()
	first, second := startTwoServers(t, "")
	org, other := first.Operator.CreateOrganization(), first.Operator.CreateOrganization()
	pastIDs := first.Operator.PublishNumberedEvents(org, "card.created", 3)
	live := subscribeSSE(t, second.Operator, eventsSubscription, vars{"org": org})
	resumed := subscribeWebSocket(t, second.Operator, eventsSubscription, vars{"org": org, "after": readPage(first.Operator, vars{"org": org}).Edges[0].Cursor})

	first.Operator.Publish(other, "card.created", `{}`)
	// The first event exceeds the maximum NATS message size.
	laterIDs := []string{first.Operator.Publish(org, "card.created", string(newDataOfSize(1<<20))), first.Operator.Publish(org, "card.created", `{}`)}
	resumed.expectEvents(slices.Concat(pastIDs[1:], laterIDs)...)
	_, cursor := live.readEvents(1)
	live.expectEvents(laterIDs[1])
	polled, _ := readForward(first.Operator, vars{"org": org, "after": cursor}, 10)
	assertEqual(t, "polling from a subscription's cursor", polled, laterIDs[1:])
}

func TestSubscriptionAppliesFeedFilters(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "").Operator
	org := operator.CreateOrganization()
	webhook, _ := operator.CreateWebhook(org, harness.NewReceiver(t).URL, vars{"condition": "has(data.selected)"})
	filters := []vars{{"types": []string{"card.*"}}, {"collections": []string{"sales"}}, {"tags": []string{"red"}}, {"objectId": "7"}, {"webhookId": webhook}}
	var subscribers []*subscriber
	for _, filter := range filters {
		subscribers = append(subscribers, subscribeSSE(t, operator, eventsSubscription, vars{"org": org, "filter": filter}))
	}
	operator.Publish(org, "user.invited", `{}`, vars{"collection": "legal", "tags": []string{"blue"}, "object": vars{"type": "card", "id": "8"}})
	matchingID := operator.Publish(org, "card.created", `{"selected":1}`,
		vars{"collection": "sales", "tags": []string{"red"}, "object": vars{"type": "card", "id": "7"}})
	for _, s := range subscribers {
		s.expectEvents(matchingID)
	}
	subscribeSSE(t, operator, eventsSubscription, vars{"org": org, "filter": vars{"types": []string{"car*"}}}).expectError("invalid_input")
}

func TestNumbersAndEmptyValuesArePreservedInEveryOutput(t *testing.T) {
	t.Parallel()
	operator, receiver := harness.Serve(t, "").Operator, harness.NewReceiver(t)
	org := operator.CreateOrganization()
	operator.CreateWebhook(org, receiver.URL)
	startCursor := readPage(operator, vars{"org": org}).PageInfo.EndCursor
	var subscribers []*subscriber
	for _, subscribe := range transports {
		subscribers = append(subscribers, subscribe(t, operator, eventsSubscription, vars{"org": org, "after": startCursor}))
	}
	const data = `{"a":9007199254740993,"b":1e308,"c":1.10,"d":[],"e":{}}`
	operator.Publish(org, "card.created", data)
	operator.MustExecute(`mutation($org: ID) { publishEvent(input: {organizationId: $org, type: "card.created",
		data: {a: 9007199254740993, b: 1e308, c: 1.10, d: [], e: {}}}) { id } }`, vars{"org": org})

	feed := operator.MustQuery[struct {
		Nodes []struct{ Data jsontext.Value }
	}](`query($org: ID) { events(organizationId: $org) { nodes { data } } }`, vars{"org": org})
	for i, request := range receiver.WaitForRequests(2) {
		assertEqual(t, "delivered data", string(request.Data), data)
		assertEqual(t, "data in the feed", string(feed.Nodes[i].Data), data)
		for _, s := range subscribers {
			assertEqual(t, "data in the subscription", string(readNext[edge](s).Node.Data), data)
		}
	}
}

func TestRepeatedlyReconnectingSubscriberLosesNoEvent(t *testing.T) {
	t.Parallel()
	first, second := startTwoServers(t, "")
	org := first.Operator.CreateOrganization()
	cursor := readPage(first.Operator, vars{"org": org}).PageInfo.EndCursor
	const eventsPerClient = 100
	waitForIDs := publishInBackground(t, org, eventsPerClient,
		map[string]*client{"a": first.Operator, "b": second.Operator, "c": first.Operator, "d": second.Operator})

	var got []string
	for round := 0; len(got) < 4*eventsPerClient; round++ {
		subscribe, c := transports[[]string{"SSE", "websocket"}[round/2%2]], []*client{first.Operator, second.Operator}[round%2]
		s := subscribe(t, c, eventsSubscription, vars{"org": org, "after": cursor})
		var ids []string
		ids, cursor = s.readEvents(min(1+round*7%23, 4*eventsPerClient-len(got)))
		got = append(got, ids...)
		s.close()
	}
	assertEqual(t, "the IDs", slices.Sorted(slices.Values(got)), waitForIDs())
	assertEqual(t, "event order", got, listEventIDs(first.Operator, org))
}

func TestUpdatesReachSubscribersOfAnotherServer(t *testing.T) {
	t.Parallel()
	first, second := startTwoServers(t, "delivery: {retry_schedule: [1h]}")
	operator, receiver := first.Operator, harness.NewReceiver(t)
	org := operator.CreateOrganization()
	admin, _ := second.Operator.CreateKey(org, manageScopes, salesAdminAccess)
	type webhookState struct{ ID, Name, Status string }

	webhooks := subscribeSSE(t, admin, webhookUpdatedSubscription, nil)
	operator.CreateWebhook(org, harness.NewReceiver(t).URL)
	id, _ := operator.CreateWebhook(org, receiver.URL, salesAdminAccess)
	assertEqual(t, "first update visible to the admin", readNext[webhookState](webhooks), webhookState{id, "Test webhook", "ACTIVE"})
	operator.UpdateWebhook(id, vars{"name": "Renamed"})
	assertEqual(t, "update after a rename", readNext[webhookState](webhooks), webhookState{id, "Renamed", "ACTIVE"})

	deliveries := subscribeSSE(t, admin, deliveryUpdatedSubscription, vars{"id": id})
	receiver.SetStatuses(500, 200, 410)
	event := operator.Publish(org, "card.created", `{}`)
	failed := readNext[logEntry](deliveries)
	assertEqual(t, "update after a failed attempt", failed, logEntry{failed.ID, event, "RETRYING"})
	operator.MustExecute(`mutation($id: ID!) { resumeWebhook(id: $id) { id } }`, vars{"id": id})
	for update := failed; update != (logEntry{failed.ID, event, "SUCCEEDED"}); update = readNext[logEntry](deliveries) {
		assertEqual(t, "an update before the success", update, failed)
	}
	operator.Publish(org, "card.created", `{}`)
	for update := (webhookState{ID: id}); update.Status != "DISABLED"; update = readNext[webhookState](webhooks) {
		assertEqual(t, "the webhook in an update", update.ID, id)
	}

	operator.UpdateWebhook(id, vars{"access": vars{"role": "ADMIN"}})
	var err error
	for err == nil {
		err = deliveries.decodeNext(new(any))
	}
	assertEqual(t, "error code once the webhook's access exceeds the subscriber's", getErrorCode(err), "not_found")
}

func TestShutdownEndsSubscriptionsWithUnavailable(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, "")
	org := s.Operator.CreateOrganization()
	startCursor := readPage(s.Operator, vars{"org": org}).PageInfo.EndCursor
	event := s.Operator.Publish(org, "card.created", `{}`)
	var subscribers []*subscriber
	for _, subscribe := range transports {
		live := subscribe(t, s.Operator, eventsSubscription, vars{"org": org, "after": startCursor})
		live.expectEvents(event)
		subscribers = append(subscribers, live)
	}
	go s.Stop()
	for _, live := range subscribers {
		live.expectError("unavailable")
		live.close()
	}
}

func TestSubscriptionSurvivesDatabaseErrorDuringRevalidation(t *testing.T) {
	t.Parallel()
	_, s := startTwoServers(t, "")
	org := s.Operator.CreateOrganization()
	reader, _ := s.Operator.CreateKey(org, readScopes)
	live := subscribeSSE(t, reader, eventsSubscription, nil)

	database := harness.OpenDatabase(t, s.Config.DatabaseURL)
	tx, err := database.Begin()
	if err != nil {
		t.Fatal(err)
	}
	defer tx.Rollback()
	if _, err := tx.Exec(`LOCK TABLE credentials`); err != nil {
		t.Fatal(err)
	}
	harness.WaitUntil(t, "a query that revalidates the subscriber's key is canceled", func() (canceled bool) {
		database.QueryRow(`SELECT pg_cancel_backend(pid) FROM pg_stat_activity
			WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%token_hash%'`).Scan(&canceled)
		return canceled
	})
	tx.Rollback()
	live.expectEvents(s.Operator.Publish(org, "card.created", `{}`))
}
