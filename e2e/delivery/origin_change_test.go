package delivery_test

import (
	"strings"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

func TestChangingTheOriginRequiresTheCredentialsAgain(t *testing.T) {
	t.Parallel()
	buildHeaders := func(value string) []vars { return []vars{{"name": "X-Token", "value": value}} }
	addUser := func(url, user string) string { return strings.Replace(url, "//", "//"+user+"@", 1) }
	hook, other := newWebhook(t, harness.Serve(t, ""), vars{"headers": buildHeaders("stored")}), harness.NewReceiver(t)
	expectCredentials := func(receiver *harness.Receiver, requestCount int, token, authorization string) {
		t.Helper()
		hook.mutateDelivery(testWebhookMutation, hook.id)
		header := receiver.WaitForRequests(requestCount)[requestCount-1].Header
		assertEqual(t, "X-Token and Authorization", []string{header.Get("X-Token"), header.Get("Authorization")}, []string{token, authorization})
	}

	hook.update(vars{"url": addUser(hook.URL, "a:b") + "/same-origin"})
	for _, url := range []string{other.URL, strings.Replace(hook.URL, "http:", "https:", 1), strings.Replace(hook.URL, "127.0.0.1", "localhost", 1)} {
		rejection := hook.api.ExpectError("invalid_input", updateWebhookMutation, vars{"id": hook.id, "in": vars{"url": url}})
		assertContains(t, "error message", rejection.Message, "headers")
	}
	hook.api.ExpectError("webhooks.invalid_url", updateWebhookMutation, vars{"id": hook.id, "in": vars{"url": addUser(other.URL, "a:***"), "headers": nil}})
	expectCredentials(hook.Receiver, 1, "stored", "Basic YTpi")

	hook.update(vars{"url": other.URL, "headers": buildHeaders("entered again")})
	expectCredentials(other, 1, "entered again", "")
	hook.update(vars{"url": hook.URL, "headers": nil})
	expectCredentials(hook.Receiver, 2, "", "")
	hook.update(vars{"url": other.URL})
	expectCredentials(other, 2, "", "")
}
