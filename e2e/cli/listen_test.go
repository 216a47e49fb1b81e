package cli

import (
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/signing"
)

func startListen(t *testing.T, env []string, args ...string) *harness.Process {
	t.Helper()
	p := harness.Spawn(t, harness.NewCommand(t, env, append([]string{"listen"}, args...)...))
	p.WaitForOutput(t, "Listening for events")
	return p
}

func expectPrintedEvents(t *testing.T, p *harness.Process, expected []string) {
	t.Helper()
	p.WaitForOutput(t, expected[len(expected)-1])
	if got := regexp.MustCompile(`evt_\w+`).FindAllString(p.Output.String(), -1); !slices.Equal(got, expected) {
		t.Fatalf("printed %v, expected %v", got, expected)
	}
}

func TestListenResumesAfterDisconnection(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "")
	operator, organization := server.Operator, server.Operator.CreateOrganization()
	operator.Publish(organization, "order.paid", `{"published":"before listen"}`)
	var unavailable atomic.Bool
	proxy := newProxy(t, server, func(*http.Response) error {
		if unavailable.Load() {
			return errDropped
		}
		return nil
	})
	p := startListen(t, newOperatorEnv(proxy.URL, organization), "--type", "order.*")

	var expected []string
	for range 3 { // The first disconnection precedes all events.
		unavailable.Store(true)
		proxy.CloseClientConnections()
		expected = append(expected, operator.PublishNumberedEvents(organization, "order.paid", 20)...)
		operator.Publish(organization, "user.created", `{}`)
		unavailable.Store(false)
		expectPrintedEvents(t, p, expected)
	}

	if exitCode := p.Stop(syscall.SIGINT); exitCode != 0 {
		t.Errorf("exit code %d after Ctrl-C", exitCode)
	}
	missed := operator.PublishNumberedEvents(organization, "order.paid", 3)
	expectPrintedEvents(t, startListen(t, newOperatorEnv(proxy.URL, organization), "-t", "order.*", p.WaitForOutput(t, `--after=\S+`)[0]), missed)
}

func TestListenEscapesControlCharacters(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "")
	organization := server.Operator.CreateOrganization()
	p := startListen(t, newOperatorEnv(server.URL.String(), organization))
	const text = "\x1b[2J\u009b2J\x7f\u202e नमस्ते"
	data, _ := json.Marshal(map[string]string{"text": text})
	server.Operator.Publish(organization, "note.added", string(data))

	line := p.WaitForOutput(t, `(\{.*)\n`)[1]
	var printed struct{ Data struct{ Text string } }
	if err := json.Unmarshal([]byte(line), &printed); err != nil || printed.Data.Text != text {
		t.Errorf("printed %q, which does not decode to the published text: %v", line, err)
	}
	if strings.ContainsAny(line, "\x1b\u009b\x7f\u202e") || !strings.Contains(line, "नमस्ते") {
		t.Errorf("printed %q, expected only control characters to be escaped", line)
	}
}

func TestListenExitsOnNonRetryableError(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "")
	url, organization := server.URL.String(), server.Operator.CreateOrganization()
	runCommand(t, newOperatorEnv(url, ""), "", "listen").expectExit(t, 1, "--organization")
	runCommand(t, newOperatorEnv(url, organization), "", "listen", "--after=nonsense").expectExit(t, 1, "feed.cursor_invalid")
	runCommand(t, newOperatorEnv(url, organization), "", "listen", "--forward", url, "--secret=hunter2").expectExit(t, 1, "must start with whsec_")

	reader, key := server.Operator.CreateKey(organization, []string{"EVENTS_READ"})
	p := startListen(t, newOperatorEnv(url, ""), "--token", reader.Token)
	server.Operator.MustExecute(`mutation($id: ID!) { revokeApiKey(id: $id) }`, harness.Vars{"id": key})
	p.WaitForOutput(t, `(?s)--after=\S+.*auth\.required`)
}

func TestListenPrintsItsCursorWhenItsPipeCloses(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "")
	organization := server.Operator.CreateOrganization()
	after := "--after=" + server.Operator.MustQuery[struct{ Cursor string }](
		`mutation($id: ID) { publishEvent(input: {organizationId: $id, type: "order.paid"}) { cursor } }`, harness.Vars{"id": organization}).Cursor
	server.Operator.Publish(organization, "order.paid", `{}`)

	var stderr strings.Builder
	reader, writer, _ := os.Pipe()
	reader.Close()
	defer writer.Close()
	command := harness.NewCommand(t, newOperatorEnv(server.URL.String(), organization), "listen", after)
	command.Stdout, command.Stderr = writer, &stderr
	command.Run()
	commandResult{stderr: stderr.String(), exitCode: command.ProcessState.ExitCode()}.expectExit(t, 1, "broken pipe", after)
}

func TestListenForwardsSignedEnvelopesInOrder(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "{envelope: camel_case, header_prefix: X-Acme}")
	operator, organization := server.Operator, server.Operator.CreateOrganization()
	reader, _ := operator.CreateKey(organization, []string{"EVENTS_READ"})
	env := []string{"HOOKLINE_URL=" + server.URL.String(), "HOOKLINE_TOKEN=" + reader.Token}
	webhook, explicitSecretReceiver, generatedSecretReceiver := harness.NewReceiver(t), harness.NewReceiver(t), harness.NewReceiver(t)
	operator.CreateWebhook(organization, webhook.URL)
	secret := signing.NewSecret()
	explicitSecretReceiver.SetStatuses(200, 500, 200)
	explicitSecretProcess := startListen(t, env, "--forward", explicitSecretReceiver.URL+"/hooks?key=1", "--secret", secret)
	printedSecret := startListen(t, env, "--forward", strings.TrimPrefix(generatedSecretReceiver.URL, "http://")).WaitForOutput(t, `whsec_\S+`)[0]

	ids := append(operator.PublishNumberedEvents(organization, "order.paid", 2), operator.Publish(organization, "order.paid", "{\"z\":\"<\u202e\\u00e9\",\"a\":1.10}"))
	if got := harness.CollectEventIDs(explicitSecretReceiver.WaitForRequests(4)); !slices.Equal(got, []string{ids[0], ids[1], ids[1], ids[2]}) {
		t.Errorf("forwarded %v, expected %v with the second retried", got, ids)
	}
	if retry := explicitSecretReceiver.Requests()[2]; retry.Header.Get("X-Acme-Attempt") != "2" || retry.Header.Get("X-Acme-Event") != "order.paid" || retry.Path != "/hooks?key=1" {
		t.Errorf("the retry went to %s with %v", retry.Path, retry.Header)
	}
	for secret, request := range map[string]harness.Request{secret: explicitSecretReceiver.Requests()[3], printedSecret: generatedSecretReceiver.WaitForRequests(3)[2]} {
		verifier, _ := standardwebhooks.NewWebhook(secret)
		if err := verifier.Verify(request.Body, request.Header); err != nil {
			t.Error(err)
		}
		if expected := webhook.WaitForRequests(3)[2].Body; string(request.Body) != string(expected) {
			t.Errorf("forwarded %s, expected the webhook's body %s", request.Body, expected)
		}
	}
	if strings.Contains(explicitSecretProcess.Output.String(), secret) {
		t.Error("the value of --secret was printed")
	}
}
