package mail

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/hookline/hookline/internal/mail/mailtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newSender(t *testing.T, url string) *Sender {
	t.Helper()
	sender, err := NewSender(url, "Hookline Alerts <alerts@example.com>")
	if err != nil {
		t.Fatal(err)
	}
	return sender
}

func newAlert(to ...string) Message {
	return Message{ID: "alert-1", To: to, Subject: "Paused", Body: "A webhook was paused.\n"}
}

func TestMessageIsSentAsPlainText(t *testing.T) {
	server := mailtest.Start(t)
	sent := Message{
		ID:      "alert-1",
		To:      []string{" Ana <ana@Example.com> ", `"b c"@example.com`},
		Subject: "Zoë's webhook\r\nBcc: other@example.com",
		Body:    "<b>नमस्ते</b>\n.\n" + strings.Repeat("long ", 400) + "end\n",
	}
	if err := newSender(t, server.URL()).Send(t.Context(), sent); err != nil {
		t.Fatal(err)
	}
	got := server.WaitForMessages(1)[0]
	if got.From != "alerts@example.com" || !slices.Equal(got.To, []string{"ana@example.com", "b c@example.com"}) ||
		got.Subject != "Zoë's webhook Bcc: other@example.com" || got.Header.Get("Bcc") != "" || got.Body != sent.Body ||
		got.Header.Get("Message-ID") != "<alert-1@example.com>" || !strings.HasPrefix(got.Header.Get("Content-Type"), "text/plain") {
		t.Errorf("got %+v", got)
	}
}

func TestRejectedRecipientDoesNotAffectOthers(t *testing.T) {
	const valid, unknown, busy = "valid@example.com", "unknown@example.com", "busy@example.com"
	for name, test := range map[string]struct {
		to, delivered, deferred []string
		permanent               bool
	}{
		"one rejected":          {[]string{unknown, valid}, []string{valid}, nil, true},
		"one malformed":         {[]string{"malformed", valid}, []string{valid}, nil, true},
		"one deferred":          {[]string{valid, busy}, []string{valid}, []string{busy}, true},
		"all rejected":          {[]string{unknown}, nil, nil, true},
		"rejected and deferred": {[]string{unknown, busy}, nil, []string{busy}, false},
		"no recipients":         {nil, nil, nil, true},
	} {
		server := mailtest.Start(t)
		server.RejectRecipient(unknown, "550 5.1.1")
		server.RejectRecipient(busy, "451 4.3.0")
		err := newSender(t, server.URL()).Send(t.Context(), newAlert(test.to...))
		var delivered []string
		for _, m := range server.Messages() {
			delivered = append(delivered, m.To...)
		}
		if err == nil || IsPermanent(err) != test.permanent || !slices.Equal(DeferredRecipients(err), test.deferred) || !slices.Equal(delivered, test.delivered) {
			t.Errorf("%s: delivered %v; %v (permanent: %v, deferred: %v)", name, delivered, err, IsPermanent(err), DeferredRecipients(err))
		}
	}
}

func TestOnlyAnInvalidMailboxIsPermanent(t *testing.T) {
	server := mailtest.Start(t)
	sender := newSender(t, server.URL())
	for codes, expected := range map[string]bool{
		"550 5.1.1": true, "550 5.1.2": true, "501 5.1.3": true, "556 5.1.10": true, "550 5.2.1": true,
		"553 5.7.1": false, "554 5.7.1": false, "550 5.7.27": false, "530 5.7.0": false, // the relay's policy
		"550 5.1.0": false, "553 5.1.8": false, "504 5.5.2": false, // the sender or the EHLO name
		"550": false, "550 5.1.11": false, "552 5.2.2": false, "450 4.1.1": false,
	} {
		server.RejectRecipient("a@example.com", codes)
		if err := sender.Send(t.Context(), newAlert("a@example.com")); err == nil || IsPermanent(err) != expected {
			t.Errorf("%s: got %v, expected IsPermanent to be %v", codes, err, expected)
		}
	}
	server.RejectData("554 5.7.1")
	if err := sender.Send(t.Context(), newAlert("b@example.com")); err == nil || IsPermanent(err) {
		t.Errorf("rejected content: got %v, expected a retryable error", err)
	}
}

func TestEHLONameIsFullyQualified(t *testing.T) {
	for hostname, expected := range map[string]string{
		"mx1.example.org": "mx1.example.org", "3f2a9c1b7d4e": "example.com", "": "example.com",
		"localhost.localdomain": "example.com", "ip-10-0-0-7.ec2.internal": "example.com", "10.0.0.7": "example.com",
	} {
		if got := chooseEHLOName(hostname, "example.com"); got != expected {
			t.Errorf("%q: got %q, expected %q", hostname, got, expected)
		}
	}
	if got := chooseEHLOName("laptop", "localhost"); got != "[127.0.0.1]" {
		t.Errorf("without a qualified name: got %q, expected an address literal", got)
	}
}

