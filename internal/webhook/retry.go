package webhook

import "time"

// RetryState holds a webhook's consecutive-failure counters and the time of
// its next attempt. The zero value is healthy.
type RetryState struct {
	ConsecutiveFailures    int
	ConsecutiveDeadLetters int
	Retries                int       // entries of the retry schedule that the blocking delivery has used
	Deferrals              int       // Retry-After responses that the blocking delivery has been granted
	RetryAt                time.Time // zero: immediately
	DeferredUntil          time.Time // requested by Retry-After; it delays redeliveries too
}

// DueNow keeps the counters and ends every delay.
func (r RetryState) DueNow() RetryState {
	r.RetryAt, r.DeferredUntil = time.Time{}, time.Time{}
	return r
}

// ForNextDelivery keeps the webhook's counters and resets the blocking delivery's.
func (r RetryState) ForNextDelivery() RetryState {
	return RetryState{ConsecutiveFailures: r.ConsecutiveFailures, ConsecutiveDeadLetters: r.ConsecutiveDeadLetters}
}
