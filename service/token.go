package service

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"strings"
)

// Token prefixes let secret scanners recognize a leaked token.
const (
	apiKeyPrefix  = "hlk_"
	linkPrefix    = "hll_"
	sessionPrefix = "hls_"
)

// A tokenHash is the stored form of a token. Tokens have 256 random bits, so it needs no salt or key stretching.
type tokenHash [sha256.Size]byte

func generateToken(prefix string) string { return prefix + strings.ToLower(rand.Text()+rand.Text()) }

func hashAPIKey(token string) tokenHash { return sha256.Sum256([]byte(strings.TrimSpace(token))) }

// hashConsoleToken hashes the token of a link or a session. The hash is keyed
// with the operator key, so that replacing that key invalidates them all: an
// operator's session could otherwise keep creating links.
func (a *Authenticator) hashConsoleToken(token string) tokenHash {
	mac := hmac.New(sha256.New, a.operatorKeyHash[:])
	mac.Write([]byte(strings.TrimSpace(token)))
	return tokenHash(mac.Sum(nil))
}
