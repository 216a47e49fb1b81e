package server

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"
)

const shortTimeout = 200 * time.Millisecond

func listenOnLoopback(t *testing.T) net.Listener {
	listener, err := listen(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

func dial(t *testing.T, listener net.Listener) net.Conn {
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	conn.SetDeadline(time.Now().Add(time.Minute))
	return conn
}

// sendRequest writes request to a new server, and returns the connection.
func sendRequest(t *testing.T, request string, handler http.HandlerFunc) net.Conn {
	listener := listenOnLoopback(t)
	conn := dial(t, listener)
	io.WriteString(conn, request)
	go newHTTPServer(handler, shortTimeout, slog.New(slog.DiscardHandler)).Serve(listener)
	return conn
}

func TestIncompleteBodyTimesOut(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]http.HandlerFunc{
		"body read":    func(_ http.ResponseWriter, r *http.Request) { io.ReadAll(r.Body) },
		"body ignored": http.NotFound,
	} {
		if _, err := io.ReadAll(sendRequest(t, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 10\r\n\r\n{", handler)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestUnreadResponseTimesOut(t *testing.T) {
	t.Parallel()
	handlerReturned := make(chan struct{})
	sendRequest(t, "GET / HTTP/1.1\r\nHost: a\r\n\r\n", func(w http.ResponseWriter, _ *http.Request) {
		defer close(handlerReturned)
		for chunk, err := make([]byte, 64<<10), error(nil); err == nil; {
			_, err = w.Write(chunk)
		}
	})
	select {
	case <-handlerReturned:
	case <-time.After(peerTimeout / 2):
		t.Error("the handler is still writing")
	}
}

func TestStreamIsExemptFromTimeouts(t *testing.T) {
	t.Parallel()
	for _, request := range []string{"GET / HTTP/1.0\r\n\r\n", "POST / HTTP/1.0\r\nContent-Length: 2\r\n\r\n{}"} {
		got, _ := io.ReadAll(sendRequest(t, request, func(w http.ResponseWriter, r *http.Request) {
			io.ReadFull(r.Body, make([]byte, r.ContentLength))
			select {
			case <-r.Context().Done():
			case <-time.After(3 * shortTimeout):
				http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Minute))
				io.WriteString(w, "late data")
			}
		}))
		if !strings.HasSuffix(string(got), "late data") {
			t.Errorf("request %q: got the response %q, expected it to end with the late data", request, got)
		}
	}
}

func TestShutdownDelayIsZeroOnlyOnLoopback(t *testing.T) {
	for address, expected := range map[string]time.Duration{
		"127.0.0.1:80": 0, "[::1]:80": 0, "0.0.0.0:80": loadBalancerDelay, "[::]:80": loadBalancerDelay, "192.0.2.1:80": loadBalancerDelay,
	} {
		if got := getShutdownDelay(net.TCPAddrFromAddrPort(netip.MustParseAddrPort(address))); got != expected {
			t.Errorf("%s: got %v, expected %v", address, got, expected)
		}
	}
}
