package upgrade

import (
	"bytes"
	"encoding/json/jsontext"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/webhook"
)

func TestAPIReturnsTheRecordedResponses(t *testing.T) {
	f := newFixture(t)
	url := f.spawn("api").WaitForURL(t)
	for _, recorded := range f.Responses {
		t.Run(recorded.Name, func(t *testing.T) {
			client := harness.NewClient(t, url, recorded.Token)
			if name, value, ok := strings.Cut(recorded.Cookie, "="); ok {
				client.Cookie = &http.Cookie{Name: name, Value: value}
			}
			got, expected := client.MustQuery[jsontext.Value](recorded.Query, recorded.Variables), recorded.Response.Clone()
			requireNoError(t, got.Canonicalize())
			requireNoError(t, expected.Canonicalize())
			if recorded.Name == "webhooks" { // The first one has a queued redelivery, which format 1 left out of its backlog.
				expected = bytes.Replace(expected, []byte(`"count":2,`), []byte(`"count":3,`), 1)
			}
			if !slices.Equal(got, expected) {
				t.Errorf("got\n%s\nexpected\n%s", got, expected)
			}
		})
	}
}

// The API reads one-minute buckets only for a recent range, which the dump has left.
func TestMinuteStatsBucketsAreReadable(t *testing.T) {
	f := newFixture(t)
	database, err := db.Open(t.Context(), f.url, 4)
	requireNoError(t, err)
	defer database.Close()

	id, _ := webhook.ParseID(f.Webhooks["retrying"].ID)
	var counts [][2]int
	requireNoError(t, database.ForEachStatsBucket(t.Context(), []webhook.ID{id}, time.Minute, time.Unix(0, 0),
		func(_ webhook.ID, bucket *webhook.StatsBucket) {
			counts = append(counts, [2]int{bucket.Succeeded, bucket.Failed})
		}))
	if expected := [][2]int{{1, 1}, {1, 0}}; !slices.Equal(counts, expected) {
		t.Errorf("successes and failures in the open and the closed bucket: got %v, expected %v", counts, expected)
	}
}

// A new policy version would change every filter hash, and so skip unconfirmed sequence numbers.
func TestUnchangedPolicyFileKeepsItsVersion(t *testing.T) {
	f := newFixture(t)
	const versionQuery = `SELECT policy_version FROM installation`
	expected := f.queryValue[int](versionQuery)
	f.spawn("api", "--policy", "testdata/policy.yaml").WaitForURL(t)
	if got := f.queryValue[int](versionQuery); got != expected {
		t.Errorf("policy_version is %d, expected %d", got, expected)
	}
}

func TestDispatcherSendsTheRecordedRequests(t *testing.T) {
	f := newFixture(t)
	receivers := map[string]*harness.Receiver{}
	for name := range f.Webhooks {
		receivers[name] = harness.NewReceiver(t)
		_, err := f.database.Exec(`UPDATE webhooks SET url = replace(url, $2, $3) WHERE name = $1`,
			name, f.ReceiverAddress, strings.TrimPrefix(receivers[name].URL, "http://"))
		requireNoError(t, err)
	}
	if count := f.queryValue[int](`SELECT count(*) FROM webhooks`); count != len(receivers) {
		t.Fatalf("%d webhooks, but %d receivers", count, len(receivers))
	}

	server := f.spawn("serve")
	operator := harness.NewClient(t, server.WaitForURL(t), harness.OperatorKey)
	harness.WaitUntil(t, "all commands, deletions and deliveries are processed", func() bool {
		return f.queryValue[bool](`
			SELECT NOT EXISTS (SELECT FROM pending_deletions) AND NOT EXISTS (SELECT FROM deliveries WHERE status = 'PENDING')
				AND NOT EXISTS (
					SELECT FROM webhooks JOIN feeds USING (organization_key) WHERE commands <> '{}' OR status = 'ACTIVE' AND cursor < head)`)
	})
	if count := len(receivers["paused"].Requests()); count > 0 {
		t.Errorf("the paused webhook sent %d requests before it was resumed", count)
	}
	operator.MustExecute(`mutation($id: ID!) { resumeWebhook(id: $id) { id } }`, harness.Vars{"id": f.Webhooks["paused"].ID})
	for name, recorded := range f.Webhooks {
		receivers[name].WaitForRequests(len(recorded.Requests))
	}
	harness.WaitUntil(t, "the rows of the deleted organization and webhook are deleted", func() bool {
		return f.queryValue[int](`
			SELECT (SELECT count(*) FROM events WHERE organization_key NOT IN (SELECT key FROM organizations))
				+ (SELECT count(*) FROM deliveries WHERE webhook_id NOT IN (SELECT id FROM webhooks))
				+ (SELECT count(*) FROM attempt_stats WHERE webhook_id NOT IN (SELECT id FROM webhooks))`) == 0
	})
	server.Stop(syscall.SIGTERM)

	for name, recorded := range f.Webhooks {
		var got []recordedRequest
		for _, request := range receivers[name].Requests() {
			got = append(got, recordedRequest{request.Header.Get("X-Acme-Delivery"), request.Header.Get("X-Acme-Attempt"), string(request.Body)})
			assertSignedBy(t, request, recorded.Secrets)
		}
		if name == "filtered" {
			recorded.Requests = skipUnconfirmedSequences(recorded.Requests)
		}
		if !slices.Equal(got, recorded.Requests) {
			t.Errorf("webhook %s sent\n%v\nexpected\n%v", name, got, recorded.Requests)
		}
	}
	header := receivers["healthy"].Requests()[0].Header
	if header.Get("X-Tenant-Token") != "encrypted header value" || header.Get("Authorization") != "Basic dXNlcjpwYXNzd29yZA==" {
		t.Errorf("the encrypted header or the URL's credentials are missing from %v", header)
	}

}

