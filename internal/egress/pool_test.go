package egress

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// countIdle returns the numbers of idle connections and of keys in client's pool.
func countIdle(client *Client) (connectionCount, keyCount int) {
	client.pool.mu.Lock()
	defer client.pool.mu.Unlock()
	return client.pool.idleOrder.Len(), len(client.pool.idleByKey)
}

func TestConnectionIsReusedOnlyWithinAnOrganization(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, enableHTTP2 bool) {
		server, options := startTLSServer(t, enableHTTP2, func(w http.ResponseWriter, r *http.Request) {
			if io.Copy(io.Discard, r.Body); r.URL.Path == "/body" {
				io.WriteString(w, strings.Repeat("x", 5000))
			}
		})
		client, spy := newSpyClient(t, options)
		for range 50 {
			expectSuccess(t, client, server.URL)
			expectSuccess(t, client, server.URL+"/body")
		}
		spy.expectDialCount(t, 1)
		expectSuccess(t, client, server.URL, withOrganization(2))
		spy.expectDialCount(t, 2)
		expectSuccess(t, client, server.URL, withNewConnection)
		spy.expectDialCount(t, 3)
	})
}

func TestHangingRequestsDoNotBlockOthers(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, enableHTTP2 bool) {
		// These exceed the server's stream limit and its flow-control window.
		const hangingCount, bodySize = 10, 1 << 20
		var receivedCount atomic.Int32
		release := make(chan struct{})
		server, options := startTLSServer(t, enableHTTP2, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/hang" {
				receivedCount.Add(1)
				<-release
			}
			respondOK(w, r)
		})
		client := newTestClient(t, options)
		expectSuccess(t, client, server.URL, withOrganization(1))

		var hanging sync.WaitGroup
		defer hanging.Wait()
		defer close(release)
		for range hangingCount {
			hanging.Go(func() {
				expectSuccess(t, client, server.URL+"/hang", withOrganization(1), withBodySize(bodySize), withTimeout(time.Hour))
			})
		}
		waitUntil(t, "all hanging requests are received", func() bool { return receivedCount.Load() == hangingCount })
		expectSuccess(t, client, server.URL, withOrganization(2), withBodySize(bodySize))
		expectSuccess(t, client, server.URL, withOrganization(1), withBodySize(bodySize))
	})
}

func TestHangingDialDoesNotBlockOthers(t *testing.T) {
	t.Parallel()
	server, options := startTLSServer(t, true, respondOK)
	var dialCount atomic.Int32
	options.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if dialCount.Add(1) == 1 {
			<-ctx.Done()
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	client := newTestClient(t, options)
	go client.Post(t.Context(), newRequest(t, server.URL, withTimeout(time.Hour)))
	waitUntil(t, "the first dial starts", func() bool { return dialCount.Load() == 1 })
	expectSuccess(t, client, server.URL)
}

func TestBusyConnectionExpiresAndTheHostIsResolvedAgain(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, enableHTTP2 bool) {
		oldServer, options := startTLSServer(t, enableHTTP2, respondOK)
		newServer, _ := startTLSServer(t, enableHTTP2, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) })
		listeners := map[string]net.Listener{"127.0.0.1:443": oldServer.Listener, "127.0.0.2:443": newServer.Listener}
		address := "127.0.0.1"
		options.MaxConnectionAge = 200 * time.Millisecond
		options.Resolve = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return newStubResolver(address)(ctx, host)
		}
		options.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, listeners[address].Addr().String())
		}
		client := newTestClient(t, options)
		expectSuccess(t, client, "https://example.com")
		address = "127.0.0.2"
		waitUntil(t, "the new address receives a request", func() bool {
			return expectSuccess(t, client, "https://example.com").Status == http.StatusAccepted
		})
	})
}

func TestExpiryDoesNotInterruptARequest(t *testing.T) {
	t.Parallel()
	const maxAge = 10 * time.Millisecond
	url := startServer(t, func(http.ResponseWriter, *http.Request) { time.Sleep(5 * maxAge) })
	client, spy := newSpyClient(t, Options{Guard: loopbackGuard, MaxConnectionAge: maxAge})
	expectSuccess(t, client, url)
	if !spy.getConn(0).closed.Load() {
		t.Error("the expired connection is still open")
	}
}

func TestFullPoolEvictsTheLeastRecentlyUsedConnection(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, enableHTTP2 bool) {
		server, options := startTLSServer(t, enableHTTP2, respondOK)
		options.MaxIdleConns = 2
		client, spy := newSpyClient(t, options)
		for _, organizationKey := range []int64{0, 1, 0, 2, 0, 3} {
			expectSuccess(t, client, server.URL, withOrganization(organizationKey))
		}
		spy.expectDialCount(t, 4)
		for index, expected := range []bool{false, true, true, false} {
			if closed := spy.getConn(index).closed.Load(); closed != expected {
				t.Errorf("connection %d: closed is %v, expected %v", index, closed, expected)
			}
		}
		client.Close()
		if !spy.getConn(0).closed.Load() || !spy.getConn(3).closed.Load() {
			t.Error("Close left an idle connection open")
		}
	})
}

func TestIdleTimeoutReleasesEveryOrganization(t *testing.T) {
	t.Parallel()
	const organizationCount = 200
	url := startServer(t, respondOK)
	client, spy := newSpyClient(t, Options{Guard: loopbackGuard, IdleTimeout: 20 * time.Millisecond})
	for key := range int64(organizationCount) {
		expectSuccess(t, client, url, withOrganization(key))
	}
	for index := range organizationCount {
		waitUntil(t, "the connection is closed", spy.getConn(index).closed.Load)
	}
	if connectionCount, keyCount := countIdle(client); connectionCount != 0 || keyCount != 0 {
		t.Errorf("the pool has %d connections and %d keys, expected none", connectionCount, keyCount)
	}
}

func TestConcurrentRequestsRaceWithExpiryAndEviction(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, enableHTTP2 bool) {
		server, options := startTLSServer(t, enableHTTP2, func(w http.ResponseWriter, r *http.Request) {
			io.Copy(io.Discard, r.Body)
			io.WriteString(w, r.URL.Path)
		})
		options.MaxIdleConns, options.IdleTimeout, options.MaxConnectionAge = 4, time.Millisecond, 20*time.Millisecond
		client := newTestClient(t, options)
		var senders sync.WaitGroup
		for sender := range 8 {
			senders.Go(func() {
				path := "/" + strings.Repeat("x", sender)
				for range 50 {
					if result := expectSuccess(t, client, server.URL+path, withOrganization(int64(sender%2))); result.Excerpt != path {
						t.Errorf("got the response %q, expected %q", result.Excerpt, path)
					}
				}
			})
		}
		senders.Wait()
	})
}
