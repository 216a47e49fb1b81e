package upgrade

import (
	"encoding/json/jsontext"
	"slices"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/keyring"
)

func TestPlaintextURLsAreEncryptedAndReadTheSame(t *testing.T) {
	f := newFixture(t)
	// The copies span several batches. Without active webhooks or queued work, the dispatcher sends nothing.
	_, err := f.database.Exec(`
		INSERT INTO deliveries SELECT webhook_id, position, nonce + n, sequence, created_at - n * interval '1 second', event_id, thin,
			kind, status, event_type, style, note, test_body, attempts FROM deliveries, generate_series(1, 60) n WHERE status = 'SUCCEEDED';
		DELETE FROM deliveries WHERE status = 'PENDING';
		UPDATE webhooks SET status = 'PAUSED', status_reason = 'MANUAL', commands = '{}'`)
	requireNoError(t, err)
	containsPath := func() bool { return harness.DumpDatabase(t, f.url).Contains(f.ReceiverAddress + "/") }
	if !containsPath() {
		t.Fatal("the format 1 dump contains no plaintext URL")
	}

	operator := harness.NewClient(t, f.spawn("api").WaitForURL(t), harness.OperatorKey)
	readWebhooks := func() string {
		return operator.MustQuery[jsontext.Value](`{ webhooks(organizationId: "acme") { url deliveries(first: 200) { nodes {
			id attempts { number url startedAt durationMs responseStatus responseExcerpt error errorMessage } } } } }`, nil).String()
	}
	expected := readWebhooks()
	f.spawn("dispatch").WaitForOutput(t, "encrypted all stored attempts")
	if containsPath() {
		t.Error("the dump contains a plaintext URL after the conversion")
	}
	if got := readWebhooks(); got != expected {
		t.Errorf("after the conversion, got\n%.2000s\nexpected\n%.2000s", got, expected)
	}
}

func TestFirstStartWithTheWrongKeyIsRecoverable(t *testing.T) {
	f := newFixture(t)
	wrongEnv := append(slices.Clone(f.env), "HOOKLINE_ENCRYPTION_KEY="+keyring.GenerateKey())
	harness.Spawn(t, harness.NewCommand(t, wrongEnv, "api")).WaitForOutput(t, "the encryption key cannot read the stored secrets")
	f.spawn("api").WaitForURL(t)
}

func TestRotationInProgressSurvivesAnotherRotation(t *testing.T) {
	f := newFixture(t)
	receiver, healthy := harness.NewReceiver(t), f.Webhooks["healthy"]
	operator := harness.NewClient(t, f.spawn("api").WaitForURL(t), harness.OperatorKey)
	_, err := f.database.Exec(`DELETE FROM webhooks WHERE name <> 'healthy'`)
	requireNoError(t, err)
	operator.UpdateWebhook(healthy.ID, harness.Vars{"url": receiver.URL, "headers": nil})
	rotated := operator.MustQuery[struct{ Secret string }](`mutation($id: ID!) { rotateWebhookSecret(id: $id) { secret } }`, harness.Vars{"id": healthy.ID})

	f.spawn("dispatch")
	assertSignedBy(t, receiver.WaitForRequests(len(healthy.Requests))[0], append(healthy.Secrets, rotated.Secret))
}
