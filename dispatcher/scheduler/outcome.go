package scheduler

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/policy"
	"github.com/hookline/hookline/internal/webhook"
)

// The bounds on the delay that a Retry-After header can request.
const (
	minRetryAfter = time.Second
	maxRetryAfter = 24 * time.Hour
)

// An attempt is a finished request, as decideOutcome needs it.
type attempt struct {
	kind                webhook.Kind
	earlierAttemptCount int
	isWebhookActive     bool
	response            egress.Result
	endedAt             time.Time
	jitter              float64 // from -1 to 1; moves a scheduled delay by up to a tenth
}

// A decision is what follows an attempt.
type decision struct {
	retry      webhook.RetryState
	status     webhook.DeliveryStatus
	stopReason webhook.Reason // empty unless the webhook stops

	// isExcludedFromStats is set for a test, which delivers no event, and for a deferral, which is not a failure.
	isExcludedFromStats bool
}

// decideOutcome is the one function that decides what follows an attempt of any kind.
func decideOutcome(a attempt, retry webhook.RetryState, rules policy.Delivery) decision {
	requestedDelay, hasRetryAfter := parseRetryAfter(a.response, a.endedAt)
	isDeferral := hasRetryAfter && retry.Deferrals < rules.Deferrals // of a delivery from the feed
	switch isSuccess := a.response.Failure == ""; {
	case isSuccess && a.kind == webhook.KindEvent:
		return decision{status: webhook.Succeeded}
	case isSuccess && a.kind == webhook.KindTest: // The receiver has recovered, so a scheduled retry is due now.
		return decision{retry: retry.DueNow(), status: webhook.Succeeded, isExcludedFromStats: true}
	case isSuccess:
		return decision{retry: retry, status: webhook.Succeeded}
	case a.kind == webhook.KindRedelivery && hasRetryAfter:
		retry.DeferredUntil = a.endedAt.Add(requestedDelay)
		if a.earlierAttemptCount < rules.Deferrals {
			return decision{retry: retry, status: webhook.Pending, isExcludedFromStats: true}
		}
		return decision{retry: retry, status: webhook.Failed}
	case a.kind != webhook.KindEvent: // Otherwise a manual delivery gets one attempt. It changes no counter.
		return decision{retry: retry, status: webhook.Failed, isExcludedFromStats: a.kind == webhook.KindTest}
	case !a.isWebhookActive: // Nor does a manual retry on a stopped webhook.
		return decision{retry: retry, status: webhook.Retrying, isExcludedFromStats: isDeferral}
	}

	if retry = retry.DueNow(); hasRetryAfter {
		retry.DeferredUntil = a.endedAt.Add(requestedDelay)
	}
	if isDeferral {
		retry.Deferrals++
		retry.RetryAt = a.endedAt.Add(requestedDelay)
		return decision{retry: retry, status: webhook.Retrying, isExcludedFromStats: true}
	}

	retry.ConsecutiveFailures++
	switch {
	case a.response.Status == http.StatusGone && rules.DisableOnGone:
		return decision{retry: retry, status: webhook.Retrying, stopReason: webhook.Gone}
	case hasReachedLimit(retry.ConsecutiveFailures, rules.PauseAfterFailedAttempts):
		return decision{retry: retry, status: webhook.Retrying, stopReason: webhook.ConsecutiveFailures}
	case retry.Retries < len(rules.RetrySchedule):
		scheduledDelay := time.Duration(float64(rules.RetrySchedule[retry.Retries]) * (1 + a.jitter/10))
		retry.Retries++
		retry.RetryAt = a.endedAt.Add(max(scheduledDelay, requestedDelay))
		return decision{retry: retry, status: webhook.Retrying}
	}

	retry.ConsecutiveDeadLetters++
	deadLetter := decision{retry: retry.ForNextDelivery(), status: webhook.DeadLettered}
	deadLetter.retry.DeferredUntil = retry.DeferredUntil
	if hasReachedLimit(retry.ConsecutiveDeadLetters, rules.DisableAfterDeadLetters) {
		deadLetter.stopReason = webhook.DeadLetters
	}
	return deadLetter
}

// hasReachedLimit treats a limit of zero as unlimited.
func hasReachedLimit(count, limit int) bool { return limit > 0 && count >= limit }

// parseRetryAfter returns the delay that a 429 or 503 response requests, if
// its header has a form of RFC 9110: whole seconds or an HTTP date.
func parseRetryAfter(response egress.Result, now time.Time) (delay time.Duration, ok bool) {
	if response.Status != http.StatusTooManyRequests && response.Status != http.StatusServiceUnavailable {
		return 0, false
	}
	header := strings.TrimSpace(response.RetryAfter)
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil || errors.Is(err, strconv.ErrRange) {
		delay = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header); err == nil {
		delay = date.Sub(now)
	} else {
		return 0, false
	}
	return min(max(delay, minRetryAfter), maxRetryAfter), true
}
