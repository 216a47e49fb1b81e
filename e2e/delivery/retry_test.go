package delivery_test

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

// assertRetryDelay asserts that the delay after the last attempt of e is between minimum and maximum.
func assertRetryDelay(t testing.TB, e logEntry, minimum, maximum time.Duration) {
	t.Helper()
	last := e.Attempts[len(e.Attempts)-1]
	delay := e.NextAttemptAt.Sub(last.StartedAt) - time.Duration(last.DurationMs*float64(time.Millisecond))
	if rounding := 5 * time.Millisecond; delay < minimum-rounding || delay > maximum+rounding {
		t.Fatalf("the retry delay is %v, expected %v to %v", delay, minimum, maximum)
	}
}

// forceRetry makes the next retry due immediately, and returns the delivery once the retry is logged.
func forceRetry(hook *webhookFixture, db testDatabase) logEntry {
	hook.t.Helper()
	db.waitUntilIdle()
	attemptCount := len(hook.listDeliveries()[0].Attempts)
	db.exec(`UPDATE webhooks SET deferred_until = NULL, retry_at = now(), due_at = now()`)
	harness.WaitUntil(hook.t, "the retry is logged", func() bool { return len(hook.listDeliveries()[0].Attempts) > attemptCount })
	return hook.listDeliveries()[0]
}

func TestWebhooksRetryIndependentlyAndBlockLaterEvents(t *testing.T) {
	t.Parallel()
	a := newWebhook(t, harness.Serve(t, fastRetryPolicy))
	b := addWebhook(t, a.api, a.org)
	a.SetStatuses(500, 200)
	b.SetStatuses(404, 200)
	ids := a.publish(2)
	for _, hook := range []*webhookFixture{a, b} {
		requests := hook.expectEvents(0, ids[0], ids[0], ids[1])
		assertEqual(t, "sequence numbers", collectSequences(requests), []int64{1, 1, 2})
		assertEqual(t, "attempt number of the retry", requests[1].Header.Get("X-Hookline-Attempt"), "2")
		hook.waitForDeliveries("SUCCEEDED:2 SUCCEEDED:1")
		assertEqual(t, "failures after a success", hook.getState().ConsecutiveFailures, 0)
	}
}

func TestRetriesFollowTheScheduleWithTheSameBodyAndNewSignature(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, `delivery: {retry_schedule: [10m, 2h]}`)
	hook, db := newWebhook(t, s), openDatabase(t, s)
	ids, blocking := hook.publishAndBlock(1)
	assertRetryDelay(t, blocking, 9*time.Minute, 11*time.Minute)
	assertRetryDelay(t, forceRetry(hook, db), 108*time.Minute, 132*time.Minute)
	harness.WaitUntil(t, "a second has passed", func() bool { return time.Since(hook.Requests()[0].ReceivedAt) > time.Second })
	last := forceRetry(hook, db)
	assertEqual(t, "delivery after the last retry", []any{last.Status, last.NextAttemptAt == nil}, []any{"DEAD_LETTERED", true})

	requests := hook.expectEvents(0, ids[0], ids[0], ids[0])
	for i, r := range requests {
		assertSignedBy(t, r, hook.secret)
		assertEqual(t, "body and headers of the attempt", []string{string(r.Body), getDeliveryID(r), r.Header.Get("webhook-id"), r.Header.Get("X-Hookline-Attempt")},
			[]string{blocking.RequestBody, blocking.ID, ids[0], strconv.Itoa(i + 1)})
	}
	assertEqual(t, "the timestamp has advanced", requests[2].Header.Get("webhook-timestamp") > requests[0].Header.Get("webhook-timestamp"), true)

	hook.SetStatuses(200)
	assertEqual(t, "next sequence number", hook.expectEvents(3, hook.publish(1)...)[0].Sequence, 2)
}

