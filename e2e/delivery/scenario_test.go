package delivery_test

import (
	"regexp"
	"testing"

	"github.com/hookline/hookline/examples/policies"
)

const createWebhookMutation = `mutation($in: CreateWebhookInput!) { createWebhook(input: $in) { secret } }`

func TestKnowledgeBaseScenario(t *testing.T) {
	t.Parallel()
	s, smtp := serveWithMail(t, string(policies.KnowledgeBase)+fastRetryPolicy)
	app := s.Operator
	org := app.CreateOrganization(withAdminEmails, vars{"id": "1"})
	manager, _ := app.CreateKey(org, []string{"WEBHOOKS_MANAGE"})
	hook := addWebhook(t, manager, org, vars{"access": vars{"role": "VIEWER", "dataProfile": "internal", "collections": []string{"support"}}})
	manager.ExpectError("events.unknown_type", updateWebhookMutation, vars{"id": hook.id, "in": vars{"eventTypes": []string{"cart.*"}}})
	assertEqual(t, "ping status", hook.mutateDelivery(testWebhookMutation, hook.id).Status, "SUCCEEDED")

	// The webhook receives only the events that its access allows, without the hidden fields.
	const card = `{"card":{"id":"c-77","title":"Returns","access_list":[7]},"previous_attributes":{"title":"Return","access_list":[]}}`
	publishUpdate := func(fields ...vars) string {
		return app.Publish(org, "card.updated", card, append([]vars{{
			"collection": "support", "object": vars{"type": "card", "id": "c-77"}, "createdAt": "2027-01-01T09:30:00Z",
		}}, fields...)...)
	}
	publishUpdate(vars{"collection": "finance"})
	publishUpdate(vars{"dataClass": "confidential"})
	app.Publish(org, "user.created", `{"user":{"id":12}}`)
	id := publishUpdate(vars{"dataClass": "internal"})
	r := hook.expectEvents(1, id)[0]
	assertEqual(t, "request body", string(r.Body), `{"id":"`+id+`","type":"card.updated","created_at":"2027-01-01T09:30:00Z","org_id":1,"api_version":"1.60.0",`+
		`"sequence":1,"object":{"type":"card","id":"c-77"},"payload":"full",`+
		`"data":{"card":{"id":"c-77","title":"Returns"},"previous_attributes":{"title":"Return"}},"test":false}`)
	assertEqual(t, "request headers",
		[]any{isSignedBy(t, r, "X-KB", hook.secret), r.Header.Get("X-KB-Event"), r.Header.Get("X-Hookline-Event")}, []any{true, "card.updated", ""})

	// The receiver responds with Retry-After, and then fails persistently.
	hook.AllowExtraRequests() // The number of deferrals depends on timing.
	hook.SetHandler(respondWith(429, "", "Retry-After", "1"))
	ids := []string{publishUpdate(), publishUpdate()}
	assertEqual(t, "consecutive failures",
		hook.waitForState("a delivery blocks the backlog", func(s webhookState) bool { return s.Backlog.BlockedBy != nil }).ConsecutiveFailures, 0)
	hook.SetStatuses(502)
	assertEqual(t, "consecutive failures", hook.waitUntilStopped("PAUSED", "CONSECUTIVE_FAILURES").ConsecutiveFailures, 10)
	expectOneAlert(t, s, smtp, hook, "CONSECUTIVE_FAILURES")
	ids = append(ids, publishUpdate())

	// After it recovers, it receives the backlog, but not the alert event, which requires the ADMIN role.
	hook.SetStatuses(200)
	requestCount, secret := len(hook.Requests()), hook.rotateSecret(3600)
	hook.resume("BACKLOG")
	requests := hook.expectEvents(requestCount, ids...)
	assertEqual(t, "sequence numbers", collectSequences(requests), []int64{2, 3, 4})
	assertEqual(t, "signed with both secrets", isSignedBy(t, requests[0], "X-KB", hook.secret) && isSignedBy(t, requests[0], "X-KB", secret), true)

	hook.SetStatuses(410)
	publishUpdate()
	hook.waitUntilStopped("DISABLED", "GONE")
	hook.WaitForRequests(requestCount + len(ids) + 1)
	smtp.WaitForMessages(2)
}

func TestExpenseTrackerScenario(t *testing.T) {
	t.Parallel()
	// Shorten the retry delays from minutes to milliseconds.
	s, smtp := serveWithMail(t, regexp.MustCompile(`(\d)m([,\]])`).ReplaceAllString(string(policies.Expenses), "${1}ms$2"))
	app := s.Operator
	org := app.CreateOrganization(withAdminEmails, vars{"id": "481"})
	admin := app.CreateSession(org)
	newInput := func(eventType string) vars {
		return vars{"in": vars{"organizationId": org, "name": "Books", "url": reserveClosedPort(t), "eventTypes": []string{eventType}}}
	}
	admin.ExpectError("webhooks.feature_disabled", createWebhookMutation, newInput("expense.*"))
	app.MustExecute(`mutation { updateOrganization(id: "481", input: {plan: "pro"}) { id } }`, nil)
	app.ExpectError("auth.session_required", createWebhookMutation, newInput("expense.*"))
	admin.ExpectError("webhooks.event_type_not_in_plan", createWebhookMutation, newInput("approval.requested"))
	hook := addWebhook(t, admin, org, vars{"eventTypes": []string{"expense.*"}})

	id := app.Publish(org, "expense.approved", `{"amount":1250.50}`, vars{"branchId": "12", "createdAt": "2027-01-01T09:30:00Z"})
	r := hook.expectEvents(0, id)[0]
	assertEqual(t, "request body", string(r.Body), `{"id":"`+id+`","event":"expense.approved","apiVersion":"v1-2026/07/08",`+
		`"createdAt":"2027-01-01T09:30:00.000Z","organizationId":481,"branchId":12,"data":{"amount":1250.50}}`)
	assertEqual(t, "request headers", []any{isSignedBy(t, r, "X-Kharchai", hook.secret), r.Header.Get("X-Kharchai-Event"), r.Header.Get("X-Kharchai-Delivery")},
		[]any{true, "expense.approved", hook.waitForDeliveries("SUCCEEDED:1")[0].ID})

	// Under this policy, status 410 is an ordinary failure, and five dead letters disable the webhook.
	hook.SetStatuses(410)
	ids := app.PublishNumberedEvents(org, "expense.submitted", 7)
	hook.waitUntilStopped("DISABLED", "DEAD_LETTERS")
	hook.waitForDeliveries("SUCCEEDED:1 " + repeatText(5, "DEAD_LETTERED:8"))
	assertContains(t, "email subject", expectOneAlert(t, s, smtp, hook, "DEAD_LETTERS").Subject, "disabled")

	hook.SetStatuses(200)
	assertEqual(t, "queued redeliveries", hook.redeliverFailed(), 5)
	hook.expectEvents(41, ids[:5]...)
	hook.update(vars{"status": "ACTIVE"})
	hook.expectEvents(41, ids...)
	assertEqual(t, "events in the feed", len(listEvents(admin, org, "expense.*")), 8)
	assertEqual(t, "consecutive failures", hook.getState().ConsecutiveFailures, 0)
}
