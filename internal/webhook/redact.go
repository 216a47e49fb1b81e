package webhook

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
)

const (
	redacted = "***"
	// minRedactedBytes keeps a value such as "1" or "true" from corrupting every response.
	minRedactedBytes = 6
)

// A Redactor hides a webhook's secrets in its receiver's responses, since
// test endpoints and error pages often echo a request's headers.
type Redactor []string // longest first

// NewRedactor covers each secret as it is sent, and as a receiver would parse it.
func (s Secrets) NewRedactor() Redactor {
	r, values := Redactor{s.Current}, []string{s.Authorization}
	for _, previous := range s.Previous {
		r = append(r, previous.Secret)
	}
	for _, header := range s.Headers {
		values = append(values, header.Value)
	}
	for _, value := range values {
		scheme, token, _ := strings.Cut(value, " ")
		r = append(r, value, token)
		if pair, err := base64.StdEncoding.DecodeString(token); err == nil && strings.EqualFold(scheme, "Basic") {
			user, password, _ := strings.Cut(string(pair), ":")
			r = append(r, strings.ToValidUTF8(cmp.Or(password, user), "\uFFFD"))
		}
	}
	r = slices.DeleteFunc(r, func(secret string) bool { return len(secret) < minRedactedBytes })
	slices.SortFunc(r, func(a, b string) int { return len(b) - len(a) })
	return r
}

// Redact also hides the start of a secret at the end of text, where an excerpt may have truncated it.
func (r Redactor) Redact(text string) string {
	for _, secret := range r {
		text = strings.ReplaceAll(text, secret, redacted)
	}
	for _, secret := range r {
		for n := min(len(secret), len(text)); n >= minRedactedBytes; n-- {
			if rest, cut := strings.CutSuffix(text, secret[:n]); cut {
				return rest + redacted
			}
		}
	}
	return text
}
