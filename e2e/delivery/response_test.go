package delivery_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

// respondWith returns a handler that writes status, body and an optional header name and value.
func respondWith(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if header != nil {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		io.WriteString(w, body)
	}
}

func TestOnlyStatusCodeDeterminesOutcome(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, slowRetryPolicy)
	streamForever := func(w http.ResponseWriter, r *http.Request) {
		for tick := time.Tick(20 * time.Millisecond); r.Context().Err() == nil; <-tick {
			io.WriteString(w, ".")
			w.(http.Flusher).Flush()
		}
	}
	for name, tc := range map[string]struct {
		handler                 http.HandlerFunc
		error, excerpt, message string
	}{
		"empty 200":       {handler: respondWith(200, "")},
		"202":             {handler: respondWith(202, "queued"), excerpt: "queued"},
		"204":             {handler: respondWith(204, "")},
		"invalid JSON":    {handler: respondWith(200, `{"ok":`, "Content-Type", "application/json"), excerpt: `{"ok":`},
		"invalid gzip":    {handler: respondWith(200, "\x1f\x8b\x00\xff", "Content-Encoding", "gzip"), excerpt: "\x1f\uFFFD\uFFFD\uFFFD"},
		"truncated emoji": {handler: respondWith(200, strings.Repeat("a", 1022)+"😀"), excerpt: strings.Repeat("a", 1022)},
		"unbounded 200":   {handler: streamForever, excerpt: "."},
		"5 MiB 500":       {respondWith(500, strings.Repeat("e", 5<<20)), "HTTP_STATUS", strings.Repeat("e", 1024), "500"},
		"redirect":        {respondWith(302, "", "Location", "/elsewhere"), "REDIRECT", "", "/elsewhere"},
	} {
		runParallel(t, name, func(t *testing.T) {
			hook := newWebhook(t, s)
			hook.SetHandler(tc.handler)
			ids, expected := hook.publish(1), "SUCCEEDED:1"
			if tc.error != "" {
				expected = "RETRYING:1"
			}
			got := hook.waitForDeliveries(expected)[0].Attempts[0]
			if name == "unbounded 200" {
				got.ResponseExcerpt = got.ResponseExcerpt[:1]
			}
			assertEqual(t, "error and response excerpt", []string{got.Error, got.ResponseExcerpt}, []string{tc.error, tc.excerpt})
			assertContains(t, "error message", got.ErrorMessage, tc.message)
			assertEqual(t, "request path", hook.expectEvents(0, ids...)[0].Path, "/")
		})
	}
}

// reserveClosedPort returns a loopback URL that refuses connections. A connected
// socket stays bound to the port, so no listener can bind it.
func reserveClosedPort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	requireNoError(t, err)
	t.Cleanup(func() { listener.Close() })
	conn, err := net.DialTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, listener.Addr().(*net.TCPAddr))
	requireNoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return "http://" + conn.LocalAddr().String()
}

// serveTLS serves handler on loopback with a new self-signed certificate for hosts,
// which it adds to roots. It returns the port with a leading colon.
func serveTLS(t testing.TB, handler http.Handler, roots *x509.CertPool, notAfter time.Time, hosts ...string) (port string) {
	publicKey, privateKey, err := ed25519.GenerateKey(rand.Reader)
	requireNoError(t, err)
	template := &x509.Certificate{DNSNames: hosts, NotBefore: notAfter.AddDate(-1, 0, 0), NotAfter: notAfter}
	der, err := x509.CreateCertificate(rand.Reader, template, template, publicKey, privateKey)
	requireNoError(t, err)
	certificate, err := x509.ParseCertificate(der)
	requireNoError(t, err)
	roots.AddCert(certificate)

	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: privateKey}}}
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	_, portNumber, _ := strings.CutLast(server.URL, ":")
	return ":" + portNumber
}

// newStubResolver returns a resolver that resolves only the host names in addresses.
func newStubResolver(addresses map[string]string) func(context.Context, string) ([]netip.Addr, error) {
	return func(_ context.Context, host string) ([]netip.Addr, error) {
		if address, ok := addresses[strings.TrimSuffix(host, ".")]; ok {
			return []netip.Addr{netip.MustParseAddr(address)}, nil
		}
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
}

func TestTransportErrorIsClassifiedAndRetried(t *testing.T) {
	t.Parallel()
	config := harness.NewConfig(t, `delivery: {retry_schedule: [20ms, 1h], timeout: 2s}`)
	config.AllowedNetworks = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	config.Egress.RootCAs = x509.NewCertPool()
	config.Egress.Resolve = newStubResolver(map[string]string{"expired.test": "127.0.0.1", "inner.test": "127.0.0.2"})
	expiredPort := serveTLS(t, http.NotFoundHandler(), config.Egress.RootCAs, time.Now().Add(-time.Hour), "expired.test")
	s := harness.Start(t, config)

	for cause, tc := range map[string]struct{ url, message string }{
		"DNS":             {"https://unknown.test/", "unknown.test"},
		"CONNECTION":      {reserveClosedPort(t), "refused"},
		"TLS":             {"https://expired.test" + expiredPort, "expired"},
		"BLOCKED_ADDRESS": {"https://inner.test" + expiredPort, "loopback"},
		"TIMEOUT":         {"", "2s"},
	} {
		runParallel(t, cause, func(t *testing.T) {
			hook := newWebhook(t, s)
			hook.SetHandler(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
			if tc.url != "" {
				hook.update(vars{"url": tc.url})
			}
			hook.publish(1)
			for i, got := range hook.waitForDeliveries("RETRYING:2")[0].Attempts {
				assertEqual(t, "attempt number, error and status", []any{got.Number, got.Error, got.ResponseStatus}, []any{i + 1, cause, 0})
				assertContains(t, "error message", got.ErrorMessage, tc.message)
			}
		})
	}
}

func TestRequestOnClosedReusedConnectionIsResentWithoutCountingFailure(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t, harness.Serve(t, slowRetryPolicy)) // A scheduled retry would take an hour.
	hook.SetHandler(func(http.ResponseWriter, *http.Request) {
		if len(hook.Requests()) == 2 {
			panic(http.ErrAbortHandler) // Closes the connection without a response.
		}
	})
	ids := hook.publish(2)

	requests := hook.expectEvents(0, ids[0], ids[1], ids[1])
	assertEqual(t, "delivery ID and body of the resent request",
		getDeliveryID(requests[2])+string(requests[2].Body), getDeliveryID(requests[1])+string(requests[1].Body))
	attempts := hook.waitForDeliveries("SUCCEEDED:1 SUCCEEDED:2")[1].Attempts
	assertEqual(t, "first attempt", []any{attempts[0].Error, attempts[0].ResponseStatus}, []any{"CONNECTION", 0})
	assertEqual(t, "second attempt", []any{attempts[1].Error, attempts[1].ResponseStatus}, []any{"", http.StatusOK})
	assertEqual(t, "consecutive failures", hook.getState().ConsecutiveFailures, 0)
	var succeeded, failed int
	for _, bucket := range hook.listStats(time.Hour) {
		succeeded, failed = succeeded+bucket.Succeeded, failed+bucket.Failed
	}
	assertEqual(t, "success and failure counts", []int{succeeded, failed}, []int{2, 0})
}
