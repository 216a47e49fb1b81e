package scheduler

import (
	"net/http"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/policy"
	"github.com/hookline/hookline/internal/webhook"
)

var (
	now   = time.Date(2027, 1, 4, 9, 30, 0, 0, time.UTC)
	rules = policy.Delivery{
		RetrySchedule: []time.Duration{time.Minute, time.Hour}, Deferrals: 2,
		DisableOnGone: true, PauseAfterFailedAttempts: 6, DisableAfterDeadLetters: 2,
	}
)

func newFailure(status int, retryAfter string) egress.Result {
	return egress.Result{Status: status, RetryAfter: retryAfter, Failure: egress.HTTPStatus}
}

func newEventAttempt(response egress.Result, jitter float64) attempt {
	return attempt{kind: webhook.KindEvent, isWebhookActive: true, response: response, endedAt: now, jitter: jitter}
}

func TestManualAttemptsChangeNoCounter(t *testing.T) {
	before := webhook.RetryState{ConsecutiveFailures: 2, Retries: 2, RetryAt: now.Add(time.Hour)}
	dueNow := webhook.RetryState{ConsecutiveFailures: 2, Retries: 2}
	for name, c := range map[string]struct {
		attempt  attempt
		expected decision
	}{
		"a failed test":                       {attempt{kind: webhook.KindTest, response: newFailure(410, "")}, decision{retry: before, status: webhook.Failed, isExcludedFromStats: true}},
		"a successful test":                   {attempt{kind: webhook.KindTest}, decision{retry: dueNow, status: webhook.Succeeded, isExcludedFromStats: true}},
		"a successful redelivery":             {attempt{kind: webhook.KindRedelivery}, decision{retry: before, status: webhook.Succeeded}},
		"a failed retry on a stopped webhook": {attempt{kind: webhook.KindEvent, response: newFailure(500, "")}, decision{retry: before, status: webhook.Retrying}},
	} {
		if got := decideOutcome(c.attempt, before, rules); got != c.expected {
			t.Errorf("%s: got %+v, expected %+v", name, got, c.expected)
		}
	}
}

func TestDecideOutcome(t *testing.T) {
	retrying := func(r webhook.RetryState, delay time.Duration) decision {
		r.RetryAt = now.Add(delay)
		return decision{retry: r, status: webhook.Retrying}
	}
	deferred := func(r webhook.RetryState, delay time.Duration) decision {
		r.RetryAt, r.DeferredUntil = now.Add(delay), now.Add(delay)
		return decision{retry: r, status: webhook.Retrying, isExcludedFromStats: true}
	}
	failedOnce := webhook.RetryState{ConsecutiveFailures: 1, Retries: 1}
	for name, c := range map[string]struct {
		before     webhook.RetryState
		result     egress.Result
		jitter     float64
		neverStops bool // under rules that never stop a webhook
		expected   decision
	}{
		"a success resets everything": {
			before: webhook.RetryState{ConsecutiveFailures: 3, ConsecutiveDeadLetters: 1, Retries: 2, Deferrals: 1, RetryAt: now}, result: egress.Result{Status: 204}, expected: decision{status: webhook.Succeeded},
		},
		"a first failure":           {result: newFailure(500, ""), expected: retrying(failedOnce, time.Minute)},
		"no response":               {result: egress.Result{Failure: egress.Timeout}, expected: retrying(failedOnce, time.Minute)},
		"the least jitter":          {result: newFailure(500, ""), jitter: -1, expected: retrying(failedOnce, 54*time.Second)},
		"the most jitter":           {result: newFailure(500, ""), jitter: 1, expected: retrying(failedOnce, 66*time.Second)},
		"a second failure":          {before: failedOnce, result: newFailure(404, ""), expected: retrying(webhook.RetryState{ConsecutiveFailures: 2, Retries: 2}, time.Hour)},
		"a deferral":                {result: newFailure(429, "7"), jitter: 1, expected: deferred(webhook.RetryState{Deferrals: 1}, 7*time.Second)},
		"a 429 without Retry-After": {result: newFailure(429, ""), expected: retrying(failedOnce, time.Minute)},
		"a 500 with Retry-After":    {result: newFailure(500, "900"), expected: retrying(failedOnce, time.Minute)},
		"a deferral at the schedule's end": {
			before: webhook.RetryState{ConsecutiveFailures: 5, Retries: 2}, result: newFailure(503, "7"),
			expected: deferred(webhook.RetryState{ConsecutiveFailures: 5, Retries: 2, Deferrals: 1}, 7*time.Second),
		},
		"past the deferrals, the schedule is later": {
			before: webhook.RetryState{Deferrals: 2}, result: newFailure(503, "7"), expected: retrying(webhook.RetryState{ConsecutiveFailures: 1, Retries: 1, Deferrals: 2, DeferredUntil: now.Add(7 * time.Second)}, time.Minute),
		},
		"past the deferrals, the receiver's time is later": {
			before: webhook.RetryState{Deferrals: 2}, result: newFailure(503, "900"), expected: retrying(webhook.RetryState{ConsecutiveFailures: 1, Retries: 1, Deferrals: 2, DeferredUntil: now.Add(15 * time.Minute)}, 15*time.Minute),
		},
		"gone":                      {before: webhook.RetryState{RetryAt: now}, result: newFailure(410, ""), expected: decision{retry: webhook.RetryState{ConsecutiveFailures: 1}, status: webhook.Retrying, stopReason: webhook.Gone}},
		"410 when disabling is off": {result: newFailure(410, ""), neverStops: true, expected: retrying(failedOnce, time.Minute)},
		"the schedule is exhausted": {
			before: webhook.RetryState{ConsecutiveFailures: 2, Retries: 2, Deferrals: 1, RetryAt: now}, result: newFailure(500, ""), expected: decision{retry: webhook.RetryState{ConsecutiveFailures: 3, ConsecutiveDeadLetters: 1}, status: webhook.DeadLettered},
		},
		"a pause comes before a dead letter": {
			before: webhook.RetryState{ConsecutiveFailures: 5, Retries: 2}, result: newFailure(500, ""),
			expected: decision{retry: webhook.RetryState{ConsecutiveFailures: 6, Retries: 2}, status: webhook.Retrying, stopReason: webhook.ConsecutiveFailures},
		},
		"dead letters in a row": {
			before: webhook.RetryState{ConsecutiveDeadLetters: 1, Retries: 2}, result: newFailure(500, ""),
			expected: decision{retry: webhook.RetryState{ConsecutiveFailures: 1, ConsecutiveDeadLetters: 2}, status: webhook.DeadLettered, stopReason: webhook.DeadLetters},
		},
		"limits of zero are never reached": {
			before: webhook.RetryState{ConsecutiveFailures: 99, ConsecutiveDeadLetters: 33, Retries: 2}, result: newFailure(500, ""), neverStops: true,
			expected: decision{retry: webhook.RetryState{ConsecutiveFailures: 100, ConsecutiveDeadLetters: 34}, status: webhook.DeadLettered},
		},
	} {
		caseRules := rules
		if c.neverStops {
			caseRules = policy.Delivery{RetrySchedule: rules.RetrySchedule}
		}
		if got := decideOutcome(newEventAttempt(c.result, c.jitter), c.before, caseRules); got != c.expected {
			t.Errorf("%s:\ngot      %+v\nexpected %+v", name, got, c.expected)
		}
	}
}