func TestRetryAfterIsClampedOrIgnoredIfInvalid(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, slowRetryPolicy)
	formatDate := func(offset time.Duration) string { return time.Now().Add(offset).UTC().Format(http.TimeFormat) }
	for name, tc := range map[string]struct {
		header           string
		minimum, maximum time.Duration
		failures         int
	}{
		"zero":        {"0", time.Second, time.Second, 0},
		"seconds":     {"120", 2 * time.Minute, 2 * time.Minute, 0},
		"negative":    {"-1", 54 * time.Minute, 66 * time.Minute, 1},
		"fraction":    {"1.5", 54 * time.Minute, 66 * time.Minute, 1},
		"overflowing": {"9223372037", 24 * time.Hour, 24 * time.Hour, 0},
		"past date":   {formatDate(-time.Hour), time.Second, time.Second, 0},
		"future date": {formatDate(5 * time.Hour), 290 * time.Minute, 5 * time.Hour, 0},
	} {
		runParallel(t, name, func(t *testing.T) {
			hook := newWebhook(t, s)
			hook.SetHandler(respondWith(429, "", "Retry-After", tc.header))
			hook.publish(1)
			got := hook.waitForState("a delivery blocks the backlog", func(s webhookState) bool { return s.Backlog.BlockedBy != nil })
			assertRetryDelay(t, *got.Backlog.BlockedBy, tc.minimum, tc.maximum)
			assertEqual(t, "consecutive failures", hook.getState().ConsecutiveFailures, tc.failures)
			if tc.maximum == time.Second {
				requests := hook.WaitForMinRequests(2) // Retries continue every second.
				assertEqual(t, "the retry was delayed by at least 1s", requests[1].ReceivedAt.Sub(requests[0].ReceivedAt) >= time.Second, true)
			}
		})
	}
}

func TestDeferralsBeyondLimitCountAsFailures(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, `delivery: {retry_schedule: [1m, 1h], deferrals: 1}`)
	hook, db := newWebhook(t, s), openDatabase(t, s)
	hook.SetHandler(respondWith(503, "", "Retry-After", "600"))
	hook.publish(1)
	assertRetryDelay(t, hook.waitForDeliveries("RETRYING:1")[0], 10*time.Minute, 10*time.Minute)
	assertEqual(t, "failures after a deferral", hook.getState().ConsecutiveFailures, 0)
	assertRetryDelay(t, forceRetry(hook, db), 10*time.Minute, 10*time.Minute)
	assertRetryDelay(t, forceRetry(hook, db), 54*time.Minute, 66*time.Minute)
	assertEqual(t, "consecutive failures", hook.getState().ConsecutiveFailures, 2)
}

func TestUnresponsiveReceiverDelaysNoOtherWebhook(t *testing.T) {
	t.Parallel()
	stalled := newWebhook(t, harness.Serve(t, `delivery: {timeout: 5m}`))
	healthy := addWebhook(t, stalled.api, stalled.org)
	release := stalled.stallRequest(1)
	ids := stalled.publish(50)
	healthy.expectEvents(0, ids...)
	stalled.expectEvents(0, ids[0])
	release()
	stalled.expectEvents(0, ids...)
}

func TestBacklogAndStats(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, slowRetryPolicy)
	hook := newWebhook(t, s, vars{"eventTypes": []string{"order.*"}})
	hook.publish(3)
	hook.waitForDeliveries(repeatText(3, "SUCCEEDED:1"))
	assertEqual(t, "an empty backlog", hook.getState().Backlog, webhookState{}.Backlog)

	before := time.Now().Truncate(time.Millisecond)
	ids, _ := hook.publishAndBlock(4)
	hook.api.Publish(hook.org, "user.created", `{}`)
	backlog := hook.getState().Backlog
	assertEqual(t, "backlog", []any{backlog.Count, backlog.Capped, backlog.BlockedBy.EventID, backlog.OldestAt.Before(before)}, []any{4, false, ids[0], false})
	hook.publish(1000)
	backlog = hook.getState().Backlog
	assertEqual(t, "a long backlog", []any{backlog.Count, backlog.Capped}, []any{1004, false})

	for _, window := range []time.Duration{time.Hour, 30 * 24 * time.Hour} {
		var succeeded, failed int
		for _, bucket := range hook.listStats(window) {
			succeeded, failed = succeeded+bucket.Succeeded, failed+bucket.Failed
			assertEqual(t, "a bucket has a median", bucket.P50Ms != nil, bucket.Succeeded+bucket.Failed > 0)
		}
		assertEqual(t, "success and failure counts", []int{succeeded, failed}, []int{3, 1})
	}
}
