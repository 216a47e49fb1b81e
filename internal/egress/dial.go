package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// fallbackDelay is how long a dial runs before the next address is dialed concurrently (RFC 8305).
	fallbackDelay = 250 * time.Millisecond
	maxAddresses  = 8

	// ALPN protocol IDs.
	protocolHTTP1 = "http/1.1"
	protocolHTTP2 = "h2"
)

// A dialer resolves a host once and dials only the addresses that the Guard
// allows, which prevents DNS rebinding.
type dialer struct {
	guard     Guard
	tlsConfig *tls.Config
	resolve   func(ctx context.Context, host string) ([]netip.Addr, error)
	dial      func(ctx context.Context, network, address string) (net.Conn, error)
}

func newDialer(options Options) *dialer {
	d := &dialer{
		guard:   options.Guard,
		resolve: options.Resolve,
		dial:    options.Dial,
		tlsConfig: &tls.Config{
			RootCAs:            options.RootCAs,
			NextProtos:         []string{protocolHTTP2, protocolHTTP1},
			ClientSessionCache: tls.NewLRUClientSessionCache(1024),
			Renegotiation:      tls.RenegotiateFreelyAsClient, // IIS renegotiates to request a client certificate
		},
	}
	if d.resolve == nil {
		d.resolve = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	if d.dial == nil {
		// TCP keep-alive detects a dead idle connection before a request is sent on it.
		keepAlive := net.KeepAliveConfig{Enable: true, Idle: 10 * time.Second, Interval: 3 * time.Second, Count: 3}
		d.dial = (&net.Dialer{KeepAliveConfig: keepAlive}).DialContext
	}
	if options.Proxy != nil {
		d.dial = proxy{url: options.Proxy, rootCAs: options.RootCAs, dial: d.dial}.dialTunnel
	}
	return d
}

// dialEndpoint connects to endpoint, and completes the TLS handshake if its scheme is https.
func (d *dialer) dialEndpoint(ctx context.Context, endpoint *Endpoint, allowHTTP2 bool) (net.Conn, error) {
	host, encrypted := endpoint.url.Hostname(), endpoint.url.Scheme == "https"
	conn, err := d.dialHost(ctx, host, endpoint.port, encrypted)
	if err != nil || !encrypted {
		return conn, err
	}
	config := d.tlsConfig.Clone()
	config.ServerName = host
	if !allowHTTP2 {
		config.NextProtos = []string{protocolHTTP1}
	}
	if conn, err = startTLS(ctx, conn, config); err != nil {
		return nil, newHandshakeError(err)
	}
	return conn, nil
}

// startTLS performs a client handshake on conn, and closes conn if it fails.
func startTLS(ctx context.Context, conn net.Conn, config *tls.Config) (net.Conn, error) {
	tlsConn := tls.Client(conn, config)
	if err := tlsConn.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return tlsConn, nil
}

func (d *dialer) dialHost(ctx context.Context, host string, port uint16, encrypted bool) (net.Conn, error) {
	addrs, err := d.lookupHost(ctx, host)
	if err != nil {
		return nil, err
	}
	var allowed []netip.AddrPort
	for _, addr := range addrs {
		if d.guard.getBlockReason(addr, encrypted) == "" {
			allowed = append(allowed, netip.AddrPortFrom(addr.Unmap(), port))
		}
	}
	if len(allowed) == 0 {
		// The message omits the address, which would disclose the operator's network.
		return nil, &dialError{BlockedAddress, "Not sent: " + host + " resolves to " + d.guard.getBlockReason(addrs[0], encrypted) + "."}
	}
	return d.dialParallel(ctx, interleaveFamilies(allowed))
}

// lookupHost returns at least one address, or an error.
func (d *dialer) lookupHost(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	}
	addrs, err := d.resolve(ctx, host)
	dnsErr, _ := errors.AsType[*net.DNSError](err)
	switch {
	case err == nil && len(addrs) > 0:
		return addrs, nil
	case err == nil || dnsErr != nil && dnsErr.IsNotFound:
		return nil, &dialError{DNS, "The host " + host + " was not found."}
	case isResourceExhausted(err):
		return nil, localError{err}
	default:
		return nil, &dialError{DNS, "The DNS lookup for " + host + " failed."}
	}
}

// dialParallel dials addresses in order, fallbackDelay apart, and returns the
// first connection that is established.
func (d *dialer) dialParallel(ctx context.Context, addresses []netip.AddrPort) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	connected, failed := make(chan net.Conn), make(chan error, len(addresses))
	dialAddress := func(address netip.AddrPort) {
		conn, err := d.dial(ctx, "tcp", address.String())
		if err != nil {
			// EADDRNOTAVAIL means port exhaustion, but for IPv6 it can also mean that this host has no IPv6.
			if isResourceExhausted(err) || address.Addr().Is4() && errors.Is(err, syscall.EADDRNOTAVAIL) {
				err = localError{err}
			}
			failed <- err
			return
		}
		select {
		case connected <- conn:
		case <-ctx.Done():
			conn.Close()
		}
	}

	var cause error
	for startedCount, failedCount := 0, 0; failedCount < len(addresses); {
		var fallback <-chan time.Time
		if startedCount < len(addresses) {
			go dialAddress(addresses[startedCount])
			startedCount++
			fallback = time.After(fallbackDelay)
		}
		select {
		case conn := <-connected:
			return conn, nil
		case err := <-failed:
			failedCount++
			if cause == nil || isLocalError(err) || errors.Is(cause, syscall.ENETUNREACH) {
				cause = err
			}
		case <-fallback:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, cause
}

// interleaveFamilies alternates IPv4 and IPv6 addresses, keeping the resolver's
// order within each family, so that an unreachable family costs one
// fallbackDelay. It returns at most maxAddresses.
func interleaveFamilies(addresses []netip.AddrPort) []netip.AddrPort {
	for i := 1; i < min(len(addresses), maxAddresses); i++ {
		offset := slices.IndexFunc(addresses[i:], func(address netip.AddrPort) bool {
			return address.Addr().Is4() != addresses[i-1].Addr().Is4()
		})
		if offset > 0 {
			moved := addresses[i+offset]
			copy(addresses[i+1:], addresses[i:i+offset])
			addresses[i] = moved
		}
	}
	return addresses[:min(len(addresses), maxAddresses)]
}

// isResourceExhausted reports whether this host ran out of file descriptors or
// memory. It compares text because net.DNSError does not wrap the errno.
func isResourceExhausted(err error) bool {
	return slices.ContainsFunc([]syscall.Errno{syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM},
		func(errno syscall.Errno) bool { return strings.HasSuffix(err.Error(), errno.Error()) })
}
