package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestRequestIsSentUnchangedInOneWrite(t *testing.T) {
	t.Parallel()
	body := strings.Repeat("x", 2048)
	url := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		received, _ := io.ReadAll(r.Body)
		var header strings.Builder
		r.Header.Write(&header)
		const expectedHeader = "Accept: */*\r\nContent-Length: 2048\r\nUser-Agent: Hookline/1\r\nWebhook-Id: evt_1\r\n"
		if header.String() != expectedHeader || r.Method != http.MethodPost || r.RequestURI != secretPath || string(received) != body {
			t.Errorf("got %s %s with %d bytes and the header\n%s", r.Method, r.RequestURI, len(received), &header)
		}
		io.WriteString(w, "ok")
	})
	client, spy := newSpyClient(t, Options{Guard: loopbackGuard, UserAgent: "Hookline/1"})
	request := newRequest(t, strings.Replace(url, "://", "://user:***@", 1)+secretPath)
	request.Header, request.Body = http.Header{"Webhook-Id": {"evt_1"}}, []byte(body)
	result, err := client.Post(t.Context(), request)
	if err != nil || result != (Result{Status: 200, Excerpt: "ok"}) {
		t.Fatalf("got %+v, %v", result, err)
	}
	if writeCount := spy.getConn(0).writeCount.Load(); writeCount != 1 {
		t.Errorf("got %d writes, expected 1", writeCount)
	}
}

func TestDefaultHeadersAreSentUnlessOverridden(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, enableHTTP2 bool) {
		server, options := startTLSServer(t, enableHTTP2, func(w http.ResponseWriter, r *http.Request) {
			io.WriteString(w, strings.Join(append(r.Header["Accept"], r.Header["User-Agent"]...), " "))
		})
		client := newTestClient(t, options)
		for expected, header := range map[string]http.Header{
			"*/* Hookline":    nil,
			"text/plain Acme": {"Accept": {"text/plain"}, "User-Agent": {"Acme"}},
		} {
			if result := expectSuccess(t, client, server.URL, func(r *Request) { r.Header = header }); result.Excerpt != expected {
				t.Errorf("the receiver got %q, expected %q", result.Excerpt, expected)
			}
		}
	})
}

func TestStatusDeterminesFailureAndExcerptIsValidText(t *testing.T) {
	repeatX := func(count int) string { return strings.Repeat("x", count) }
	forEachProtocol(t, func(t *testing.T, enableHTTP2 bool) {
		for name, test := range map[string]struct {
			status        int
			body, excerpt string
			failure       Failure
		}{
			"empty 200":              {200, "", "", ""},
			"202":                    {202, "queued", "queued", ""},
			"204":                    {204, "", "", ""},
			"invalid JSON":           {200, `{"a`, `{"a`, ""},
			"binary":                 {200, "\x1f\x8b\x00\xff", "\x1f\uFFFD\uFFFD\uFFFD", ""},
			"emoji across the limit": {200, repeatX(1022) + "😀 more", repeatX(1022), ""},
			"emoji up to the limit":  {200, repeatX(1020) + "😀 more", repeatX(1020) + "😀", ""},
			"only NULs":              {200, strings.Repeat("\x00", 2000), strings.Repeat("\uFFFD", 341), ""},
			"5 MB":                   {500, repeatX(5 << 20), repeatX(1024), HTTPStatus},
			"410":                    {410, "", "", HTTPStatus},
		} {
			t.Run(name, func(t *testing.T) {
				var requestCount atomic.Int32
				server, options := startTLSServer(t, enableHTTP2, func(w http.ResponseWriter, _ *http.Request) {
					requestCount.Add(1)
					w.Header().Set("Content-Encoding", "gzip") // must not be decompressed
					w.WriteHeader(test.status)
					io.WriteString(w, test.body)
				})
				result := expectResult(t, newTestClient(t, options), server.URL, test.failure, "")
				if result.Status != test.status || result.Excerpt != test.excerpt || requestCount.Load() != 1 {
					t.Errorf("got %+v after %d requests", result, requestCount.Load())
				}
			})
		}
	})
}

func TestRetryAfterIsReturnedUnparsed(t *testing.T) {
	t.Parallel()
	url := startServer(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "1.5")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	if result := expectResult(t, newTestClient(t, Options{Guard: loopbackGuard}), url, HTTPStatus, "429"); result.RetryAfter != "1.5" {
		t.Errorf("got RetryAfter %q, expected 1.5", result.RetryAfter)
	}
}

