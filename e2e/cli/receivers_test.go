package cli

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/signing"
)

func TestExampleReceivers(t *testing.T) {
	t.Parallel()
	snakeCaseServer, camelCaseServer := harness.Serve(t, ""), harness.Serve(t, "{envelope: camel_case, header_prefix: X-Acme}")
	for name, program := range map[string][]string{
		"go":     {harness.BuildBinary(t, "examples/receivers/go")},
		"node":   {"node", "../../examples/receivers/node/receiver.mjs"},
		"python": {"python3", "../../examples/receivers/python/receiver.py"},
	} {
		startReceiver := func(t *testing.T, env ...string) *harness.Process {
			command := exec.Command(program[0], program[1:]...)
			command.Env = slices.Concat(os.Environ(), []string{"PORT=0"}, env)
			harness.DetectRaces(t, command)
			return harness.Spawn(t, command)
		}

		t.Run(name+" accepts events, batches and duplicates across a secret rotation", func(t *testing.T) {
			t.Parallel()
			operator, secret := snakeCaseServer.Operator, signing.NewSecret()
			oldReceiver := startReceiver(t, "WEBHOOK_SECRET="+secret)
			organization := operator.CreateOrganization()
			webhook, _ := operator.CreateWebhook(organization, oldReceiver.WaitForURL(t), harness.Vars{"secret": secret})
			ids := []string{operator.Publish(organization, "order.paid", `{"z":"<a>&😀 नमस्ते","n":1.10,"a":"\u0000"}`)}
			oldReceiver.WaitForOutput(t, "verified order.paid "+ids[0])

			rotated := operator.MustQuery[struct{ Secret string }](`mutation($id: ID!) { rotateWebhookSecret(id: $id) { secret } }`, harness.Vars{"id": webhook})
			ids = append(ids, operator.Publish(organization, "order.paid", `{}`))
			oldReceiver.WaitForOutput(t, "verified order.paid "+ids[1])

			newReceiver := startReceiver(t, "WEBHOOK_SECRET="+rotated.Secret)
			operator.UpdateWebhook(webhook, harness.Vars{"url": newReceiver.WaitForURL(t), "batchSize": 10})
			batched := operator.PublishNumberedEvents(organization, "order.paid", 25)
			newReceiver.WaitForOutput(t, "verified order.paid "+batched[24])
			operator.MustExecute(`mutation($id: ID!) { replayEvents(webhookId: $id, since: "2000-01-01T00:00:00Z") { id } }`, harness.Vars{"id": webhook})
			newReceiver.WaitForOutput(t, "repeat order.paid "+batched[24])
			if got, expected := findPrintedIDs(newReceiver, "verified"), slices.Concat(batched, ids); !slices.Equal(got, expected) {
				t.Errorf("verified %v, expected %v", got, expected)
			}
			if got := findPrintedIDs(newReceiver, "repeat"); !slices.Equal(got, batched) {
				t.Errorf("reported as duplicates %v, expected %v", got, batched)
			}
		})

		t.Run(name+" accepts a camel_case envelope and a custom header prefix", func(t *testing.T) {
			t.Parallel()
			secret := strings.TrimRight(signing.NewSecret(), "=")
			receiver := startReceiver(t, "WEBHOOK_SECRET= "+secret+"\r\n", "WEBHOOK_HEADER_PREFIX=X-Acme")
			organization := camelCaseServer.Operator.CreateOrganization()
			camelCaseServer.Operator.CreateWebhook(organization, receiver.WaitForURL(t)+"/hooks", harness.Vars{"secret": secret})
			receiver.WaitForOutput(t, "verified expense.approved "+camelCaseServer.Operator.Publish(organization, "expense.approved", `{}`))
		})

		t.Run(name+" rejects tampered requests", func(t *testing.T) {
			t.Parallel()
			secret := signing.NewSecret()
			receiver := startReceiver(t, "WEBHOOK_SECRET="+secret)
			expectTamperingRejected(t, receiver.WaitForURL(t), secret)
			if got := findPrintedIDs(receiver, "(?:verified|repeat)"); len(got) > 1 {
				t.Errorf("accepted %v", got)
			}
		})

		t.Run(name+" requires WEBHOOK_SECRET", func(t *testing.T) {
			t.Parallel()
			startReceiver(t, "WEBHOOK_SECRET=").WaitForOutput(t, "set WEBHOOK_SECRET")
		})
	}
}

func findPrintedIDs(p *harness.Process, statusPattern string) (ids []string) {
	for _, match := range regexp.MustCompile(statusPattern+` \S+ (evt_\w+)`).FindAllStringSubmatch(p.Output.String(), -1) {
		ids = append(ids, match[1])
	}
	return ids
}

func expectTamperingRejected(t *testing.T, url, secret string) {
	body := []byte(`{"id":"evt_1","type":"order.paid","data":{"amount":10}}`)
	signHeader := func(secret string, age time.Duration) http.Header {
		parsed, _ := signing.ParseSecret(secret)
		header := http.Header{}
		signing.NewSigner("X-Hookline", parsed).Sign(header, "evt_1", body, time.Now().Add(-age))
		return header
	}
	overrideHeader := func(name, value string) http.Header {
		header := signHeader(secret, 0)
		header.Set(name, value)
		return header
	}
	otherSecretHeader := signHeader(signing.NewSecret(), 0)
	for name, c := range map[string]struct {
		header http.Header
		body   []byte
		status int
	}{
		"unmodified":                 {signHeader(secret, time.Minute), body, 204},
		"different body":             {signHeader(secret, 0), bytes.Replace(body, []byte("10"), []byte("99"), 1), 401},
		"different ID":               {overrideHeader("Webhook-Id", "evt_2"), body, 401},
		"different secret":           {otherSecretHeader, body, 401},
		"standard signature wrong":   {overrideHeader("Webhook-Signature", otherSecretHeader.Get("Webhook-Signature")), body, 401},
		"prefixed signature wrong":   {overrideHeader("X-Hookline-Signature", otherSecretHeader.Get("X-Hookline-Signature")), body, 401},
		"prefixed signature expired": {overrideHeader("X-Hookline-Signature", signHeader(secret, time.Hour).Get("X-Hookline-Signature")), body, 401},
		"not ASCII":                  {overrideHeader("Webhook-Signature", "v1,é"), body, 401},
		"expired timestamp":          {signHeader(secret, 10*time.Minute), body, 401},
		"future timestamp":           {signHeader(secret, -10*time.Minute), body, 401},
		"unsigned":                   {http.Header{}, body, 401},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(c.body))
		request.Header, request.Close = c.header, true
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		response.Body.Close()
		if response.StatusCode != c.status {
			t.Errorf("%s: status %d, expected %d", name, response.StatusCode, c.status)
		}
	}
}
