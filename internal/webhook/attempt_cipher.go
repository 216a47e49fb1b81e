package webhook

import (
	"bytes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"encoding/json/v2"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/snappy"
	"golang.org/x/crypto/chacha20poly1305"

	"github.com/hookline/hookline/internal/keyring"
)

const (
	// attemptFormat is the first byte of encrypted attempts. The nonce and the ciphertext follow.
	// The nonce is the uncompressed size as a big-endian uint32, which SQL reads to estimate
	// memory use, and then 20 random bytes.
	attemptFormat      = 2
	attemptHeaderBytes = 1 + chacha20poly1305.NonceSizeX
)

// An AttemptCipher encrypts a delivery's attempts for storage. It encrypts them whole,
// since a response can echo a token from the URL in any encoding. It is safe for concurrent use.
//
// It uses XChaCha20-Poly1305: one key encrypts every delivery, and AES-GCM's random
// nonces are safe for only 2^32 messages.
type AttemptCipher struct{ aead cipher.AEAD }

// GenerateAttemptKey returns a random key for NewAttemptCipher.
func GenerateAttemptKey() []byte {
	key := make([]byte, chacha20poly1305.KeySize)
	rand.Read(key)
	return key
}

// NewAttemptCipher fails if key does not have 32 bytes.
func NewAttemptCipher(key []byte) (*AttemptCipher, error) {
	aead, err := chacha20poly1305.NewX(key)
	return &AttemptCipher{aead: aead}, err
}

type sealBuffers struct {
	encoded, compressed []byte
	associatedData      [8]byte
}

var sealBufferPool = sync.Pool{New: func() any { return new(sealBuffers) }}

// Seal appends the encrypted attempts to dst, bound to the webhook id. For no attempts it appends nothing.
func (c *AttemptCipher) Seal(dst []byte, id ID, attempts []Attempt) []byte {
	if len(attempts) == 0 {
		return dst
	}
	b := sealBufferPool.Get().(*sealBuffers)
	defer sealBufferPool.Put(b)
	b.encoded = b.encoded[:0]
	for i := range attempts {
		b.encoded = attempts[i].encode(b.encoded)
	}
	// Retries often repeat a response, and PostgreSQL cannot compress ciphertext.
	b.compressed = snappy.Encode(b.compressed, b.encoded)

	dst = slices.Grow(dst, attemptHeaderBytes+len(b.compressed)+c.aead.Overhead())
	header := dst[len(dst) : len(dst)+attemptHeaderBytes]
	header[0] = attemptFormat
	binary.BigEndian.PutUint32(header[1:], uint32(len(b.encoded)))
	rand.Read(header[5:])
	return c.aead.Seal(dst[:len(dst)+attemptHeaderBytes], header[1:], b.compressed, binary.BigEndian.AppendUint64(b.associatedData[:0], uint64(id)))
}

// Open returns the attempts that Seal stored for the webhook id. It also reads the plaintext format.
func (c *AttemptCipher) Open(stored []byte, id ID) (attempts []Attempt, err error) {
	switch {
	case len(stored) == 0:
		return nil, nil
	case IsPlaintextAttempts(stored):
		err = json.Unmarshal(stored, &attempts)
	default:
		attempts, err = c.decrypt(stored, id)
	}
	if err != nil {
		return nil, fmt.Errorf("read the attempts of a delivery of webhook %s: %w", id, err)
	}
	return attempts, nil
}

func (c *AttemptCipher) decrypt(stored []byte, id ID) ([]Attempt, error) {
	if len(stored) < attemptHeaderBytes || stored[0] != attemptFormat {
		return nil, keyring.ErrCorrupt
	}
	compressed, err := c.aead.Open(nil, stored[1:attemptHeaderBytes], stored[attemptHeaderBytes:], binary.BigEndian.AppendUint64(nil, uint64(id)))
	if err != nil {
		return nil, keyring.ErrCorrupt
	}
	encoded, err := snappy.Decode(nil, compressed)
	if err != nil {
		return nil, err
	}
	return decodeAttempts(encoded)
}

// IsPlaintextAttempts reports whether stored is a JSON array, the format of schema version 1.
func IsPlaintextAttempts(stored []byte) bool { return bytes.HasPrefix(stored, []byte("[")) }
