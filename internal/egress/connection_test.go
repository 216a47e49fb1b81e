package egress

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"
)

func TestDataOnAnIdleConnectionDiscardsIt(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ response, lateData string }{
		"second response": {rawOK, rawOK},
		"body after 204":  {"HTTP/1.1 204 No Content\r\nContent-Length: 2\r\n\r\n", "ok"},
		"idle timeout":    {rawOK, "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			idle := make(chan struct{})
			url := startRawServer(t, func(conn net.Conn, r *http.Request) {
				if r.URL.Path == "/second" {
					io.WriteString(conn, rawServerError)
					return
				}
				io.WriteString(conn, test.response)
				<-idle
				io.WriteString(conn, test.lateData)
				io.Copy(io.Discard, conn)
			})
			client, spy := newSpyClient(t, Options{Guard: loopbackGuard, IdleTimeout: time.Hour, MaxConnectionAge: time.Hour})
			expectSuccess(t, client, url)
			close(idle)
			waitUntil(t, "the connection is closed", spy.getConn(0).closed.Load)
			expectResult(t, client, url+"/second", HTTPStatus, "500")
		})
	}
}

func TestBufferedDataIsNotParsedAsTheNextResponse(t *testing.T) {
	t.Parallel()
	for name, response := range map[string]string{
		"second response": rawServerError + rawOK,
		"body after 304":  "HTTP/1.1 304 Not Modified\r\n\r\n" + rawOK,
		"undrained body":  "HTTP/1.1 500 Internal Server Error\r\nContent-Length: 999999\r\n\r\n" + strings.Repeat(rawOK, 3000),
	} {
		t.Run(name, func(t *testing.T) {
			url := startRawServer(t, func(conn net.Conn, _ *http.Request) {
				io.WriteString(conn, response)
				io.Copy(io.Discard, conn)
			})
			client := newTestClient(t, Options{Guard: loopbackGuard})
			for range 20 {
				if result, err := client.Post(t.Context(), newRequest(t, url)); err != nil || result.Status < 300 {
					t.Fatalf("got %+v, %v; expected the status of the first response", result, err)
				}
			}
		})
	}
}

func TestStaleConnectionIsReportedAndNotResent(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, enableHTTP2 bool) {
		var abortCount atomic.Int32
		server, options := startTLSServer(t, enableHTTP2, func(_ http.ResponseWriter, r *http.Request) {
			if io.Copy(io.Discard, r.Body); r.URL.Path == "/abort" {
				abortCount.Add(1)
				panic(http.ErrAbortHandler)
			}
		})
		// http.Transport.RoundTrip would replay a request with this header.
		withIdempotencyKey := func(r *Request) { r.Header = http.Header{"Idempotency-Key": {"1"}} }
		client := newTestClient(t, options)

		expectSuccess(t, client, server.URL)
		result := expectResult(t, client, server.URL+"/abort", Connection, "reused connection", withIdempotencyKey)
		if !result.StaleConnection || abortCount.Load() != 1 {
			t.Errorf("reused connection: got %+v after %d requests, expected StaleConnection after 1", result, abortCount.Load())
		}

		expectSuccess(t, client, server.URL)
		result = expectResult(t, client, server.URL+"/abort", Connection, "", withIdempotencyKey, withNewConnection)
		if result.StaleConnection || abortCount.Load() != 2 {
			t.Errorf("new connection: got %+v after %d requests, expected no StaleConnection after 2", result, abortCount.Load())
		}
	})
}

func TestStaleConnectionDependsOnTheSecondResponse(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		response string
		failure  Failure
		stale    bool
	}{
		"none":                {"", Connection, true},
		"408 with close":      {"HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n\r\n", Connection, true},
		"408 with keep-alive": {"HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n", HTTPStatus, false},
		"truncated":           {"HTTP/1.1 5", Connection, false},
	} {
		t.Run(name, func(t *testing.T) {
			url := startRawServer(t, func(conn net.Conn, _ *http.Request) {
				io.WriteString(conn, rawOK)
				readRequest(conn)
				io.WriteString(conn, test.response)
			})
			client, spy := newSpyClient(t, Options{Guard: loopbackGuard})
			expectSuccess(t, client, url)
			if result := expectResult(t, client, url, test.failure, ""); result.StaleConnection != test.stale {
				t.Errorf("got %+v, expected StaleConnection %v", result, test.stale)
			}
			spy.expectDialCount(t, 1)
		})
	}
}

func TestUnwrittenRequestIsRetriedOnANewConnection(t *testing.T) {
	t.Parallel()
	url := startServer(t, respondOK)
	client, spy := newSpyClient(t, Options{Guard: loopbackGuard})
	expectSuccess(t, client, url)
	spy.getConn(0).failWrites.Store(true)
	expectSuccess(t, client, url)
	spy.expectDialCount(t, 2)
}

