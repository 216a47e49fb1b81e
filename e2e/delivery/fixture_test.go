package delivery_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

// A webhookFixture is a webhook and its receiver.
type webhookFixture struct {
	*harness.Receiver
	t               testing.TB
	api             *harness.Client
	org, id, secret string
}

// newWebhook creates a webhook in a new organization.
func newWebhook(t testing.TB, s *harness.Server, fields ...vars) *webhookFixture {
	t.Helper()
	api := newOperatorClient(t, s)
	return addWebhook(t, api, api.CreateOrganization(), fields...)
}

// addWebhook creates a webhook in the organization org.
func addWebhook(t testing.TB, api *harness.Client, org string, fields ...vars) *webhookFixture {
	t.Helper()
	f := &webhookFixture{Receiver: harness.NewReceiver(t), t: t, api: api, org: org}
	f.id, f.secret = api.CreateWebhook(org, f.URL, fields...)
	return f
}

// publish publishes count events, up to 1,000 per transaction, and returns their IDs.
func (f *webhookFixture) publish(count int) []string {
	f.t.Helper()
	return f.api.PublishNumberedEvents(f.org, "order.paid", count)
}

// publishAndBlock makes the receiver fail and publishes count events. It returns
// their IDs and the first event's delivery, once that is waiting for a retry.
func (f *webhookFixture) publishAndBlock(count int) (ids []string, blocking logEntry) {
	f.t.Helper()
	f.SetStatuses(http.StatusInternalServerError)
	ids = f.publish(count)
	return ids, *f.waitForState("a delivery blocks the backlog", func(s webhookState) bool { return s.Backlog.BlockedBy != nil }).Backlog.BlockedBy
}

// stallRequest responds with status 200 to subsequent requests, but delays the
// response to the nth of them until release is called.
func (f *webhookFixture) stallRequest(n int64) (release func()) {
	released := make(chan struct{})
	var requestCount atomic.Int64
	f.SetHandler(func(_ http.ResponseWriter, r *http.Request) {
		if requestCount.Add(1) == n {
			select {
			case <-released:
			case <-r.Context().Done():
			case <-f.t.Context().Done():
			}
		}
	})
	return sync.OnceFunc(func() { close(released) })
}

// waitForEvent waits until a request contains the event id, and returns all requests.
func (f *webhookFixture) waitForEvent(id string) []harness.Request {
	f.t.Helper()
	harness.WaitUntil(f.t, "the receiver has event "+id, func() bool { return slices.Contains(harness.CollectEventIDs(f.Requests()), id) })
	return f.Requests()
}

// expectEvents asserts that the requests after the first skip contain exactly the
// events ids, and returns those requests. As with WaitForRequests, a later request
// fails the test unless the test waits for it or allows it.
func (f *webhookFixture) expectEvents(skip int, ids ...string) []harness.Request {
	f.t.Helper()
	harness.WaitUntil(f.t, fmt.Sprintf("the receiver has %d events", len(ids)), func() bool {
		requests := f.Requests()
		return len(harness.CollectEventIDs(requests[min(skip, len(requests)):])) >= len(ids)
	})
	requests := f.Requests()[skip:]
	assertEqual(f.t, "received event IDs", harness.CollectEventIDs(requests), ids)
	return f.WaitForRequests(skip + len(requests))[skip:]
}

type webhookState struct {
	URL, Status, StatusReason string
	ConsecutiveFailures       int
	HeaderNames               []string
	PreviousSecretExpiresAt   *time.Time
	Backlog                   struct {
		Count     int
		Capped    bool
		OldestAt  *time.Time
		BlockedBy *logEntry
	}
}

type logEntry struct {
	ID, Kind, EventID, Note, Status, RequestBody string
	Sequence                                     int64
	NextAttemptAt                                *time.Time
	Attempts                                     []logAttempt
}

type logAttempt struct {
	Number, ResponseStatus                    int
	URL, ResponseExcerpt, Error, ErrorMessage string
	StartedAt                                 time.Time
	DurationMs                                float64
}

const (
	logEntryFields = `{ id kind eventId note status requestBody sequence nextAttemptAt
		attempts { number responseStatus url responseExcerpt error errorMessage startedAt durationMs } }`
	webhookStateFields = `{ url status statusReason consecutiveFailures headerNames previousSecretExpiresAt
		backlog { count capped oldestAt blockedBy ` + logEntryFields + ` } }`
)

func (f *webhookFixture) getState() webhookState {
	f.t.Helper()
	return f.api.MustQuery[webhookState](`query($id: ID!) { webhook(id: $id) `+webhookStateFields+` }`, vars{"id": f.id})
}

func (f *webhookFixture) waitForState(description string, condition func(webhookState) bool) (s webhookState) {
	f.t.Helper()
	harness.WaitUntil(f.t, description, func() bool { s = f.getState(); return condition(s) })
	return s
}

