package delivery_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/hookline/hookline/cmd/hookline/server"
	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/mail/mailtest"
)

func TestRotationSignsWithBothSecretsUntilTheOverlapEnds(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t, harness.Serve(t, ""))
	deliverEvent := func() harness.Request {
		requests := hook.waitForEvent(hook.publish(1)[0])
		return requests[len(requests)-1]
	}

	first, second := hook.secret, hook.rotateSecret(3600)
	r := deliverEvent()
	assertSignedBy(t, r, first)
	assertSignedBy(t, r, second)
	assertEqual(t, "signature order (old, new)", strings.Split(r.Header.Get("X-Hookline-Signature"), ",")[1:],
		[]string{computeHexSignature(r, first), computeHexSignature(r, second)})

	third := hook.rotateSecret(0)
	r = deliverEvent()
	assertSignedBy(t, r, third)
	assertEqual(t, "signatures without an overlap", len(strings.Fields(r.Header.Get("webhook-signature"))), 1)

	fourth := hook.rotateSecret(1)
	hook.waitForState("the overlap ends", func(s webhookState) bool { return s.PreviousSecretExpiresAt == nil })
	r = deliverEvent()
	assertSignedBy(t, r, fourth)
	assertEqual(t, "the old secret still signs", isSignedBy(t, r, "X-Hookline", third), false)
}

func TestImportedSecretSigns(t *testing.T) {
	t.Parallel()
	secret := "whsec_" + base64.StdEncoding.EncodeToString([]byte("a key of another sender."))
	hook := newWebhook(t, harness.Serve(t, ""), vars{"secret": secret})
	assertEqual(t, "returned secret", hook.secret, secret)
	assertSignedBy(t, hook.expectEvents(0, hook.publish(1)...)[0], secret)
}

func TestEncryptionKeyRotatesAndWrongKeyFailsStartup(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, "")
	hook := newWebhook(t, s, vars{"headers": []vars{{"name": "X-Token", "value": "kept"}}})
	requireNoError(t, s.Stop())

	config, newKey := s.Config, keyring.GenerateKey()
	expectStartError := func(key string) {
		config.EncryptionKey, config.Log = key, slog.New(slog.DiscardHandler)
		_, err := server.Start(t.Context(), config)
		assertContains(t, "startup error", fmt.Sprint(err), "the encryption key cannot read the stored secrets")
		assertNotContains(t, "startup error", err.Error(), key)
	}
	expectStartError(newKey)
	for i, keys := range []string{newKey + "," + harness.EncryptionKey, newKey} {
		config.EncryptionKey = keys
		s = harness.Start(t, config)
		hook.api = s.Operator
		r := hook.expectEvents(i, hook.publish(1)...)[0]
		assertSignedBy(t, r, hook.secret)
		assertEqual(t, "the custom header", r.Header.Get("X-Token"), "kept")
		requireNoError(t, s.Stop())
	}
	expectStartError(harness.EncryptionKey)
}

func TestNoSecretReachesTheDatabaseLogMetricsOrEmail(t *testing.T) {
	t.Parallel()
	const password, headerValue, urlToken = "url-password-7f3a", "header-value-91bc", "path-token-55de"
	smtp := mailtest.Start(t)
	config := harness.NewConfig(t, fastRetryPolicy)
	config.Mail, config.MetricsListen = newMailSender(t, smtp), "127.0.0.1:0"
	s := harness.Start(t, config)
	org := s.Operator.CreateOrganization(vars{"adminEmails": []string{"admin@example.com"}})
	key, _ := s.Operator.CreateKey(org, []string{"WEBHOOKS_MANAGE", "EVENTS_PUBLISH"})
	session := s.Operator.CreateSession(org)
	addURLSecrets := func(url string) string {
		return strings.Replace(url, "//", "//user:"+password+"@", 1) + "/hook/" + urlToken + "?key=" + urlToken
	}

	headers := vars{"headers": []vars{{"name": "X-Api-Key", "value": headerValue}}}
	echo, unreachable := addWebhook(t, key, org, headers), addWebhook(t, session, org, headers)
	echo.update(vars{"url": addURLSecrets(echo.URL)})
	unreachable.update(vars{"url": addURLSecrets(reserveClosedPort(t)), "headers": headers["headers"]})
	echo.SetHandler(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		fmt.Fprintln(w, "you sent", r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"), password)
	})
	rotated := echo.rotateSecret(60)
	echo.publish(1)
	unreachable.waitUntilStopped("PAUSED", "CONSECUTIVE_FAILURES")
	email := smtp.WaitForMessages(1)[0]
	echo.mutateDelivery(testWebhookMutation, echo.id)
	assertEqual(t, "redacted response excerpt", echo.listDeliveries()[0].Attempts[0].ResponseExcerpt, "you sent *** *** ***\n")

	secrets := []string{
		password, headerValue, base64.StdEncoding.EncodeToString([]byte("user:" + password)),
		key.Token, session.Cookie.Value, harness.OperatorKey, harness.EncryptionKey,
	}
	for _, secret := range []string{echo.secret, unreachable.secret, rotated} {
		text := strings.TrimPrefix(secret, "whsec_")
		raw, err := base64.StdEncoding.DecodeString(text)
		requireNoError(t, err)
		secrets = append(secrets, text, string(raw))
	}
	assertNotContains(t, "the API's results",
		fmt.Sprint(echo.getState(), echo.listDeliveries(), unreachable.getState(), unreachable.listDeliveries()), secrets...)
	assertNotContains(t, "the metrics", scrapeMetrics(t, s), append(secrets, urlToken)...)
	assertNotContains(t, "the email", fmt.Sprint(email), append(secrets, urlToken)...)
	requireNoError(t, s.Stop())
	assertContains(t, "the server's log", s.Log.String(), "an attempt failed")
	assertNotContains(t, "the server's log", s.Log.String(), append(secrets, urlToken)...)

	var dump string
	requireNoError(t, openDatabase(t, s).QueryRowContext(t.Context(), `
		SELECT string_agg(query_to_xml(format('SELECT t::text FROM %I t', tablename), false, false, '')::text, '')
		FROM pg_tables WHERE schemaname = 'public'`).Scan(&dump))
	assertContains(t, "database dump", dump, hex.EncodeToString([]byte(`{"n":`))) // the event's data
	for _, secret := range append(secrets, urlToken) {
		assertNotContains(t, "database dump", dump, secret, hex.EncodeToString([]byte(secret)))
	}
}
