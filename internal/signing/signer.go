package signing

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"strconv"
	"time"
)

// The headers of the Standard Webhooks specification.
const (
	idHeader        = "Webhook-Id"
	timestampHeader = "Webhook-Timestamp"
	signatureHeader = "Webhook-Signature"
)

// A Signer writes two signatures of a request: that of Standard Webhooks, and
// a timestamped one under the policy's header prefix. It is immutable.
type Signer struct {
	timestampedHeader string
	standardKeys      [][]byte // each secret's decoded bytes
	timestampedKeys   [][]byte // each secret's whole text
}

// NewSigner returns a Signer that signs with every secret. Pass the oldest
// first: a simple receiver keeps only the last signature.
func NewSigner(headerPrefix string, secrets ...Secret) *Signer {
	s := &Signer{timestampedHeader: http.CanonicalHeaderKey(headerPrefix + "-Signature")}
	for _, secret := range secrets {
		s.standardKeys = append(s.standardKeys, secret.key())
		s.timestampedKeys = append(s.timestampedKeys, []byte(secret.Reveal()))
	}
	return s
}

// HeaderNames returns the canonical names of the headers that Sign sets.
func (s *Signer) HeaderNames() []string {
	return []string{idHeader, timestampHeader, signatureHeader, s.timestampedHeader}
}

// Sign sets the signature headers for a message whose content is body followed by bodyTail.
func (s *Signer) Sign(header http.Header, id string, body []byte, now time.Time, bodyTail ...[]byte) {
	timestamp := strconv.FormatInt(now.Unix(), 10)
	standardPrefix := []byte(id + "." + timestamp + ".")
	timestampedPrefix := standardPrefix[len(id)+1:]

	standard := make([]byte, 0, 128)
	for _, key := range s.standardKeys {
		standard = base64.StdEncoding.AppendEncode(append(standard, " v1,"...), computeMAC(key, standardPrefix, body, bodyTail))
	}
	timestamped := append(append(make([]byte, 0, 160), "t="...), timestamp...)
	for _, key := range s.timestampedKeys {
		timestamped = hex.AppendEncode(append(timestamped, ",v1="...), computeMAC(key, timestampedPrefix, body, bodyTail))
	}

	header[idHeader], header[timestampHeader] = []string{id}, []string{timestamp}
	header[signatureHeader], header[s.timestampedHeader] = []string{string(standard[1:])}, []string{string(timestamped)}
}

func computeMAC(key, prefix, body []byte, bodyTail [][]byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(prefix)
	mac.Write(body)
	for _, part := range bodyTail {
		mac.Write(part)
	}
	return mac.Sum(nil)
}
