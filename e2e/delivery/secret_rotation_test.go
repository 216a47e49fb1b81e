package delivery_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

// expectSigners asserts that the next request is signed by exactly secrets, in that order.
func (f *webhookFixture) expectSigners(secrets ...string) {
	f.t.Helper()
	requests := f.waitForEvent(f.publish(1)[0])
	request := requests[len(requests)-1]
	var expected []string
	for _, secret := range secrets {
		expected = append(expected, computeHexSignature(request, secret))
	}
	assertEqual(f.t, "signatures", strings.Split(request.Header.Get("X-Hookline-Signature"), ",")[1:], expected)
	for _, secret := range secrets {
		assertSignedBy(f.t, request, secret)
	}
}

func TestEachRotatedSecretSignsUntilItsOwnDeadline(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t, harness.Serve(t, ""))
	first, second := hook.secret, hook.rotateSecret(3600)
	deadline := hook.getState().PreviousSecretExpiresAt
	third := hook.rotateSecret(600)
	hook.expectSigners(first, second, third)

	fourth := hook.rotateSecret(1)
	harness.WaitUntil(t, "the third secret has expired", func() bool {
		requests := hook.waitForEvent(hook.publish(1)[0])
		return !isSignedBy(t, requests[len(requests)-1], "X-Hookline", third)
	})
	hook.expectSigners(first, second, fourth)
	assertEqual(t, "previousSecretExpiresAt", hook.getState().PreviousSecretExpiresAt, deadline)
}

func TestSixthOverlapIsRejectedAndZeroOverlapRetiresAllSecrets(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t, harness.Serve(t, ""))
	secrets := []string{hook.secret}
	for range 5 {
		secrets = append(secrets, hook.rotateSecret(3600))
	}
	rejection := hook.api.ExpectError("conflict", `mutation($id: ID!) { rotateWebhookSecret(id: $id) { secret } }`, vars{"id": hook.id})
	assertContains(t, "error message", rejection.Message, "overlapSeconds: 0")
	hook.expectSigners(secrets...)

	hook.SetHandler(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, secrets) })
	assertEqual(t, "response excerpt", hook.mutateDelivery(testWebhookMutation, hook.id).Attempts[0].ResponseExcerpt, "[*** *** *** *** *** ***]")

	hook.expectSigners(hook.rotateSecret(0))
	assertEqual(t, "previousSecretExpiresAt", hook.getState().PreviousSecretExpiresAt, (*time.Time)(nil))
}
