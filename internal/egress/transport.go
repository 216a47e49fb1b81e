package egress

import (
	"context"
	"crypto/tls"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"time"
)

const (
	maxResponseHeaderBytes = 64 << 10
	// An HTTP/2 connection that has received nothing for pingInterval is sent a
	// PING, and is closed unless it is acknowledged within pingTimeout.
	pingInterval = 10 * time.Second
	pingTimeout  = 15 * time.Second
)

// socketKey is the context key under which openConnection passes a guarded
// socket to the transport.
type socketKey struct{}

// newTransport returns a transport for NewClientConn. It cannot open a socket
// itself, so no request can bypass the Guard.
func newTransport() *http.Transport {
	getSocket := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return ctx.Value(socketKey{}).(net.Conn), nil
	}
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	return &http.Transport{
		DialContext:            getSocket,
		DialTLSContext:         getSocket,
		Protocols:              &protocols,
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxResponseHeaderBytes,
		ReadBufferSize:         1 << 10, // responses are short, and idle connections keep their buffers
		HTTP2: &http.HTTP2Config{
			SendPingTimeout:           pingInterval,
			PingTimeout:               pingTimeout,
			MaxReadFrameSize:          16 << 10,
			MaxReceiveBufferPerStream: maxDrainBytes,
		},
	}
}

// openConnection dials endpoint through the Guard and starts HTTP on the socket.
func (c *Client) openConnection(ctx context.Context, key poolKey, endpoint *Endpoint, allowHTTP2 bool, deadline time.Time) (*connection, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	socket, err := c.dialer.dialEndpoint(ctx, endpoint, allowHTTP2)
	if err != nil {
		return nil, err
	}

	conn := &connection{key: key, expiresAt: time.Now().Add(c.maxConnectionAge), socket: socket}
	progress := newProgress()
	conn.progress = progress
	conn.trace.WroteRequest = func(httptrace.WroteRequestInfo) { notify(progress.uploadEnded) }
	if tlsConn, ok := socket.(*tls.Conn); ok && tlsConn.ConnectionState().NegotiatedProtocol == protocolHTTP2 {
		conn.isHTTP2 = true
		conn.trace.WroteHeaders = func() { progress.requestStarted.Store(true) }
		conn.trace.GotFirstResponseByte = func() { progress.responseStarted.Store(true) }
	} else {
		conn.socket = &http1Socket{Conn: socket, progress: progress}
	}

	conn.client, err = c.transport.NewClientConn(context.WithValue(ctx, socketKey{}, conn.socket), endpoint.url.Scheme, endpoint.address)
	if err != nil {
		socket.Close()
		return nil, err
	}
	conn.timer = time.AfterFunc(math.MaxInt64, func() { // roundTrip sets the duration
		c.pool.remove(conn)
		conn.close()
	})
	return conn, nil
}
