package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// timestampTolerance bounds how long a captured request can be replayed.
const timestampTolerance = 5 * time.Minute

type verifier struct {
	secret         string
	key            []byte
	prefixedHeader string
}

func newVerifier(secret, headerPrefix string) (verifier, error) {
	secret = strings.TrimSpace(secret)
	encoded, ok := strings.CutPrefix(secret, "whsec_")
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if !ok || err != nil || len(key) == 0 {
		return verifier{}, errors.New("set WEBHOOK_SECRET to the webhook's secret, which starts with whsec_")
	}
	return verifier{secret: secret, key: key, prefixedHeader: headerPrefix + "-Signature"}, nil
}

// verify checks both signatures, to show both. Either one is enough.
func (v verifier) verify(header http.Header, body []byte) error {
	if !v.verifyStandardSignature(header, body) {
		return errors.New("webhook-signature is invalid, missing or expired")
	}
	if !v.verifyPrefixedSignature(header, body) {
		return fmt.Errorf("%s is invalid, missing or expired", v.prefixedHeader)
	}
	return nil
}

// verifyStandardSignature checks Standard Webhooks: "v1,<base64> v1,<base64>".
func (v verifier) verifyStandardSignature(header http.Header, body []byte) bool {
	timestamp := header.Get("Webhook-Timestamp")
	expected := "v1," + base64.StdEncoding.EncodeToString(computeHMAC(v.key, header.Get("Webhook-Id")+"."+timestamp+".", body))
	return isRecent(timestamp) && containsSignature(strings.Fields(header.Get("Webhook-Signature")), expected)
}

// verifyPrefixedSignature checks "t=<seconds>,v1=<hex>,v1=<hex>".
func (v verifier) verifyPrefixedSignature(header http.Header, body []byte) bool {
	parts := strings.Split(header.Get(v.prefixedHeader), ",")
	timestamp := strings.TrimPrefix(parts[0], "t=")
	expected := "v1=" + hex.EncodeToString(computeHMAC([]byte(v.secret), timestamp+".", body))
	return isRecent(timestamp) && containsSignature(parts[1:], expected)
}

func computeHMAC(key []byte, prefix string, body []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(prefix))
	mac.Write(body)
	return mac.Sum(nil)
}

func isRecent(timestamp string) bool {
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	return err == nil && time.Since(time.Unix(seconds, 0)).Abs() <= timestampTolerance
}

// containsSignature compares in constant time. While a secret is being rotated there are two signatures.
func containsSignature(signatures []string, expected string) bool {
	return slices.ContainsFunc(signatures, func(s string) bool { return hmac.Equal([]byte(s), []byte(expected)) })
}
