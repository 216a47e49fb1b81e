package signing

import (
	"crypto/hmac"
	"crypto/sha256"
	"flag"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still override it
	m.Run()
}

func newSecret(t rapid.TB) Secret {
	secret, err := ParseSecret(NewSecret())
	if err != nil {
		t.Fatal(err)
	}
	return secret
}

func newOfficialVerifier(t rapid.TB, secret Secret) *standardwebhooks.Webhook {
	verifier, err := standardwebhooks.NewWebhook(secret.Reveal())
	if err != nil {
		t.Fatal(err)
	}
	return verifier
}

func TestTheOfficialLibraryVerifiesWithEitherSecret(t *testing.T) {
	t.Parallel()
	older, newer, unrelated := newSecret(t), newSecret(t), newSecret(t)
	signer := NewSigner("X-Hookline", older, newer)
	rapid.Check(t, func(t *rapid.T) {
		body := rapid.SliceOf(rapid.Byte()).Draw(t, "body")
		header := http.Header{}
		signer.Sign(header, rapid.StringMatching(`evt_[0-9a-f]{32}`).Draw(t, "id"), body, time.Now())
		for _, secret := range []Secret{older, newer} {
			if err := newOfficialVerifier(t, secret).Verify(body, header); err != nil {
				t.Fatal(err)
			}
		}
		if newOfficialVerifier(t, unrelated).Verify(body, header) == nil || newOfficialVerifier(t, newer).Verify(append(body, ' '), header) == nil {
			t.Fatal("another secret or another body verifies")
		}
	})
}

func TestSignWritesTheNewestSignatureLast(t *testing.T) {
	t.Parallel()
	now, body := time.Unix(1799055000, 9e8), []byte(`{"a":"😀"}`)
	secrets := []Secret{newSecret(t), newSecret(t)}
	var standard []string
	timestamped := "t=1799055000"
	for _, secret := range secrets {
		signature, err := newOfficialVerifier(t, secret).Sign("evt_1", now, body)
		if err != nil {
			t.Fatal(err)
		}
		mac := hmac.New(sha256.New, []byte(secret.Reveal()))
		mac.Write([]byte("1799055000." + string(body)))
		standard, timestamped = append(standard, signature), fmt.Sprintf("%s,v1=%x", timestamped, mac.Sum(nil))
	}
	expected := http.Header{
		"Webhook-Id": {"evt_1"}, "Webhook-Timestamp": {"1799055000"}, "Webhook-Signature": {strings.Join(standard, " ")},
		"X-Kb-Signature": {timestamped},
	}
	actual := http.Header{}
	NewSigner("X-KB", secrets...).Sign(actual, "evt_1", body, now)
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("got      %v\nexpected %v", actual, expected)
	}
}

func BenchmarkSign(b *testing.B) {
	signer, header, body := NewSigner("X-Hookline", newSecret(b)), http.Header{}, make([]byte, 1024)
	b.ReportAllocs()
	for b.Loop() {
		signer.Sign(header, "evt_0199c1a27c5e7d3a8b14f0a9c2d4e6f8", body, time.Now())
	}
}
