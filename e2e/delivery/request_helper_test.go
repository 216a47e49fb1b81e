package delivery_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hookline/hookline/e2e/harness"
)

func collectSequences(requests []harness.Request) (sequences []int64) {
	for _, e := range collectEnvelopes(requests) {
		sequences = append(sequences, e.Sequence)
	}
	return sequences
}

func collectEnvelopes(requests []harness.Request) (envelopes []harness.Envelope) {
	for _, r := range requests {
		if envelopes = append(envelopes, r.Events...); r.Events == nil {
			envelopes = append(envelopes, r.Envelope)
		}
	}
	return envelopes
}

// collectDistinctEventIDs returns the event IDs in order of first arrival, and
// asserts that no two events share a sequence number.
func collectDistinctEventIDs(t testing.TB, requests []harness.Request) (ids []string) {
	t.Helper()
	idBySequence, seen := map[int64]string{}, map[string]bool{}
	for _, e := range collectEnvelopes(requests) {
		if previousID, ok := idBySequence[e.Sequence]; ok && previousID != e.ID {
			t.Fatalf("sequence number %d is assigned to both %s and %s", e.Sequence, previousID, e.ID)
		}
		if !seen[e.ID] {
			ids = append(ids, e.ID)
		}
		idBySequence[e.Sequence], seen[e.ID] = e.ID, true
	}
	return ids
}

// isSignedBy verifies the Standard Webhooks signature with the official library
// and the hex signature with crypto/hmac, and asserts that the results agree.
func isSignedBy(t testing.TB, r harness.Request, prefix, secret string) bool {
	t.Helper()
	verifier, err := standardwebhooks.NewWebhook(secret)
	requireNoError(t, err)
	isValid := verifier.Verify(r.Body, r.Header) == nil

	parts := strings.Split(r.Header.Get(prefix+"-Signature"), ",")
	assertEqual(t, "signature timestamp", parts[0], "t="+r.Header.Get("webhook-timestamp"))
	assertEqual(t, "validity of the hex signature", slices.Contains(parts[1:], computeHexSignature(r, secret)), isValid)
	return isValid
}

func computeHexSignature(r harness.Request, secret string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "%s.%s", r.Header.Get("webhook-timestamp"), r.Body)
	return "v1=" + hex.EncodeToString(mac.Sum(nil))
}

func assertSignedBy(t testing.TB, r harness.Request, secret string) {
	t.Helper()
	assertEqual(t, "signatures are valid", isSignedBy(t, r, "X-Hookline", secret), true)
}

func getDeliveryID(r harness.Request) string { return r.Header.Get("X-Hookline-Delivery") }
