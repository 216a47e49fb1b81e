package signing

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/apierror"
)

func encodeKeyOfSize(size int) string {
	return base64.StdEncoding.EncodeToString(bytes.Repeat([]byte("k"), size))
}

func TestParseSecret(t *testing.T) {
	t.Parallel()
	for text, size := range map[string]int{
		"whsec_" + encodeKeyOfSize(24):                         24,
		" whsec_" + encodeKeyOfSize(64) + "\r\n":               64,
		"whsec_" + strings.TrimRight(encodeKeyOfSize(32), "="): 32,
		NewSecret(): 32,
	} {
		if secret, err := ParseSecret(text); err != nil || secret.Reveal() != strings.TrimSpace(text) || len(secret.key()) != size {
			t.Errorf("%q: got %q, %v", text, secret.Reveal(), err)
		}
	}
	for text, message := range map[string]string{
		encodeKeyOfSize(32):                                        "must start with whsec_",
		"whsec_" + encodeKeyOfSize(23):                             "holds 23 bytes",
		"whsec_" + encodeKeyOfSize(65):                             "holds 65 bytes",
		"whsec_" + encodeKeyOfSize(30) + "!":                       "base64",
		"whsec_" + encodeKeyOfSize(30) + "\n" + encodeKeyOfSize(3): "base64",
	} {
		_, err := ParseSecret(text)
		got, ok := errors.AsType[*apierror.Error](err)
		if !ok || got.Field != "secret" || !strings.Contains(got.Message, message) || strings.Contains(got.Error(), encodeKeyOfSize(6)) {
			t.Errorf("%q: got %v, expected %q without the secret", text, err, message)
		}
	}
}

func TestSecretIsRedactedInFormattedOutputAndLogs(t *testing.T) {
	t.Parallel()
	secret := newSecret(t)
	var out bytes.Buffer
	for _, value := range []any{secret, &secret, []Secret{secret}, struct{ Shown, hidden Secret }{secret, secret}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d", "%p"} {
			fmt.Fprintf(&out, verb, value)
		}
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "value", value)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "value", value)
	}
	if strings.Contains(out.String(), strings.TrimPrefix(secret.Reveal(), secretPrefix)) {
		t.Errorf("the secret is in %s", &out)
	}
}
