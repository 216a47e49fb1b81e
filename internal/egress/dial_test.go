package egress

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func newStubResolver(addresses ...string) func(context.Context, string) ([]netip.Addr, error) {
	return func(context.Context, string) (addrs []netip.Addr, _ error) {
		for _, address := range addresses {
			addrs = append(addrs, netip.MustParseAddr(address))
		}
		return addrs, nil
	}
}

// newFailingDialer returns a dialer that opens no socket.
func newFailingDialer(errno syscall.Errno) func(context.Context, string, string) (net.Conn, error) {
	return func(context.Context, string, string) (net.Conn, error) {
		return nil, &net.OpError{Op: "dial", Err: os.NewSyscallError("connect", errno)}
	}
}

func replaceHost(url, host string) string { return strings.Replace(url, "127.0.0.1", host, 1) }

func TestOnlyCheckedAddressesAreDialed(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		url, allowed, resolved, dialed, messagePart string
	}{
		{"https://hook.test", "", "127.0.0.1", "", "loopback"},
		{"https://hook.test", "", "::ffff:10.0.0.1 fd00::1", "", "private"},
		{"https://10.0.0.1", "", "", "", "private"},
		{"https://hook.test", "10.1.0.0/16", "10.2.0.1", "", "private"},
		{"http://hook.test", "10.1.0.0/16", "1.1.1.1", "", "requires https://"},
		{"https://hook.test", "", "10.0.0.1 ::ffff:1.1.1.1 ::1", "1.1.1.1:443", "refused"},
		{"http://hook.test", "10.1.0.0/16", "1.1.1.1 10.1.0.1 10.1.0.2", "10.1.0.1:80 10.1.0.2:80", "refused"},
	} {
		var mu sync.Mutex
		var dialed []string
		client := newTestClient(t, Options{
			Guard:   newGuard(strings.Fields(test.allowed)...),
			Resolve: newStubResolver(strings.Fields(test.resolved)...),
			Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
				mu.Lock()
				defer mu.Unlock()
				dialed = append(dialed, address)
				return newFailingDialer(syscall.ECONNREFUSED)(ctx, network, address)
			},
		})
		failure := Connection
		if test.dialed == "" {
			failure = BlockedAddress
		}
		expectResult(t, client, test.url+secretPath, failure, test.messagePart)
		if slices.Sort(dialed); strings.Join(dialed, " ") != test.dialed {
			t.Errorf("%+v: dialed %v", test, dialed)
		}
	}
}

func TestUnreachableIPv6FallsBackToIPv4(t *testing.T) {
	t.Parallel()
	url := startServer(t, func(http.ResponseWriter, *http.Request) {})
	expectSuccess(t, newTestClient(t, Options{
		Guard:   loopbackGuard,
		Resolve: newStubResolver("::1", "127.0.0.1"),
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			if strings.HasPrefix(address, "[") {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}), replaceHost(url, "hook.test"))
}

func TestTimeoutCancelsAHangingDial(t *testing.T) {
	t.Parallel()
	canceled := make(chan struct{})
	client := newTestClient(t, Options{Guard: loopbackGuard, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		defer close(canceled)
		<-ctx.Done()
		return nil, ctx.Err()
	}})
	if result, err := client.Post(t.Context(), newRequest(t, "http://127.0.0.1", withTimeout(300*time.Millisecond))); err != nil || result.Failure != Timeout {
		t.Errorf("got %+v, %v", result, err)
	}
	<-canceled
}

func TestDialErrorClassification(t *testing.T) {
	t.Parallel()
	withLookupError := func(err *net.DNSError) Options {
		return Options{Resolve: func(context.Context, string) ([]netip.Addr, error) { return nil, err }}
	}
	withDialError := func(address string, errno syscall.Errno) Options {
		return Options{Guard: loopbackGuard, Resolve: newStubResolver(address), Dial: newFailingDialer(errno)}
	}
	const noFailure = "" // Post returns an error instead
	for name, test := range map[string]struct {
		options Options
		failure Failure
	}{
		"unknown host":          {withLookupError(&net.DNSError{IsNotFound: true}), DNS},
		"DNS timeout":           {withLookupError(&net.DNSError{IsTimeout: true}), DNS},
		"no descriptor for DNS": {withLookupError(&net.DNSError{Err: "socket: " + syscall.EMFILE.Error()}), noFailure},
		"no descriptor":         {withDialError("127.0.0.1", syscall.EMFILE), noFailure},
		"no local port":         {withDialError("127.0.0.1", syscall.EADDRNOTAVAIL), noFailure},
		"IPv6 unavailable":      {withDialError("::1", syscall.EADDRNOTAVAIL), Connection},
	} {
		result, err := newTestClient(t, test.options).Post(t.Context(), newRequest(t, "https://hook.test"))
		if result.Failure != test.failure || (err != nil) != (test.failure == noFailure) {
			t.Errorf("%s: got %+v, %v", name, result, err)
		}
	}
}

func TestClosedPort(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	expectResult(t, newTestClient(t, Options{Guard: loopbackGuard}), server.URL+secretPath, Connection, "connection refused")
}
