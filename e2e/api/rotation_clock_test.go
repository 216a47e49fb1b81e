package api

import (
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

func TestRotationOverlapIsIndependentOfTheDatabaseClock(t *testing.T) {
	for _, offset := range []time.Duration{-day, day} {
		t.Run(offset.String(), func(t *testing.T) {
			f := startWithClockOffset(t, offset)
			rotate := func(overlapSeconds int) {
				f.Operator.MustExecute(`mutation($id: ID!, $s: Int) { rotateWebhookSecret(id: $id, overlapSeconds: $s) { secret } }`,
					harness.Vars{"id": f.webhook, "s": overlapSeconds})
			}
			requestCount := 0
			countSignatures := func() int {
				f.publish()
				requestCount++
				return len(strings.Fields(f.receiver.WaitForRequests(requestCount)[requestCount-1].Header.Get("Webhook-Signature")))
			}
			rotate(600)
			assertEqual(t, "signature count", countSignatures(), 2)
			rotate(1)
			harness.WaitUntil(t, "the second secret has expired", func() bool { return countSignatures() == 2 })
		})
	}
}
