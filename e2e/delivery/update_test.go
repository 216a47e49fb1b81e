package delivery_test

import (
	"fmt"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

func TestUpdateAppliesToPendingRetry(t *testing.T) {
	t.Parallel()
	api := serveSeparately(t, slowRetryPolicy)

	runParallel(t, "a new URL, secret and payload mode", func(t *testing.T) {
		hook, newReceiver := newWebhook(t, api), harness.NewReceiver(t)
		ids, blocking := hook.publishAndBlock(1)
		secret := hook.rotateSecret(0)
		hook.update(vars{"url": newReceiver.URL, "payloadMode": "THIN"})
		r := newReceiver.WaitForRequests(1)[0]
		assertSignedBy(t, r, secret)
		assertEqual(t, "retry request", []any{r.ID, getDeliveryID(r), r.Data == nil}, []any{ids[0], blocking.ID, true})
		logged := hook.waitForDeliveries("SUCCEEDED:2")[0]
		assertEqual(t, "logged URLs and body", []string{logged.Attempts[0].URL, logged.Attempts[1].URL, logged.RequestBody},
			[]string{blocking.Attempts[0].URL, hook.getState().URL, string(r.Body)})
	})

	for name, narrower := range map[string]vars{
		"a narrower filter": {"collections": []string{"open"}},
		"a narrower access": {"access": vars{"role": "ADMIN", "collections": []string{"open"}}},
	} {
		runParallel(t, name, func(t *testing.T) {
			hook := newWebhook(t, api)
			hook.SetStatuses(500, 200)
			hook.api.Publish(hook.org, "order.paid", `{}`, vars{"collection": "closed"})
			next := hook.api.Publish(hook.org, "order.paid", `{}`, vars{"collection": "open"})
			hook.waitForDeliveries("RETRYING:1")
			hook.update(narrower)
			hook.expectEvents(1, next)
			hook.waitForDeliveries("SKIPPED:1 SUCCEEDED:1")
		})
	}
}

// With separate NATS servers, the dispatcher receives no notifications and detects an update only in the database.
func TestUpdateAppliesToLaterEventsWithOrWithoutNotifications(t *testing.T) {
	t.Parallel()
	for name, rounds := range map[string]int{"shared NATS": 30, "separate NATS": 2} {
		runParallel(t, name, func(t *testing.T) {
			api := serveAPI(t, "")
			if name == "separate NATS" {
				api.Config.NATSURL = harness.StartNATS(t).ClientURL()
			}
			startDispatcher(t, api)
			hook := newWebhook(t, api)
			for round := range rounds {
				path := fmt.Sprint("/", round)
				hook.update(vars{"url": hook.URL + path})
				assertEqual(t, "request path", hook.expectEvents(round, hook.publish(1)...)[0].Path, path)
			}
		})
	}
}

func TestEventReachesIdleWebhookWithoutNotification(t *testing.T) {
	t.Parallel()
	api := serveAPI(t, "")
	api.Config.NATSURL = harness.StartNATS(t).ClientURL()
	startDispatcher(t, api)
	hook := newWebhook(t, api)
	openDatabase(t, api).waitUntilIdle()
	hook.expectEvents(0, hook.publish(3)...)
	hook.expectEvents(3, hook.publish(1)...)
}

func TestPlanWithoutWebhooksPreservesCursorPosition(t *testing.T) {
	t.Parallel()
	api := serveSeparately(t, fastRetryPolicy+"\nplans: {standard: {}, free: {webhooks: false}}")
	hook, db := newWebhook(t, api), openDatabase(t, api)
	setPlan := func(plan string) {
		hook.api.MustExecute(`mutation($id: ID!, $plan: String) { updateOrganization(id: $id, input: {plan: $plan}) { id } }`, vars{"id": hook.org, "plan": plan})
	}
	hook.SetHandler(respondWith(429, "", "Retry-After", "3600"))
	ids := hook.publish(1)
	hook.waitForDeliveries("RETRYING:1")
	hook.SetStatuses(200)
	setPlan("free")
	ids = append(ids, hook.publish(2)...)
	db.waitUntilIdle()
	hook.api.ExpectError("webhooks.feature_disabled", testWebhookMutation, vars{"id": hook.id})

	setPlan("standard")
	hook.resume("BACKLOG")
	assertEqual(t, "sequence numbers", collectSequences(hook.expectEvents(1, ids...)), []int64{1, 2, 3})

	setPlan("free")
	ids = hook.publish(2)
	db.waitUntilIdle()
	assertEqual(t, "request count", len(hook.Requests()), 4)
	setPlan("standard")
	hook.expectEvents(4, ids...)
}

func TestRunningDispatcherReloadsPolicy(t *testing.T) {
	t.Parallel()
	api := serveSeparately(t, "plans: {standard: {}}")
	hook := newWebhook(t, api)
	hook.expectEvents(0, hook.publish(1)...)
	requireNoError(t, api.DB.StorePolicy(t.Context(), harness.ParsePolicy(t, "plans: {standard: {webhooks: false}}")))
	openDatabase(t, api).waitUntilIdle()
	ids := hook.publish(1)
	requireNoError(t, api.DB.StorePolicy(t.Context(), harness.ParsePolicy(t, "header_prefix: X-Acme")))
	assertEqual(t, "header with the new prefix", hook.expectEvents(1, ids...)[0].Header.Get("X-Acme-Event"), "order.paid")
}

func TestFiltersAndConditionsSelectEvents(t *testing.T) {
	t.Parallel()
	api := harness.Serve(t, "").Operator
	org := api.CreateOrganization()
	api.Publish(org, "order.paid", `{"amount": 5000}`) // Published before any webhook exists.
	expectedIndexesByHook := map[*webhookFixture][]int{
		addWebhook(t, api, org, vars{"eventTypes": []string{"order.*", "order.paid"}}):                    {0, 1, 3, 4},
		addWebhook(t, api, org, vars{"collections": []string{"eu"}}):                                      {0, 4},
		addWebhook(t, api, org, vars{"tags": []string{"vip"}}):                                            {2, 4},
		addWebhook(t, api, org, vars{"condition": `data.amount > 1000`}):                                  {0, 4},
		addWebhook(t, api, org, vars{"condition": `"vip" in tags || type == "order.paid" && data.final`}): {2, 4},
	}
	ids := []string{
		api.Publish(org, "order.paid", `{"amount": 1000.5}`, vars{"collection": "eu"}),
		api.Publish(org, "order.item.added", `{"quantity": 3}`, vars{"collection": "us"}),
		api.Publish(org, "orders.paid", `{}`, vars{"collection": "us", "tags": []string{"vip"}}),
		api.Publish(org, "order.paid", `{"amount": 1000}`),
		api.Publish(org, "order.paid", `{"amount": 2000, "final": true}`, vars{"collection": "eu", "tags": []string{"vip"}}),
	}
	for hook, expectedIndexes := range expectedIndexesByHook {
		var expected []string
		for _, i := range expectedIndexes {
			expected = append(expected, ids[i])
		}
		assertEqual(t, "last sequence number", hook.expectEvents(0, expected...)[len(expected)-1].Sequence, int64(len(expected)))
		apiErr := api.ExpectError("invalid_input", updateWebhookMutation, vars{"id": hook.id, "in": vars{"condition": "data.amount >"}})
		assertEqual(t, "error field", apiErr.Extensions.Field, "condition")
	}
}

func TestRecreatedOrganizationSharesNoStateWithDeletedOne(t *testing.T) {
	t.Parallel()
	api := serveSeparately(t, fastRetryPolicy)
	fixedID, db := vars{"id": "acme"}, openDatabase(t, api)
	old := addWebhook(t, api.Operator, api.Operator.CreateOrganization(fixedID))
	old.expectEvents(0, old.publish(3)...)
	old.waitForDeliveries(repeatText(3, "SUCCEEDED:1"))
	api.Operator.MustExecute(`mutation { deleteOrganization(id: "acme") }`, nil)

	hook := addWebhook(t, api.Operator, api.Operator.CreateOrganization(fixedID))
	ids := hook.publish(5)
	assertEqual(t, "first sequence number", hook.expectEvents(0, ids...)[0].Sequence, 1)
	hook.replay(distantPast)
	hook.expectEvents(5, ids...)
	hook.waitForDeliveries(repeatText(10, "SUCCEEDED:1"))
	db.waitForNoRows("pending_deletions")
	assertEqual(t, "counts of the old webhook's requests, events and log entries",
		[]int{len(old.Requests()), db.countRows("events"), db.countRows("deliveries")}, []int{3, 5, 10})
}
