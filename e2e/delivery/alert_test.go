package delivery_test

import (
	"net/http"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/mail/mailtest"
)

var withAdminEmails = vars{"adminEmails": []string{"first@example.com", "second@example.com"}}

func serveWithMail(t testing.TB, policy string) (*harness.Server, *mailtest.Server) {
	smtp, config := mailtest.Start(t), harness.NewConfig(t, policy)
	config.Mail = newMailSender(t, smtp)
	return harness.Start(t, config), smtp
}

// expectOneAlert asserts that the stopped webhook caused exactly one event and one email, and returns the email.
func expectOneAlert(t testing.TB, s *harness.Server, smtp *mailtest.Server, hook *webhookFixture, reason string) mailtest.Message {
	t.Helper()
	smtp.WaitForMessages(1)
	openDatabase(t, s).waitForNoRows("alerts")
	events := listEvents(hook.api, hook.org, "webhook.endpoint_disabled")
	assertEqual(t, "event and email counts", []int{len(events), len(smtp.Messages())}, []int{1, 1})
	assertEqual(t, "the event's data", string(events[0].Data), `{"webhook_id":"`+hook.id+`","reason":"`+reason+`"}`)
	return smtp.Messages()[0]
}

func TestConsecutiveFailuresPauseWebhookWithOneAlertAndKeepBacklog(t *testing.T) {
	t.Parallel()
	s, smtp := serveWithMail(t, fastRetryPolicy)
	hook := addWebhook(t, s.Operator, s.Operator.CreateOrganization(withAdminEmails), vars{"name": "Billing", "eventTypes": []string{"order.*"}})
	alertHook := addWebhook(t, s.Operator, hook.org, vars{"eventTypes": []string{"webhook.*"}})
	ids, _ := hook.publishAndBlock(1000)
	assertEqual(t, "consecutive failures", hook.waitUntilStopped("PAUSED", "CONSECUTIVE_FAILURES").ConsecutiveFailures, 10)
	assertEqual(t, "a retry is scheduled", hook.waitForDeliveries("RETRYING:10")[0].NextAttemptAt != nil, false)

	email := expectOneAlert(t, s, smtp, hook, "CONSECUTIVE_FAILURES")
	assertEqual(t, "email recipients and subject", []any{email.To, email.Subject}, []any{withAdminEmails["adminEmails"], `The webhook "Billing" is paused`})
	assertEqual(t, "event type delivered to another webhook", alertHook.WaitForRequests(1)[0].Type, "webhook.endpoint_disabled")
	assertEqual(t, "attempted event IDs", collectDistinctEventIDs(t, hook.Requests()), ids[:1])

	hook.SetStatuses(200)
	resumed := hook.resume("BACKLOG")
	assertEqual(t, "state after resumeWebhook", []any{resumed.Status, resumed.StatusReason, resumed.ConsecutiveFailures}, []any{"ACTIVE", "", 0})
	assertEqual(t, "last sequence number", hook.expectEvents(10, ids...)[999].Sequence, 1000)
}

func TestStatusGoneDisablesImmediatelyAndAlertsEachTime(t *testing.T) {
	t.Parallel()
	s, smtp := serveWithMail(t, fastRetryPolicy)
	hook := addWebhook(t, s.Operator, s.Operator.CreateOrganization(withAdminEmails), vars{"eventTypes": []string{"order.*"}})
	hook.SetStatuses(410, 410, 200)
	ids := hook.publish(2)
	hook.waitUntilStopped("DISABLED", "GONE")
	assertContains(t, "email body", expectOneAlert(t, s, smtp, hook, "GONE").Body, "410 Gone")
	hook.expectEvents(0, ids[0])

	hook.update(vars{"status": "ACTIVE"})
	smtp.WaitForMessages(2)
	hook.waitUntilStopped("DISABLED", "GONE")
	hook.update(vars{"status": "ACTIVE"})
	hook.expectEvents(2, ids...)
}

func TestConsecutiveDeadLettersDisableWebhook(t *testing.T) {
	t.Parallel()
	s, smtp := serveWithMail(t, `delivery: {retry_schedule: [10ms], pause_after_failed_attempts: 0, disable_after_dead_letters: 2}`)
	hook := addWebhook(t, s.Operator, s.Operator.CreateOrganization(withAdminEmails))
	hook.SetStatuses(500, 500, 200, 500)
	hook.publish(6)
	hook.waitUntilStopped("DISABLED", "DEAD_LETTERS")
	expectOneAlert(t, s, smtp, hook, "DEAD_LETTERS")
	hook.waitForDeliveries("DEAD_LETTERED:2 SUCCEEDED:1 DEAD_LETTERED:2 DEAD_LETTERED:2")
}

func TestAlertSurvivesRestartAndSMTPOutage(t *testing.T) {
	t.Parallel()
	s, smtp := serveWithMail(t, fastRetryPolicy)
	smtp.StartOutage()
	hook := addWebhook(t, s.Operator, s.Operator.CreateOrganization(withAdminEmails))
	hook.SetStatuses(410)
	hook.publish(1)
	waitForServerLog(t, s, "cannot send an alert")
	assertEqual(t, "event count before the email is sent", len(listEvents(hook.api, hook.org, "webhook.*")), 1)
	requireNoError(t, s.Stop())
	openDatabase(t, s).exec(`UPDATE alerts SET published = false`) // Simulates a crash immediately after the event was published.

	smtp.EndOutage()
	s = harness.Start(t, s.Config)
	hook.api = s.Operator
	expectOneAlert(t, s, smtp, hook, "GONE")
}

func TestAlertIsRetriedOnlyForDeferredRecipient(t *testing.T) {
	t.Parallel()
	s, smtp := serveWithMail(t, fastRetryPolicy)
	smtp.RejectRecipient("second@example.com", "451 4.3.0")
	hook := addWebhook(t, s.Operator, s.Operator.CreateOrganization(withAdminEmails))
	hook.SetStatuses(410)
	hook.publish(1)
	smtp.WaitForMessages(1)
	smtp.RejectRecipient("second@example.com", "")
	openDatabase(t, s).waitForNoRows("alerts")
	messages := smtp.Messages()
	assertEqual(t, "email count", len(messages), 2)
	assertEqual(t, "recipients", [][]string{messages[0].To, messages[1].To}, [][]string{{"first@example.com"}, {"second@example.com"}})
}

func TestAlertWithoutRecipientOrSMTPServerLogsWarning(t *testing.T) {
	t.Parallel()
	withMail, _ := serveWithMail(t, "")
	for warning, s := range map[string]*harness.Server{"no address in adminEmails": withMail, "no mail server": harness.Serve(t, "")} {
		hook := newWebhook(t, s)
		hook.SetStatuses(410)
		hook.publish(1)
		waitForServerLog(t, s, warning)
		assertEqual(t, "event count", len(listEvents(hook.api, hook.org, "webhook.*")), 1)
	}
}

func TestManualPauseRaisesNoAlert(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, "")
	hook, db := newWebhook(t, s), openDatabase(t, s)
	paused := make(chan struct{})
	hook.SetHandler(func(w http.ResponseWriter, _ *http.Request) {
		<-paused
		w.WriteHeader(http.StatusGone)
	})
	hook.publish(1)
	hook.WaitForRequests(1)
	hook.update(vars{"status": "PAUSED"})
	close(paused)
	db.waitUntilIdle()
	hook.waitUntilStopped("PAUSED", "MANUAL")
	assertEqual(t, "alert count", db.countRows("alerts")+len(listEvents(hook.api, hook.org, "webhook.*")), 0)
}