func TestIdleConnectionClosedByTheReceiverIsReplaced(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, enableHTTP2 bool) {
		server, options := startTLSServer(t, enableHTTP2, respondOK)
		client, spy := newSpyClient(t, options)
		expectSuccess(t, client, server.URL)
		server.CloseClientConnections()
		waitUntil(t, "the connection is closed", spy.getConn(0).closed.Load)
		expectSuccess(t, client, server.URL)
	})
}

func TestErrorResponseBeforeTheBodyIsRead(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, enableHTTP2 bool) {
		server, options := startTLSServer(t, enableHTTP2, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		})
		for _, size := range []int{1 << 20, 16 << 20} {
			expectResult(t, newTestClient(t, options), server.URL, HTTPStatus, "413", withBodySize(size))
		}
	})
}

func TestErrorResponseFromAReceiverThatStopsReading(t *testing.T) {
	t.Parallel()
	for name, keepOpen := range map[string]bool{"keeps the connection open": true, "resets the connection": false} {
		t.Run(name, func(t *testing.T) {
			url := startTCPServer(t, func(conn net.Conn) {
				http.ReadRequest(bufio.NewReader(conn))
				io.WriteString(conn, "HTTP/1.1 413 Content Too Large\r\nContent-Length: 0\r\n\r\n")
				if keepOpen {
					<-t.Context().Done()
				}
			})
			client := newTestClient(t, Options{Guard: loopbackGuard})
			for range 10 {
				expectResult(t, client, url, HTTPStatus, "413", withBodySize(16<<20))
			}
		})
	}
}

func TestResponseBeforeTheRequestIsWritten(t *testing.T) {
	t.Parallel()
	url := startTCPServer(t, func(conn net.Conn) {
		io.WriteString(conn, "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
		io.Copy(io.Discard, conn)
	})
	client := newTestClient(t, Options{Guard: loopbackGuard})
	for range 20 {
		expectResult(t, client, url, HTTPStatus, "503")
	}
}

func TestEarlySuccessResponseDoesNotTruncateTheBody(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, enableHTTP2 bool) {
		const bodySize = 16 << 20
		receivedSize := make(chan int64, 1)
		server, options := startTLSServer(t, enableHTTP2, func(w http.ResponseWriter, r *http.Request) {
			controller := http.NewResponseController(w)
			controller.EnableFullDuplex()
			w.WriteHeader(http.StatusNoContent)
			controller.Flush()
			time.Sleep(200 * time.Millisecond) // net/http abandons an HTTP/1.1 upload 50 ms after the response
			size, _ := io.Copy(io.Discard, r.Body)
			receivedSize <- size
		})
		expectSuccess(t, newTestClient(t, options), server.URL, withBodySize(bodySize))
		if size := <-receivedSize; size != bodySize {
			t.Errorf("the receiver got %d bytes, expected %d", size, bodySize)
		}
	})
}

func TestConnectionIsNotReusedAfterATimeout(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, enableHTTP2 bool) {
		server, options := startTLSServer(t, enableHTTP2, respondOK)
		client, spy := newSpyClient(t, options)
		expectSuccess(t, client, server.URL)
		spy.getConn(0).dropWrites.Store(true)
		expectResult(t, client, server.URL, Timeout, "", withTimeout(100*time.Millisecond))
		expectSuccess(t, client, server.URL)
	})
}

func TestDeadIdleHTTP2ConnectionIsDetected(t *testing.T) {
	t.Parallel()
	server, options := startTLSServer(t, true, respondOK)
	options.IdleTimeout, options.MaxConnectionAge = time.Hour, time.Hour
	client, spy := newSpyClient(t, options)
	client.transport.HTTP2.SendPingTimeout /= 100
	client.transport.HTTP2.PingTimeout /= 10
	expectSuccess(t, client, server.URL)
	spy.getConn(0).dropWrites.Store(true)
	waitUntil(t, "the connection is closed", spy.getConn(0).closed.Load)
	expectSuccess(t, client, server.URL)
}

func TestHTTP1IsUsedWhenTheReceiverRequiresIt(t *testing.T) {
	t.Parallel()
	server, options := startTLSServer(t, false, respondOK) // for its certificate
	config := &tls.Config{Certificates: server.TLS.Certificates, NextProtos: []string{protocolHTTP2, protocolHTTP1}}
	url := startTCPServer(t, func(socket net.Conn) {
		conn := tls.Server(socket, config)
		if conn.Handshake(); conn.ConnectionState().NegotiatedProtocol == protocolHTTP1 {
			for readRequest(conn) != nil {
				io.WriteString(conn, rawOK)
			}
			return
		}
		io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
		framer := http2.NewFramer(conn, conn)
		framer.WriteSettings()
		for frame, err := framer.ReadFrame(); err == nil; frame, err = framer.ReadFrame() {
			if header := frame.Header(); header.Type == http2.FrameHeaders {
				framer.WriteRSTStream(header.StreamID, http2.ErrCodeHTTP11Required)
			}
		}
	})
	client, spy := newSpyClient(t, options)
	for range 2 {
		expectSuccess(t, client, strings.Replace(url, "http:", "https:", 1))
	}
	spy.expectDialCount(t, 2)
}
