// Package keyring encrypts secrets for storage, under keys that can be rotated. It does no I/O.
package keyring

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/hookline/hookline/internal/signing"
)

const (
	keyBytes   = 32
	keyIDBytes = 4
)

// The reasons why Open fails.
var (
	ErrUnknownKey = errors.New("a stored secret was encrypted with a key that is not among the encryption keys; add that key to the list")
	ErrCorrupt    = errors.New("a stored secret is corrupt or belongs to another record")
)

// A Keyring encrypts with AES-256-GCM under its first key, and decrypts under
// any of them. It is safe for concurrent use.
type Keyring struct {
	keys []encryptionKey
}

type encryptionKey struct {
	id   []byte
	aead cipher.AEAD
}

// GenerateKey returns 32 random bytes in base64.
func GenerateKey() string { return signing.GenerateKey() }

// Parse parses keys separated by commas. Its error never quotes a key.
func Parse(keyList string) (*Keyring, error) {
	ring := new(Keyring)
	for encoded := range strings.SplitSeq(keyList, ",") {
		if encoded = strings.TrimSpace(encoded); encoded == "" {
			continue
		}
		key, err := parseEncryptionKey(encoded)
		if err != nil {
			return nil, fmt.Errorf("encryption key %d: %w", len(ring.keys)+1, err)
		}
		ring.keys = append(ring.keys, key)
	}
	if len(ring.keys) == 0 {
		return nil, errors.New("no encryption key is set; generate one with `openssl rand -base64 32`")
	}
	return ring, nil
}

func parseEncryptionKey(encoded string) (encryptionKey, error) {
	key, ok := signing.DecodeKey(encoded)
	if !ok || len(key) != keyBytes {
		return encryptionKey{}, errors.New("it is not 32 bytes in base64; generate one with `openssl rand -base64 32`")
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return encryptionKey{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	id := sha256.Sum256(append([]byte("hookline key id"), key...))
	return encryptionKey{id: id[:keyIDBytes], aead: aead}, err
}

// CurrentID returns the four bytes with which every result of Seal starts. A
// stored value that starts otherwise is under an older key.
func (k *Keyring) CurrentID() []byte { return bytes.Clone(k.keys[0].id) }

// Seal encrypts plaintext. The result opens only with the same associatedData, such as the
// ID of the row that holds it.
func (k *Keyring) Seal(plaintext, associatedData []byte) []byte {
	return k.keys[0].aead.Seal(k.CurrentID(), nil, plaintext, associatedData)
}

// Open decrypts what Seal returned. It fails with ErrUnknownKey or ErrCorrupt.
func (k *Keyring) Open(sealed, associatedData []byte) ([]byte, error) {
	failure := ErrUnknownKey
	for _, key := range k.keys {
		if ciphertext, ok := bytes.CutPrefix(sealed, key.id); ok {
			if plaintext, err := key.aead.Open(nil, nil, ciphertext, associatedData); err == nil {
				return plaintext, nil
			}
			failure = ErrCorrupt
		}
	}
	return nil, failure
}
