package delivery_test

import (
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

func TestFutureSinceIsRejectedBeyondClockSkew(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, "")
	id := newWebhook(t, s).id
	for name, operation := range map[string]string{
		"replayEvents":    `mutation($id: ID!, $since: Time!) { replayEvents(webhookId: $id, since: $since) { id } }`,
		"redeliverFailed": `mutation($id: ID!, $since: Time!) { redeliverFailed(webhookId: $id, since: $since) }`,
		"stats":           `query($id: ID!, $since: Time!) { webhook(id: $id) { stats(since: $since) { start } } }`,
	} {
		runParallel(t, name, func(t *testing.T) {
			api := newOperatorClient(t, s)
			api.ExpectError("invalid_input", operation, vars{"id": id, "since": time.Now().Add(24 * time.Hour)})
			api.MustExecute(operation, vars{"id": id, "since": time.Now().Add(30 * time.Second)})
		})
	}
}
