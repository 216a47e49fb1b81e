package delivery_test

import "testing"

func TestAlertIsRetriedAfterARelayPolicyRejection(t *testing.T) {
	t.Parallel()
	s, smtp := serveWithMail(t, fastRetryPolicy)
	smtp.RejectRecipient("admin@example.com", "553 5.7.1")
	hook := addWebhook(t, s.Operator, s.Operator.CreateOrganization(vars{"adminEmails": []string{"admin@example.com"}}))
	hook.SetStatuses(410)
	hook.publish(1)
	waitForServerLog(t, s, "will_retry=")
	assertContains(t, "the server's log", s.Log.String(), "will_retry=true")

	smtp.RejectRecipient("admin@example.com", "")
	assertContains(t, "the EHLO name", expectOneAlert(t, s, smtp, hook, "GONE").EHLOName, ".")
}
