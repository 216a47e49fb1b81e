package webhook

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"

	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/keyring"
)

// Secrets is everything about a webhook that is encrypted at rest. The tags
// are a storage format.
type Secrets struct {
	Current       string           `json:"current"`
	Previous      []PreviousSecret `json:"previousSecrets,omitempty"` // oldest first
	URL           string           `json:"url"`                       // credentials masked; the path and the query may contain a token
	Authorization string           `json:"authorization,omitempty"`   // from the URL's credentials
	Headers       []Header         `json:"headers,omitempty"`

	// LegacyPrevious is the single previous secret of schema version 1. See UpgradeSecrets.
	LegacyPrevious string `json:"previous,omitempty"`
}

// A Header is sent with each of a webhook's requests.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// EncryptSecrets stores s in the webhook, encrypted and bound to its ID.
func (w *Webhook) EncryptSecrets(keys *keyring.Keyring, s Secrets) {
	plaintext, _ := json.Marshal(s, jsontext.AllowInvalidUTF8(true)) // No other value can fail to encode.
	w.EncryptedSecrets = keys.Seal(plaintext, []byte(w.ID.String()))
	w.HeaderNames = make([]string, len(s.Headers))
	for i, header := range s.Headers {
		w.HeaderNames[i] = header.Name
	}
}

// DecryptSecrets returns what EncryptSecrets stored.
func (w *Webhook) DecryptSecrets(keys *keyring.Keyring) (Secrets, error) {
	var s Secrets
	plaintext, err := keys.Open(w.EncryptedSecrets, []byte(w.ID.String()))
	if err != nil {
		return s, fmt.Errorf("decrypt the secrets of webhook %s: %w", w.ID, err)
	}
	return s, json.Unmarshal(plaintext, &s)
}

// UpgradeSecrets moves into s what schema version 1 stored outside it: url, and the
// deadline of the previous secret. It also sets the webhook's Origin.
func (w *Webhook) UpgradeSecrets(s *Secrets, url string) error {
	if s.LegacyPrevious != "" && w.PreviousSecretExpiresAt != nil {
		s.Previous = []PreviousSecret{{Secret: s.LegacyPrevious, ExpiresAt: *w.PreviousSecretExpiresAt}}
	}
	s.LegacyPrevious = ""
	return w.storeURL(s, url)
}

// storeURL puts a normalized url in s, and its origin in the webhook.
func (w *Webhook) storeURL(s *Secrets, url string) error {
	endpoint, err := egress.ParseEndpoint(url)
	if err != nil {
		return fmt.Errorf("webhook %s: %w", w.ID, err)
	}
	w.Origin, s.URL = endpoint.Origin(), url
	return nil
}