func (f *webhookFixture) waitUntilStopped(status, reason string) webhookState {
	f.t.Helper()
	s := f.waitForState("the webhook is not ACTIVE", func(s webhookState) bool { return s.Status != "ACTIVE" })
	assertEqual(f.t, "status and reason", s.Status+" "+s.StatusReason, status+" "+reason)
	return s
}

func (f *webhookFixture) waitForEmptyBacklog() {
	f.t.Helper()
	f.waitForState("the backlog is empty", func(s webhookState) bool { return s.Backlog.Count == 0 && !s.Backlog.Capped })
}

// listDeliveries returns the whole delivery log, oldest first.
func (f *webhookFixture) listDeliveries() (entries []logEntry) {
	f.t.Helper()
	for after := any(nil); ; {
		page := f.api.MustQuery[struct {
			Nodes    []logEntry
			PageInfo struct {
				HasNextPage bool
				EndCursor   string
			}
		}](`query($id: ID!, $after: String) { deliveries(webhookId: $id, first: 200, after: $after) {
			nodes `+logEntryFields+` pageInfo { hasNextPage endCursor } } }`, vars{"id": f.id, "after": after})
		if entries, after = append(entries, page.Nodes...), page.PageInfo.EndCursor; !page.PageInfo.HasNextPage {
			slices.Reverse(entries)
			return entries
		}
	}
}

// waitForDeliveries waits until the delivery log matches expected, which lists
// each entry's status and attempt count, as in "SUCCEEDED:1 RETRYING:2".
func (f *webhookFixture) waitForDeliveries(expected string) (entries []logEntry) {
	f.t.Helper()
	var got []string
	defer func() {
		if f.t.Failed() {
			f.t.Logf("the delivery log is %.400s", strings.Join(got, " "))
		}
	}()
	harness.WaitUntil(f.t, fmt.Sprintf("the delivery log is %.400s", expected), func() bool {
		entries, got = f.listDeliveries(), nil
		for _, e := range entries {
			got = append(got, fmt.Sprint(e.Status, ":", len(e.Attempts)))
		}
		return slices.Equal(got, strings.Fields(expected))
	})
	return entries
}

type statsBucket struct {
	Succeeded, Failed int
	P50Ms             *float64
}

// listStats returns the attempt statistics of the window that ends now.
func (f *webhookFixture) listStats(window time.Duration) []statsBucket {
	f.t.Helper()
	return f.api.MustQuery[struct{ Stats []statsBucket }](
		`query($id: ID!, $since: Time!) { webhook(id: $id) { stats(since: $since) { succeeded failed p50Ms } } }`,
		vars{"id": f.id, "since": time.Now().Add(-window)}).Stats
}

func repeatText(count int, text string) string { return strings.Repeat(text+" ", count) }

func (f *webhookFixture) update(fields vars) {
	f.t.Helper()
	f.api.UpdateWebhook(f.id, fields)
}

func (f *webhookFixture) resume(from string) webhookState {
	f.t.Helper()
	return f.api.MustQuery[webhookState](`mutation($id: ID!, $from: ResumeFrom) { resumeWebhook(id: $id, from: $from) `+webhookStateFields+` }`,
		vars{"id": f.id, "from": from})
}

func (f *webhookFixture) replay(since time.Time) {
	f.t.Helper()
	f.api.MustExecute(`mutation($id: ID!, $since: Time!) { replayEvents(webhookId: $id, since: $since) { id } }`, vars{"id": f.id, "since": since})
}

func (f *webhookFixture) rotateSecret(overlapSeconds int) (secret string) {
	f.t.Helper()
	return f.api.MustQuery[struct{ Secret string }](`mutation($id: ID!, $s: Int) { rotateWebhookSecret(id: $id, overlapSeconds: $s) { secret } }`,
		vars{"id": f.id, "s": overlapSeconds}).Secret
}

func (f *webhookFixture) delete() {
	f.t.Helper()
	f.api.MustExecute(`mutation($id: ID!) { deleteWebhook(id: $id) }`, vars{"id": f.id})
}

// The mutations that return a delivery. Each takes the variable "id".
const (
	testWebhookMutation  = `mutation($id: ID!) { testWebhook(id: $id) ` + logEntryFields + ` }`
	redeliverMutation    = `mutation($id: ID!) { redeliver(deliveryId: $id) ` + logEntryFields + ` }`
	skipDeliveryMutation = `mutation($id: ID!) { skipDelivery(deliveryId: $id) ` + logEntryFields + ` }`
)

// mutateDelivery runs one of those mutations and returns the delivery.
func (f *webhookFixture) mutateDelivery(mutation, id string) logEntry {
	f.t.Helper()
	return f.api.MustQuery[logEntry](mutation, vars{"id": id})
}

func (f *webhookFixture) redeliverFailed() int {
	f.t.Helper()
	return f.api.MustQuery[int](`mutation($id: ID!) { redeliverFailed(webhookId: $id) }`, vars{"id": f.id})
}
