package egress

import (
	"bufio"
	"context"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	testTimeout = 30 * time.Second
	secretPath  = "/hook/TOKEN?key=TOKEN"

	rawOK          = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
	rawServerError = "HTTP/1.1 500 Internal Server Error\r\nContent-Length: 0\r\n\r\n"
)

var loopbackGuard = newGuard("127.0.0.0/8", "::1/128")

func newGuard(allowedNetworks ...string) (guard Guard) {
	for _, network := range allowedNetworks {
		guard.Allowed = append(guard.Allowed, netip.MustParsePrefix(network))
	}
	return guard
}

func newTestClient(t testing.TB, options Options) *Client {
	client := NewClient(options)
	t.Cleanup(client.Close)
	return client
}

func startServer(t testing.TB, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// startTLSServer serves handler with a certificate for example.com and 127.0.0.1,
// and returns Options that trust it.
func startTLSServer(t testing.TB, enableHTTP2 bool, handler http.HandlerFunc) (*httptest.Server, Options) {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = enableHTTP2
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: 2, MaxReceiveBufferPerConnection: 64 << 10}
	server.StartTLS()
	t.Cleanup(server.Close)
	rootCAs := x509.NewCertPool()
	rootCAs.AddCert(server.Certificate())
	return server, Options{Guard: loopbackGuard, RootCAs: rootCAs}
}

// forEachProtocol runs test in parallel subtests for HTTP/1.1 and HTTP/2.
func forEachProtocol(t *testing.T, test func(t *testing.T, enableHTTP2 bool)) {
	t.Parallel()
	for name, enableHTTP2 := range map[string]bool{"HTTP1": false, "HTTP2": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, enableHTTP2)
		})
	}
}

func respondOK(_ http.ResponseWriter, r *http.Request) { io.Copy(io.Discard, r.Body) }

func respondWithProtocol(w http.ResponseWriter, r *http.Request) {
	io.WriteString(w, r.Proto+" "+r.TLS.ServerName)
}

// startTCPServer calls handle for each connection, and then closes the connection.
func startTCPServer(t *testing.T, handle func(net.Conn)) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return "http://" + listener.Addr().String()
}

// startRawServer reads one request from each connection, and calls respond to write raw bytes.
func startRawServer(t *testing.T, respond func(net.Conn, *http.Request)) (url string) {
	return startTCPServer(t, func(conn net.Conn) {
		if request := readRequest(conn); request != nil {
			respond(conn, request)
		}
	})
}

// readRequest reads a request and discards its body. It returns nil on error.
func readRequest(conn net.Conn) *http.Request {
	request, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return nil
	}
	io.Copy(io.Discard, request.Body)
	return request
}

// newRequest returns a request with a small body, after applying options to it.
func newRequest(t testing.TB, url string, options ...func(*Request)) Request {
	endpoint, err := ParseEndpoint(url)
	if err != nil {
		t.Error(err)
	}
	request := Request{Endpoint: endpoint, Body: []byte("{}"), Timeout: testTimeout}
	for _, apply := range options {
		apply(&request)
	}
	return request
}

func withTimeout(timeout time.Duration) func(*Request) {
	return func(r *Request) { r.Timeout = timeout }
}

func withBodySize(size int) func(*Request) {
	return func(r *Request) { r.Body = make([]byte, size) }
}

func withOrganization(key int64) func(*Request) {
	return func(r *Request) { r.OrganizationKey = key }
}

func withNewConnection(r *Request) { r.NewConnection = true }

// expectResult posts once, and checks the Failure and that the Message contains
// messagePart but not the token of secretPath.
func expectResult(t *testing.T, client *Client, url string, failure Failure, messagePart string, options ...func(*Request)) Result {
	t.Helper()
	result, err := client.Post(t.Context(), newRequest(t, url, options...))
	if err != nil || result.Failure != failure || !strings.Contains(result.Message, messagePart) || strings.Contains(result.Message, "TOKEN") {
		t.Errorf("got %+v, %v; expected failure %q with a message containing %q", result, err, failure, messagePart)
	}
	return result
}

func expectSuccess(t *testing.T, client *Client, url string, options ...func(*Request)) Result {
	t.Helper()
	return expectResult(t, client, url, "", "", options...)
}

func waitUntil(t *testing.T, description string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(testTimeout); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", description)
		}
	}
}

// A spyConn records what the client does with a socket, and can inject write faults.
type spyConn struct {
	net.Conn
	writeCount                     atomic.Int32
	closed, dropWrites, failWrites atomic.Bool
}

func (c *spyConn) Write(data []byte) (int, error) {
	c.writeCount.Add(1)
	switch {
	case c.dropWrites.Load():
		return len(data), nil
	case c.failWrites.Load():
		c.Conn.Close()
	}
	return c.Conn.Write(data)
}

func (c *spyConn) Close() error {
	c.closed.Store(true)
	return c.Conn.Close()
}

// A spyDialer records the sockets that a client opens.
type spyDialer struct {
	mu    sync.Mutex
	conns []*spyConn
}

func newSpyClient(t *testing.T, options Options) (*Client, *spyDialer) {
	spy := new(spyDialer)
	options.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		spy.mu.Lock()
		defer spy.mu.Unlock()
		spy.conns = append(spy.conns, &spyConn{Conn: conn})
		return spy.conns[len(spy.conns)-1], nil
	}
	return newTestClient(t, options), spy
}

func (d *spyDialer) getConn(index int) *spyConn {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.conns[index]
}

func (d *spyDialer) expectDialCount(t *testing.T, expected int) {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.conns) != expected {
		t.Errorf("dialed %d connections, expected %d", len(d.conns), expected)
	}
}
