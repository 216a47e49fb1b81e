// Package proxy provides a loopback TCP proxy for injecting network faults in tests.
package proxy

import (
	"net"
	"sync"
	"testing"
)

// A Proxy forwards TCP connections to a target address.
type Proxy struct {
	Addr string

	mu      sync.Mutex
	changed *sync.Cond
	target  string
	stalled bool
	links   map[*Connection]struct{}
	watch   Filter
}

// A Connection is one proxied connection.
type Connection struct {
	client, server net.Conn
	closed         bool // guarded by Proxy.mu
}

// A Filter inspects data before it is forwarded. If it returns false, the data is dropped and the
// connection is closed.
type Filter func(link *Connection, toServer bool, data []byte) bool

// Start starts a proxy to target, which runs until the test ends.
func Start(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Addr: listener.Addr().String(), target: target, links: map[*Connection]struct{}{}}
	p.changed = sync.NewCond(&p.mu)
	t.Cleanup(func() {
		listener.Close()
		p.CloseConnections()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p
}

// Stall stops forwarding data and connection closes until Resume is called.
func (p *Proxy) Stall() { p.update(func() { p.stalled = true }) }

// Resume ends a stall and forwards the pending data.
func (p *Proxy) Resume() { p.update(func() { p.stalled = false }) }

// SetTarget forwards new connections to target. If target is empty, they are closed immediately.
func (p *Proxy) SetTarget(target string) { p.update(func() { p.target = target }) }

// SetFilter replaces the function that inspects forwarded data. nil removes it.
func (p *Proxy) SetFilter(watch Filter) { p.update(func() { p.watch = watch }) }

// CloseConnections closes every open connection and drops the pending data.
func (p *Proxy) CloseConnections() {
	p.update(func() {
		for link := range p.links {
			p.closeLink(link)
		}
	})
}

func (p *Proxy) update(apply func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	apply()
	p.changed.Broadcast()
}

func (p *Proxy) closeLink(link *Connection) {
	link.closed = true
	link.client.Close()
	link.server.Close()
	delete(p.links, link)
}

func (p *Proxy) serve(client net.Conn) {
	var target string
	p.update(func() { target = p.target })
	server, err := net.Dial("tcp", target)
	if err != nil {
		client.Close()
		return
	}
	link := &Connection{client: client, server: server}
	p.update(func() {
		if p.links[link] = struct{}{}; p.target != target { // retargeted during the dial
			p.closeLink(link)
		}
	})
	go p.forward(link, client, server)
	p.forward(link, server, client)
}

func (p *Proxy) forward(link *Connection, source, destination net.Conn) {
	defer p.update(func() { p.closeLink(link) })
	for buffer := make([]byte, 32<<10); ; {
		n, err := source.Read(buffer)
		p.mu.Lock()
		for p.stalled && !link.closed {
			p.changed.Wait()
		}
		watch := p.watch
		p.mu.Unlock()
		if err != nil || watch != nil && !watch(link, destination == link.server, buffer[:n]) {
			return
		}
		if _, err := destination.Write(buffer[:n]); err != nil {
			return
		}
	}
}
