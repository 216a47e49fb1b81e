package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

// ParseProxy parses the URL of an HTTP proxy. The error does not include text,
// which may contain a password.
func ParseProxy(text string) (*url.URL, error) {
	u, err := url.Parse(trimInvisible(text))
	if err != nil || !isHTTPURL(u) {
		return nil, errors.New("the proxy must be given as http://[user:password@]host:port, or with https://")
	}
	return u, nil
}

// A proxy is configured by the operator, so the Guard does not apply to its address.
type proxy struct {
	url     *url.URL
	rootCAs *x509.CertPool
	dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

// dialTunnel connects to address with CONNECT. The address is the IP address
// that the Guard checked, so the proxy cannot resolve the host differently.
func (p proxy) dialTunnel(ctx context.Context, _, address string) (net.Conn, error) {
	conn, err := p.dialProxy(ctx)
	if err != nil {
		return nil, localError{fmt.Errorf("connect to the egress proxy: %w", err)}
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	status, err := p.sendConnect(conn, address)
	switch {
	case !stop():
		return nil, ctx.Err()
	case err != nil:
		err = localError{fmt.Errorf("the egress proxy did not respond to CONNECT: %w", err)}
	case status == http.StatusProxyAuthRequired || status == http.StatusUnauthorized:
		err = localError{errors.New("the egress proxy rejected Hookline's credentials")}
	case !isSuccess(status):
		err = &dialError{Connection, fmt.Sprintf("The egress proxy did not connect to the receiver (status %d).", status)}
	default:
		return conn, nil
	}
	conn.Close()
	return nil, err
}

// dialProxy times out halfway to ctx's deadline, so that an unresponsive proxy
// is not reported as a receiver timeout.
func (p proxy) dialProxy(ctx context.Context) (net.Conn, error) {
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)/2)
	defer cancel()
	conn, err := p.dial(ctx, "tcp", net.JoinHostPort(p.url.Hostname(), getPort(p.url)))
	if err != nil || p.url.Scheme != "https" {
		return conn, err
	}
	return startTLS(ctx, conn, &tls.Config{ServerName: p.url.Hostname(), RootCAs: p.rootCAs})
}

func (p proxy) sendConnect(conn net.Conn, address string) (status int, err error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if p.url.User != nil {
		request.Header.Set("Proxy-Authorization", encodeBasicAuth(p.url.User))
	}
	if err := request.Write(conn); err != nil {
		return 0, err
	}
	// Discarding the buffered reader loses no data: in both HTTP and TLS the client sends first.
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxResponseHeaderBytes)), request) //nolint:bodyclose // its body is the tunnel
	if err != nil {
		return 0, err
	}
	return response.StatusCode, nil
}
