package keyring

import (
	"bytes"
	"encoding/base64"
	"errors"
	"strings"
	"testing"
)

func mustParse(t testing.TB, keyList string) *Keyring {
	t.Helper()
	ring, err := Parse(keyList)
	if err != nil {
		t.Fatal(err)
	}
	return ring
}

func TestKeyRotation(t *testing.T) {
	t.Parallel()
	oldKey, newKey := GenerateKey(), GenerateKey()
	before, during, after := mustParse(t, oldKey), mustParse(t, newKey+" , "+oldKey+",\r\n"), mustParse(t, newKey)
	plaintext, row := []byte("a plaintext secret"), []byte("row 1")

	oldCiphertext := before.Seal(plaintext, row)
	if got, err := during.Open(oldCiphertext, row); err != nil || !bytes.Equal(got, plaintext) {
		t.Errorf("Open with the second key returned %q, %v", got, err)
	}
	if _, err := after.Open(oldCiphertext, row); !errors.Is(err, ErrUnknownKey) {
		t.Errorf("without the old key: %v", err)
	}
	reencrypted := during.Seal(plaintext, row)
	if got, err := after.Open(reencrypted, row); err != nil || !bytes.Equal(got, plaintext) {
		t.Errorf("Open with the first key returned %q, %v", got, err)
	}
	if id := during.CurrentID(); len(id) != 4 || !bytes.HasPrefix(reencrypted, id) || bytes.HasPrefix(oldCiphertext, id) {
		t.Errorf("the ID %x does not distinguish %x from %x", id, reencrypted, oldCiphertext)
	}
	if bytes.Contains(reencrypted, plaintext) || bytes.Equal(reencrypted, during.Seal(plaintext, row)) {
		t.Error("the sealed value reveals its plaintext")
	}
	if _, err := during.Open(reencrypted, []byte("row 2")); !errors.Is(err, ErrCorrupt) {
		t.Errorf("in another row: %v", err)
	}
}

func TestParseErrorHasTheKeyNumberButNotTheKey(t *testing.T) {
	t.Parallel()
	for keyList, message := range map[string]string{
		",":                            "no encryption key",
		encodeKeyOfSize(16):            "key 1: it is not 32 bytes",
		"\uFEFF" + encodeKeyOfSize(32): "key 1: it is not 32 bytes",
		encodeKeyOfSize(32) + "," + encodeKeyOfSize(30) + "!": "key 2: it is not 32 bytes",
	} {
		if _, err := Parse(keyList); err == nil || !strings.Contains(err.Error(), message) || strings.Contains(err.Error(), encodeKeyOfSize(6)) {
			t.Errorf("%q: got %v, expected %q without the key", keyList, err, message)
		}
	}
}

func FuzzOpenRejectsModifiedCiphertext(f *testing.F) {
	ring := mustParse(f, encodeKeyOfSize(32))
	f.Add([]byte("secret"), uint(20))
	f.Add([]byte{}, uint(2))
	f.Fuzz(func(t *testing.T, plaintext []byte, index uint) {
		sealed := ring.Seal(plaintext, nil)
		if got, err := ring.Open(sealed, nil); err != nil || !bytes.Equal(got, plaintext) {
			t.Fatalf("got %q, %v", got, err)
		}
		index %= uint(len(sealed))
		sealed[index] ^= 1
		for _, corrupt := range [][]byte{sealed, sealed[:index]} {
			if _, err := ring.Open(corrupt, nil); err == nil {
				t.Errorf("Open accepted the modified ciphertext %x", corrupt)
			}
		}
	})
}

func encodeKeyOfSize(size int) string {
	return base64.StdEncoding.EncodeToString(bytes.Repeat([]byte("k"), size))
}
