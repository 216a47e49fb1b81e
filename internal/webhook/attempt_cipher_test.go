package webhook

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/keyring"
)

var (
	successfulAttempt = Attempt{Number: 1, URL: "https://example.com/token", StartedMicros: 1799408171230699, DurationMicros: 42000, ResponseStatus: 200}
	failedAttempt     = Attempt{
		Number: 2, URL: "https://example.com/token", StartedMicros: 1799408171230699, DurationMicros: 900, ResponseStatus: 404,
		ResponseExcerpt: "Cannot POST /token " + keyring.GenerateKey() + strings.Repeat("é", 400), Error: egress.HTTPStatus, ErrorMessage: "Not found.",
	}
)

func newTestCipher(t testing.TB) *AttemptCipher {
	c, err := NewAttemptCipher(GenerateAttemptKey())
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestSealedAttemptsRoundTripAndAreSmallerThanJSON(t *testing.T) {
	c := newTestCipher(t)
	for _, attempts := range [][]Attempt{nil, {successfulAttempt}, {failedAttempt, successfulAttempt}, slices.Repeat([]Attempt{failedAttempt}, 10)} {
		plaintext, _ := json.Marshal(attempts)
		sealed := bytes.TrimPrefix(c.Seal([]byte("prefix"), 7, attempts), []byte("prefix"))
		if len(sealed) >= min(len(plaintext), 1000) || bytes.Contains(sealed, []byte("token")) {
			t.Errorf("%d attempts, %d bytes of JSON: sealed as %d bytes, %q", len(attempts), len(plaintext), len(sealed), sealed)
		}
		for _, stored := range [][]byte{sealed, plaintext} {
			if got, err := c.Open(stored, 7); err != nil || !slices.Equal(got, attempts) {
				t.Errorf("got %+v, %v; expected %+v", got, err, attempts)
			}
		}
	}
}

func TestOpenRejectsAnotherWebhookKeyOrTruncatedInput(t *testing.T) {
	c := newTestCipher(t)
	sealed := c.Seal(nil, 7, []Attempt{failedAttempt})
	expectCorrupt := func(_ []Attempt, err error) {
		t.Helper()
		if !errors.Is(err, keyring.ErrCorrupt) {
			t.Errorf("got %v, expected ErrCorrupt", err)
		}
	}
	expectCorrupt(c.Open(sealed, 8))
	expectCorrupt(newTestCipher(t).Open(sealed, 7))
	for length := 1; length < len(sealed); length++ {
		expectCorrupt(c.Open(sealed[:length], 7))
	}
	encoded := failedAttempt.encode(nil)
	for length := 1; length < len(encoded); length++ {
		if _, err := decodeAttempts(encoded[:length]); err == nil {
			t.Errorf("decoded the first %d of %d bytes, expected an error", length, len(encoded))
		}
	}
}

func BenchmarkSealAttempts(b *testing.B) {
	c, attempts, buffer := newTestCipher(b), []Attempt{successfulAttempt}, make([]byte, 0, 256)
	for b.Loop() {
		buffer = c.Seal(buffer[:0], 7, attempts)
	}
	b.ReportMetric(float64(len(buffer)), "stored-bytes")
}
