// Package egress sends webhook requests. It validates URLs and headers when
// they are saved, checks every IP address at dial time, and converts the
// response or transport error into a Result of bounded size.
package egress

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

const (
	defaultMaxIdleConns     = 4096
	defaultIdleTimeout      = 30 * time.Second // below the 60 s that load balancers commonly use
	defaultMaxConnectionAge = time.Minute
)

// Options configures a Client. The zero value allows public HTTPS receivers only.
type Options struct {
	Guard     Guard
	Proxy     *url.URL       // from ParseProxy; nil connects directly
	UserAgent string         // for requests without a User-Agent header; default "Hookline"
	RootCAs   *x509.CertPool // nil uses the system's root certificates

	MaxIdleConns int           // total across all hosts and organizations; default 4,096
	IdleTimeout  time.Duration // default 30 s
	// MaxConnectionAge is how long after dialing a connection may start a
	// request, and so how long a DNS change can go unnoticed. Default 1 min.
	MaxConnectionAge time.Duration

	// Resolve and Dial replace the system's resolver and dialer. Dial receives
	// only addresses that Guard allows, or the address of Proxy.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

// A Request is one POST to a receiver.
type Request struct {
	Endpoint *Endpoint
	// Header must have canonical keys. Post takes ownership of it, and adds
	// User-Agent and Accept unless they are present.
	Header http.Header
	// Body must not be modified, even after Post returns: net/http may still be
	// reading it if the request was interrupted.
	Body []byte
	// BodyTail continues Body, so that requests can share large parts.
	BodyTail [][]byte
	// OnBufferFreed is called once net/http needs no upload buffer for the
	// request; see [MaxUploadBufferBytes]. It is optional. It may be called on
	// any goroutine, repeatedly, and never if the request fails.
	OnBufferFreed func()
	// Timeout covers DNS resolution, connecting, the request and the response.
	Timeout time.Duration
	// OrganizationKey partitions the connection pool.
	OrganizationKey int64
	// NewConnection bypasses the idle connections. Set it when resending after
	// Result.StaleConnection.
	NewConnection bool
}

// A Client sends requests over HTTP/2 if the receiver offers it, and otherwise
// over HTTP/1.1. It does not follow redirects, decompress responses or use the
// environment's proxy settings. It is safe for concurrent use.
type Client struct {
	dialer           *dialer
	transport        *http.Transport
	pool             *pool
	maxConnectionAge time.Duration
	defaultHeader    http.Header
}

// NewClient returns a Client with an empty connection pool.
func NewClient(options Options) *Client {
	return &Client{
		dialer:           newDialer(options),
		transport:        newTransport(),
		pool:             newPool(cmp.Or(options.MaxIdleConns, defaultMaxIdleConns), cmp.Or(options.IdleTimeout, defaultIdleTimeout)),
		maxConnectionAge: cmp.Or(options.MaxConnectionAge, defaultMaxConnectionAge),
		defaultHeader:    http.Header{"User-Agent": {cmp.Or(options.UserAgent, "Hookline")}, "Accept": {"*/*"}},
	}
}

// Close closes the idle connections. Requests in flight are not interrupted.
func (c *Client) Close() { c.pool.closeIdle() }

// Post sends r, and never resends a request that the receiver may have processed.
//
// Every failure caused by the receiver is reported in the Result. An error is a
// local failure that must not count as a delivery attempt: ctx was canceled,
// file descriptors or ports are exhausted, or the proxy is unavailable.
func (c *Client) Post(ctx context.Context, r Request) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	if r.Header == nil {
		r.Header = make(http.Header, len(c.defaultHeader))
	}
	for name, values := range c.defaultHeader {
		if _, present := r.Header[name]; !present {
			r.Header[name] = values
		}
	}

	deadline := time.Now().Add(r.Timeout)
	result, err := c.send(ctx, &r, deadline)
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case isLocalError(err):
		return Result{}, err
	case !time.Now().Before(deadline):
		return Result{Failure: Timeout, Message: fmt.Sprintf("The receiver did not respond within %v.", r.Timeout)}, nil
	default:
		return resultFromError(err), nil
	}
}

// send uses an idle connection if it can. It moves on to a new connection only
// if the request was not written, or the receiver rejected HTTP/2 for it.
func (c *Client) send(ctx context.Context, r *Request, deadline time.Time) (Result, error) {
	key := poolKey{organizationKey: r.OrganizationKey, origin: r.Endpoint.origin}
	var conn *connection
	if !r.NewConnection {
		conn = c.pool.get(key)
	}
	for allowHTTP2 := true; ; conn = nil {
		if conn == nil {
			var err error
			if conn, err = c.openConnection(ctx, key, r.Endpoint, allowHTTP2, deadline); err != nil {
				return Result{}, err
			}
		}
		result, reusable, err := conn.roundTrip(ctx, r, deadline)
		if reusable {
			c.pool.put(conn)
		}
		switch {
		case errors.Is(err, errHTTP1Required):
			allowHTTP2 = false
		case !errors.Is(err, errRequestNotWritten):
			return result, err
		}
	}
}