func TestRedirectIsRedactedAndNotFollowed(t *testing.T) {
	t.Parallel()
	for location, expected := range map[string]string{
		"/landing?from=mail":                        "/landing?from=mail",
		"https://example.com/webhooks":              "https://example.com/webhooks",
		"https://u:TOKEN@example.com/hook/TOKEN/":   "https://example.com/***/***/",
		"/login?next=%2Fhook%2FTOKEN%3Fkey%3DTOKEN": "/login?next=%2F***%2F***%3F***%3D***",
	} {
		var requestCount atomic.Int32
		url := startServer(t, func(w http.ResponseWriter, _ *http.Request) {
			requestCount.Add(1)
			w.Header().Set("Location", location)
			w.WriteHeader(http.StatusFound)
		})
		expectResult(t, newTestClient(t, Options{Guard: loopbackGuard}), url+secretPath, Redirect, "Location "+expected+".")
		if requestCount.Load() != 1 {
			t.Errorf("%s: got %d requests, expected 1", location, requestCount.Load())
		}
	}
}

func TestUnboundedResponseBodyIsTruncated(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, enableHTTP2 bool) {
		for name, writeInterval := range map[string]time.Duration{"slow": 20 * time.Millisecond, "fast": 0} {
			server, options := startTLSServer(t, enableHTTP2, func(w http.ResponseWriter, r *http.Request) {
				for io.Copy(io.Discard, r.Body); r.Context().Err() == nil; time.Sleep(writeInterval) {
					io.WriteString(w, "xxxx")
					w.(http.Flusher).Flush()
				}
			})
			if result := expectSuccess(t, newTestClient(t, options), server.URL, withTimeout(time.Hour)); !strings.HasPrefix(result.Excerpt, "xxxx") {
				t.Errorf("%s: got %+v", name, result)
			}
		}
	})
}

func TestInvalidResponses(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		response    string
		failure     Failure
		messagePart string
	}{
		"empty":            {"", Connection, "without a response"},
		"echoed request":   {"POST " + secretPath + " HTTP/1.1\r\n\r\n", Connection, "not valid HTTP"},
		"oversized header": {"HTTP/1.1 200 OK\r\n" + strings.Repeat("A: b\r\n", 20000) + "\r\n", Connection, "not valid HTTP"},
		"too many 1xx":     {strings.Repeat("HTTP/1.1 103 Early Hints\r\n\r\n", 5000) + rawOK, Connection, "not valid HTTP"},
		"protocol upgrade": {"HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: x\r\nContent-Length: 5\r\n\r\n", HTTPStatus, "101"},
	} {
		t.Run(name, func(t *testing.T) {
			url := startRawServer(t, func(conn net.Conn, _ *http.Request) {
				if io.WriteString(conn, test.response); test.response != "" {
					io.Copy(io.Discard, conn)
				}
			})
			expectResult(t, newTestClient(t, Options{Guard: loopbackGuard}), url+secretPath, test.failure, test.messagePart)
		})
	}
}

func TestTimeoutIsAFailureAndCancellationIsAnError(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, enableHTTP2 bool) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		server, options := startTLSServer(t, enableHTTP2, func(_ http.ResponseWriter, r *http.Request) {
			io.Copy(io.Discard, r.Body)
			if r.URL.Path == "/cancel" {
				cancel()
			}
			<-r.Context().Done()
		})
		client := newTestClient(t, options)
		if result := expectResult(t, client, server.URL, Timeout, "200ms", withTimeout(200*time.Millisecond)); result.Status != 0 {
			t.Errorf("got status %d, expected 0", result.Status)
		}
		if result, err := client.Post(ctx, newRequest(t, server.URL+"/cancel")); !errors.Is(err, context.Canceled) {
			t.Errorf("got %+v, %v; expected context.Canceled", result, err)
		}
	})
}

func BenchmarkPost(b *testing.B) {
	request := newRequest(b, startServer(b, respondOK), withBodySize(1024))
	client := newTestClient(b, Options{Guard: loopbackGuard})
	b.ReportAllocs()
	for b.Loop() {
		if result, err := client.Post(b.Context(), request); result.Status != http.StatusOK {
			b.Fatal(result, err)
		}
	}
}
