package budget

import (
	"container/list"
	"context"
	"sync"
)

// A partition is a weighted semaphore that is fair between organizations.
type partition struct {
	capacity int

	mu        sync.Mutex
	used      int
	held      map[int64]int        // bytes, by organization key
	queues    map[int64]*waitQueue // the non-empty ones, by organization key
	order     list.List            // of *waitQueue, in round-robin order
	isBlocked bool                 // a waiter that is within its share needs more bytes than are free
}

// A waitQueue holds one organization's blocked requests.
type waitQueue struct {
	organizationKey int64
	waiters         list.List     // of *waiter
	element         *list.Element // in partition.order
}

type waiter struct {
	size    int
	granted chan struct{}
}

func (p *partition) init(capacity int) {
	p.capacity, p.held, p.queues = capacity, map[int64]int{}, map[int64]*waitQueue{}
}

func (p *partition) getUsed() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used
}

func (p *partition) isContended(organizationKey int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.isBlocked || p.queues[organizationKey] != nil
}

// tryGrow grows a reservation from oldSize to newSize bytes, unless that would overtake a waiter.
func (p *partition) tryGrow(organizationKey int64, oldSize, newSize int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	increment := newSize - oldSize
	isOnlyReservation := p.held[organizationKey] == oldSize
	if p.isBlocked || p.queues[organizationKey] != nil || p.used > oldSize && p.used+increment > p.capacity ||
		!isOnlyReservation && !p.isWithinShare(organizationKey, increment) {
		return false
	}
	p.add(organizationKey, increment)
	return true
}

func (p *partition) acquire(ctx context.Context, organizationKey int64, size int) error {
	w := &waiter{size: size, granted: make(chan struct{})}
	p.mu.Lock()
	queue := p.queues[organizationKey]
	if queue == nil {
		queue = &waitQueue{organizationKey: organizationKey}
		p.queues[organizationKey], queue.element = queue, p.order.PushBack(queue)
	}
	element := queue.waiters.PushBack(w)
	p.grantWaiters()
	p.mu.Unlock()

	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-w.granted:
		return nil
	default:
		p.removeWaiter(queue, element)
		p.grantWaiters()
		return context.Cause(ctx)
	}
}

func (p *partition) release(organizationKey int64, size int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.add(organizationKey, -size)
	p.grantWaiters()
}

// grantWaiters skips the organizations that have used their share. It stops at the first other
// waiter that does not fit, so that smaller requests cannot starve it. The caller holds mu, as for
// the methods below.
func (p *partition) grantWaiters() {
	p.isBlocked = false
	for element := p.order.Front(); element != nil; {
		queue, next := element.Value.(*waitQueue), element.Next()
		w := queue.waiters.Front().Value.(*waiter)
		switch {
		case !p.isWithinShare(queue.organizationKey, w.size):
		case p.used > 0 && p.used+w.size > p.capacity:
			p.isBlocked = true
			return
		default:
			p.add(queue.organizationKey, w.size)
			close(w.granted)
			p.order.MoveToBack(element)
			p.removeWaiter(queue, queue.waiters.Front())
			if next == nil && queue.waiters.Len() > 0 {
				next = element
			}
		}
		element = next
	}
}

func (p *partition) removeWaiter(queue *waitQueue, element *list.Element) {
	if queue.waiters.Remove(element); queue.waiters.Len() == 0 {
		p.order.Remove(queue.element)
		delete(p.queues, queue.organizationKey)
	}
}

func (p *partition) isWithinShare(organizationKey int64, increment int) bool {
	held := p.held[organizationKey]
	return held == 0 || held+increment <= p.capacity-p.used-increment
}

func (p *partition) add(organizationKey int64, delta int) {
	p.used += delta
	if p.held[organizationKey] += delta; p.held[organizationKey] == 0 {
		delete(p.held, organizationKey)
	}
}