func TestUnavailableServerIsRetryable(t *testing.T) {
	server := mailtest.Start(t)
	sender := newSender(t, server.URL())
	server.StartOutage()
	if err := sender.Send(t.Context(), newAlert("a@example.com")); err == nil || IsPermanent(err) {
		t.Errorf("while down: %v", err)
	}
	server.EndOutage()
	if err := sender.Send(t.Context(), newAlert("a@example.com")); err != nil || len(server.Messages()) != 1 {
		t.Errorf("after recovery: %v, with %d messages", err, len(server.Messages()))
	}
}

func TestCancellationInterruptsSendToAnUnresponsiveServer(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		conn, _ := listener.Accept()
		defer conn.Close()
		cancel()
		conn.Read(make([]byte, 1))
	}()
	if err := newSender(t, "smtp://"+listener.Addr().String()).Send(ctx, newAlert("a@example.com")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestTLSAndAuthentication(t *testing.T) {
	certificateSource := httptest.NewTLSServer(nil) // for its certificate
	certificateSource.Close()
	roots := x509.NewCertPool()
	roots.AddCert(certificateSource.Certificate())

	for _, implicit := range []bool{false, true} {
		server := mailtest.StartWith(t, mailtest.Options{
			TLS: &tls.Config{Certificates: certificateSource.TLS.Certificates}, ImplicitTLS: implicit, User: "user", Password: "SECRET@1",
		})
		send := func(credentials string, roots *x509.CertPool) error {
			sender := newSender(t, strings.Replace(server.URL(), "://", "://"+credentials, 1))
			sender.tlsConfig.RootCAs, sender.isLoopback = roots, false
			return sender.Send(t.Context(), newAlert("a@example.com"))
		}
		for name, err := range map[string]error{
			"wrong password":      send("user:SECRET@", roots),
			"no password":         send("", roots),
			"unknown certificate": send("user:SECRET%401@", x509.NewCertPool()),
		} {
			if err == nil || IsPermanent(err) || strings.Contains(err.Error(), "SECRET") {
				t.Errorf("%s, %s: %v", server.URL(), name, err)
			}
		}
		if err := send("user:SECRET%401@", roots); err != nil || !server.WaitForMessages(1)[0].Encrypted {
			t.Errorf("%s: %v, %+v", server.URL(), err, server.Messages())
		}
	}
}

func TestLoopbackServerRequiresNoTrustedCertificate(t *testing.T) {
	certificateSource := httptest.NewTLSServer(nil)
	certificateSource.Close()
	server := mailtest.StartWith(t, mailtest.Options{TLS: &tls.Config{Certificates: certificateSource.TLS.Certificates}})
	if err := newSender(t, server.URL()).Send(t.Context(), newAlert("a@example.com")); err != nil || len(server.Messages()) != 1 {
		t.Errorf("%v, with %d messages", err, len(server.Messages()))
	}
	for host, expected := range map[string]bool{"LocalHost:25": true, "[::1]": true, "localhost.example.com": false, "192.0.2.1": false} {
		if got := newSender(t, "smtp://"+host).isLoopback; got != expected {
			t.Errorf("%s: isLoopback is %v, expected %v", host, got, expected)
		}
	}
}

func TestInvalidSettingsErrorOmitsThePassword(t *testing.T) {
	for url, from := range map[string]string{
		"mail.example.com:587":                  "a@example.com",
		"https://user:SECRET@mail.example.com":  "a@example.com",
		"smtp://user:SECRET%@mail.example.com":  "a@example.com",
		"smtp://user:1/SECRET@mail.example.com": "a@example.com",
		"smtp://user:SECRET@mail.example.com":   "",
	} {
		if _, err := NewSender(url, from); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s from %q: %v", url, from, err)
		}
	}
}

func TestNormalizeAddress(t *testing.T) {
	for text, expected := range map[string]string{
		"\uFEFF Ana+x@Example.COM\r\n":        "Ana+x@example.com",
		"Ana B <ana@example.com>":             "ana@example.com",
		"ana@bücher.example":                  "ana@xn--bcher-kva.example",
		"":                                    "",
		"ana":                                 "",
		"a@example.com, b@example.com":        "",
		"a@example.com\r\nBcc: b@example.com": "",
		strings.Repeat("a", 250) + "@example.com": "",
	} {
		if got, err := NormalizeAddress(text); got != expected || (err != nil) != (expected == "") {
			t.Errorf("%q: got %q, %v; expected %q", text, got, err, expected)
		}
	}
}