// skipUnconfirmedSequences renumbers the filtered webhook's batch. Its killed dispatcher may have
// sent sequence numbers 3 and 4, and format 1 gave its filters other semantics, so they are not reused.
func skipUnconfirmedSequences(requests []recordedRequest) []recordedRequest {
	const batchID = "bat_d9c98c0f8a1bee87dd540d5da69f990b" // derived from the sequence numbers
	renumber := strings.NewReplacer(requests[0].DeliveryID, batchID, `"sequence":3,`, `"sequence":5,`, `"sequence":4,`, `"sequence":6,`)
	requests = slices.Clone(requests)
	requests[0].DeliveryID, requests[0].Body = batchID, renumber.Replace(requests[0].Body)
	return requests
}

func assertSignedBy(t *testing.T, request harness.Request, secrets []string) {
	t.Helper()
	for i, secret := range secrets {
		verifier, err := standardwebhooks.NewWebhook(secret)
		requireNoError(t, err)
		if err := verifier.Verify(request.Body, request.Header); err != nil {
			t.Errorf("verify the request to %s with secret %d: %v", request.Path, i, err)
		}
	}
}

func TestMigrationIsRejectedWhileAnOlderProcessRuns(t *testing.T) {
	f := newFixture(t)
	// This is all that an idle format 1 API process does: it has no lease and no application_name.
	olderProcess := harness.OpenDatabase(t, f.url)
	poll := func() error {
		_, err := olderProcess.Exec(`SELECT policy, policy_version FROM installation WHERE single AND policy_version <> $1`, 2)
		return err
	}
	requireNoError(t, poll())
	stopPolling, pollErr := make(chan struct{}), make(chan error, 1)
	go func() {
		var err error
		for tick := time.Tick(time.Second); err == nil; {
			select {
			case <-tick:
				err = poll()
			case <-stopPolling:
				pollErr <- olderProcess.Close()
				return
			}
		}
		pollErr <- err
	}()

	rejected := f.spawn("api")
	rejected.WaitForOutput(t, `cannot migrate the database from schema version 1 while an older Hookline process is connected \(PostgreSQL backend \d+, role \w+\): stop all older processes`)
	if exitCode := rejected.Stop(syscall.Signal(0)); exitCode <= 0 {
		t.Errorf("exit code %d, expected a failure", exitCode)
	}
	if version := f.queryValue[int](`SELECT max(version_id) FROM hookline_migrations`); version != 1 {
		t.Errorf("the schema version is %d, expected 1", version)
	}
	requireNoError(t, poll())

	close(stopPolling)
	requireNoError(t, <-pollErr)
	f.spawn("api").WaitForURL(t)
}
