package delivery_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/keyring"
)

func TestURLTokensAreEncryptedAtRestAndSurviveKeyRotation(t *testing.T) {
	t.Parallel()
	const oldPath, newPath = "/in/path-marker-1?key=query-marker-1", "/in/path-marker-2?key=query-marker-2"
	s, smtp := serveWithMail(t, slowRetryPolicy)
	smtp.StartOutage() // The alert's row remains.
	hook := addWebhook(t, s.Operator, s.Operator.CreateOrganization(withAdminEmails), vars{"name": "unencrypted name"})
	hook.SetHandler(func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI == oldPath {
			w.Header().Set("Location", newPath)
			w.WriteHeader(http.StatusMovedPermanently)
		} else {
			w.WriteHeader(http.StatusGone)
		}
		fmt.Fprint(w, "Cannot POST ", r.RequestURI)
	})
	hook.update(vars{"url": hook.URL + oldPath})
	hook.publish(1)
	hook.waitForDeliveries("RETRYING:1")
	hook.update(vars{"url": hook.URL + newPath})
	hook.waitUntilStopped("DISABLED", "GONE")

	attempts := hook.waitForDeliveries("RETRYING:2")[0].Attempts
	for i, path := range []string{oldPath, newPath} {
		assertEqual(t, "URL and excerpt", []string{attempts[i].URL, attempts[i].ResponseExcerpt}, []string{hook.URL + path, "Cannot POST " + path})
	}
	assertContains(t, "error message", attempts[0].ErrorMessage, "path-marker-2")
	dump := harness.DumpDatabase(t, s.Config.DatabaseURL)
	assertEqual(t, "the dump contains the name", dump.Contains("unencrypted name"), true)
	assertEqual(t, "the dump contains a token", dump.Contains("-marker-"), false)

	config, newKey := s.Config, keyring.GenerateKey()
	for _, config.EncryptionKey = range []string{newKey + "," + harness.EncryptionKey, newKey} {
		requireNoError(t, s.Stop())
		s = harness.Start(t, config)
		hook.api = s.Operator
		assertEqual(t, "URL after a key rotation", hook.getState().URL, hook.URL+newPath)
		assertEqual(t, "attempts after a key rotation", hook.listDeliveries()[0].Attempts, attempts)
	}
}
