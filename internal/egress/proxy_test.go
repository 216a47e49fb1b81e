package egress

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"
)

// newProxyHandler returns a CONNECT proxy that accepts the credentials user:p@ss, and sends each target address to targets.
func newProxyHandler(targets chan<- string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Header.Get("Proxy-Authorization") != "Basic dXNlcjpwQHNz" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		targets <- r.RequestURI
		upstream, err := net.Dial("tcp", r.RequestURI)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		conn, _, _ := w.(http.Hijacker).Hijack()
		defer conn.Close()
		io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
		go func() {
			io.Copy(upstream, conn)
			upstream.Close()
		}()
		io.Copy(conn, upstream)
	}
}

func newProxyOptions(t *testing.T, proxyURL, credentials string) Options {
	proxy, err := ParseProxy(strings.Replace(proxyURL, "://", "://"+credentials+"@", 1))
	if err != nil {
		t.Fatal(err)
	}
	return Options{Guard: loopbackGuard, Proxy: proxy, Resolve: newStubResolver("127.0.0.1")}
}

func TestProxyReceivesTheCheckedAddress(t *testing.T) {
	t.Parallel()
	tlsServer, tlsOptions := startTLSServer(t, true, respondOK)
	plaintextURL := startServer(t, func(_ http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.Host, "example.com:") || r.Header.Get("Proxy-Authorization") != "" {
			t.Errorf("the receiver got %s, %v", r.Host, r.Header)
		}
	})
	for _, newServer := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		targets := make(chan string, 1)
		proxy := newServer(newProxyHandler(targets))
		t.Cleanup(proxy.Close)
		options := newProxyOptions(t, proxy.URL, "user:p%40ss")
		options.RootCAs = tlsOptions.RootCAs
		for _, url := range []string{tlsServer.URL, plaintextURL} {
			expectSuccess(t, newTestClient(t, options), replaceHost(url, "example.com"))
			if len(targets) != 1 || !strings.HasSuffix(url, "//"+<-targets) {
				t.Errorf("the proxy received no CONNECT with the IP address of %s", url)
			}
		}

		options.Guard = Guard{}
		expectResult(t, newTestClient(t, options), replaceHost(tlsServer.URL, "example.com"), BlockedAddress, "loopback")
		if len(targets) != 0 {
			t.Error("the proxy received a CONNECT for a blocked address")
		}
	}
}

func TestReceiverUnreachableFromTheProxyIsAConnectionFailure(t *testing.T) {
	t.Parallel()
	proxy := startServer(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	expectResult(t, newTestClient(t, newProxyOptions(t, proxy, "user")), "https://hook.test"+secretPath, Connection, "502")
}

func TestProxyFailureIsALocalError(t *testing.T) {
	t.Parallel()
	proxy := startServer(t, newProxyHandler(nil))
	wrongPassword := newProxyOptions(t, proxy, "user:SECRET")
	unreachable, unresponsive := wrongPassword, wrongPassword
	unreachable.Dial = newFailingDialer(syscall.ECONNREFUSED)
	unresponsive.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	for name, options := range map[string]Options{"wrong password": wrongPassword, "unreachable": unreachable, "unresponsive": unresponsive} {
		result, err := newTestClient(t, options).Post(t.Context(), newRequest(t, "https://hook.test", withTimeout(3*time.Second)))
		if err == nil || !strings.Contains(err.Error(), "egress proxy") || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %+v, %v", name, result, err)
		}
	}
}

func TestEnvironmentProxyIsIgnored(t *testing.T) {
	t.Setenv("HTTP_PROXY", startServer(t, newProxyHandler(nil)))
	url := startServer(t, func(http.ResponseWriter, *http.Request) {})
	expectSuccess(t, newTestClient(t, Options{Guard: loopbackGuard, Resolve: newStubResolver("127.0.0.1")}), replaceHost(url, "hook.test"))
}

func TestParseProxyRejectsOtherProtocols(t *testing.T) {
	for _, text := range []string{"socks5://user:SECRET@proxy:1080", "proxy:3128", "http://user:SECRET%@proxy"} {
		if _, err := ParseProxy(text); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