// retryAfterDelays maps a Retry-After header to its delay; 0 if it is unreadable.
var retryAfterDelays = map[string]time.Duration{
	"0": time.Second, " 30 ": 30 * time.Second, "86401": 24 * time.Hour, "9223372037": 24 * time.Hour, "99999999999999999999999": 24 * time.Hour,
	"Mon, 04 Jan 2027 09:40:00 GMT": 10 * time.Minute, "Monday, 04-Jan-27 09:40:00 GMT": 10 * time.Minute, "Mon Jan  4 09:40:00 2027": 10 * time.Minute,
	"Thu, 01 Jan 1970 00:00:00 GMT": time.Second, "Fri, 31 Dec 9999 23:59:59 GMT": 24 * time.Hour,
	"": 0, "-1": 0, "+5": 0, "1.5": 0, "1e3": 0, "soon": 0, "2027-01-04T09:40:00Z": 0,
}

func TestParseRetryAfter(t *testing.T) {
	for header, expected := range retryAfterDelays {
		if got, ok := parseRetryAfter(newFailure(http.StatusTooManyRequests, header), now); got != expected || ok != (expected != 0) {
			t.Errorf("%q: got %v, %v; expected %v", header, got, ok, expected)
		}
	}
}

func FuzzRetryAfterNeverLoopsOrStalls(f *testing.F) {
	for header := range retryAfterDelays {
		f.Add(header)
	}
	f.Fuzz(func(t *testing.T, header string) {
		var r webhook.RetryState
		for range rules.Deferrals + len(rules.RetrySchedule) {
			r = decideOutcome(newEventAttempt(newFailure(http.StatusServiceUnavailable, header), 0), r, rules).retry
			if r.ConsecutiveDeadLetters > 0 {
				return
			}
			if delay := r.RetryAt.Sub(now); delay < time.Second || delay > 24*time.Hour {
				t.Fatalf("%q gives a delay of %v", header, delay)
			}
		}
		if r.Retries != len(rules.RetrySchedule) {
			t.Fatalf("%q stalls the schedule: %+v", header, r)
		}
	})
}
