// Package signing generates webhook secrets and signs requests with them. It does no I/O.
package signing

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/hookline/hookline/internal/apierror"
)

const (
	secretPrefix   = "whsec_"
	minSecretBytes = 24
	maxSecretBytes = 64
	redacted       = secretPrefix + "[redacted]"
)

// A Secret signs a webhook's requests. Only Reveal shows it.
type Secret struct {
	// A pointer, because fmt reads through an unexported field without calling Format.
	text *string
}

// NewSecret returns "whsec_" and 32 random bytes in base64.
func NewSecret() string { return secretPrefix + GenerateKey() }

// ParseSecret parses "whsec_" followed by the base64 of 24 to 64 bytes. Its error
// never quotes text.
func ParseSecret(text string) (Secret, error) {
	text = strings.TrimSpace(text)
	encoded, ok := strings.CutPrefix(text, secretPrefix)
	if !ok {
		return Secret{}, apierror.Invalid("secret", "the secret must start with %s; omit it to generate one", secretPrefix)
	}
	key, ok := DecodeKey(encoded)
	if !ok {
		return Secret{}, apierror.Invalid("secret", "the secret must be standard base64 after %s; check that it was copied whole", secretPrefix)
	}
	if len(key) < minSecretBytes || len(key) > maxSecretBytes {
		return Secret{}, apierror.Invalid("secret", "the secret holds %d bytes and must hold %d to %d; omit it to generate one",
			len(key), minSecretBytes, maxSecretBytes)
	}
	return Secret{&text}, nil
}

// Reveal returns the whole "whsec_…" string, or "" for the zero Secret.
func (s Secret) Reveal() string {
	if s.text == nil {
		return ""
	}
	return *s.text
}

// Format prints a placeholder, whatever the verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// LogValue logs a placeholder.
func (Secret) LogValue() slog.Value { return slog.StringValue(redacted) }

func (s Secret) key() []byte {
	key, _ := DecodeKey(strings.TrimPrefix(s.Reveal(), secretPrefix))
	return key
}

// GenerateKey returns 32 random bytes in base64.
func GenerateKey() string {
	var key [32]byte
	rand.Read(key[:])
	return base64.StdEncoding.EncodeToString(key[:])
}

// DecodeKey decodes standard base64 on one line, with or without its padding.
func DecodeKey(encoded string) (key []byte, ok bool) {
	encoding := base64.RawStdEncoding
	if strings.HasSuffix(encoded, "=") {
		encoding = base64.StdEncoding
	}
	key, err := encoding.DecodeString(encoded)
	return key, err == nil && !strings.ContainsAny(encoded, "\r\n")
}
