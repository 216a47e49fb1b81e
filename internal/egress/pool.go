package egress

import (
	"container/list"
	"slices"
	"sync"
	"time"
)

// A poolKey identifies interchangeable connections. Organizations never share
// one, so state that a receiver keeps per connection cannot cross between them.
type poolKey struct {
	organizationKey int64
	origin          string
}

// A pool holds idle connections. It replaces http.Transport's own pool, which
// has no maximum connection age, cannot be partitioned or bypassed, and resends
// some requests without reporting it.
type pool struct {
	maxIdle     int
	idleTimeout time.Duration

	mu        sync.Mutex
	idleByKey map[poolKey][]*connection // least recently used first; no empty slices
	idleOrder list.List                 // of *connection, least recently used first
}

func newPool(maxIdle int, idleTimeout time.Duration) *pool {
	return &pool{maxIdle: maxIdle, idleTimeout: idleTimeout, idleByKey: map[poolKey][]*connection{}}
}

// get removes and returns the most recently used open connection for key, or nil.
func (p *pool) get(key poolKey) *connection {
	for {
		conn := p.pop(key)
		if conn == nil || conn.timer.Stop() && conn.client.Reserve() == nil {
			return conn
		}
		conn.close()
	}
}

func (p *pool) pop(key poolKey) *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idleByKey[key]
	if len(idle) == 0 {
		return nil
	}
	conn := idle[len(idle)-1]
	p.removeLocked(conn)
	return conn
}

// put makes conn available for reuse, or closes it if it has expired. If the
// pool is full, it closes the least recently used connection.
func (p *pool) put(conn *connection) {
	timeout := min(p.idleTimeout, time.Until(conn.expiresAt))
	if !conn.timer.Stop() || timeout <= 0 {
		conn.close()
		return
	}
	conn.progress.reset()

	var evicted *connection
	p.mu.Lock()
	p.idleByKey[conn.key] = append(p.idleByKey[conn.key], conn)
	conn.idleElement = p.idleOrder.PushBack(conn)
	conn.timer.Reset(timeout)
	if p.idleOrder.Len() > p.maxIdle {
		evicted = p.idleOrder.Front().Value.(*connection)
		p.removeLocked(evicted)
	}
	p.mu.Unlock()
	if evicted != nil {
		evicted.close()
	}
}

// remove removes conn from the pool if it is idle.
func (p *pool) remove(conn *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if conn.idleElement != nil {
		p.removeLocked(conn)
	}
}

func (p *pool) removeLocked(conn *connection) {
	p.idleOrder.Remove(conn.idleElement)
	conn.idleElement = nil
	idle := p.idleByKey[conn.key]
	if len(idle) == 1 {
		delete(p.idleByKey, conn.key)
		return
	}
	index := slices.Index(idle, conn)
	p.idleByKey[conn.key] = slices.Delete(idle, index, index+1)
}

func (p *pool) closeIdle() {
	var idle []*connection
	p.mu.Lock()
	for p.idleOrder.Len() > 0 {
		conn := p.idleOrder.Front().Value.(*connection)
		p.removeLocked(conn)
		idle = append(idle, conn)
	}
	p.mu.Unlock()
	for _, conn := range idle {
		conn.close()
	}
}
