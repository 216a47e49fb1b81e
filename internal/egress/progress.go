package egress

import (
	"sync"
	"sync/atomic"
)

// progress is the state of a connection's current request. It is shared between
// the goroutine that calls Post and net/http's read and write goroutines.
type progress struct {
	reused          atomic.Bool // the connection has completed an earlier request
	requestStarted  atomic.Bool // part of the request may have reached the receiver
	responseStarted atomic.Bool // part of the response has arrived

	// These channels have capacity 1, and hold a value while the condition is true.
	uploadEnded chan struct{} // the request was written in full, or writing it failed
	readPending chan struct{} // HTTP/1.1 only: net/http has consumed its buffer and is reading the socket

	closed    chan struct{}
	closeOnce sync.Once
}

func newProgress() *progress {
	return &progress{uploadEnded: make(chan struct{}, 1), readPending: make(chan struct{}, 1), closed: make(chan struct{})}
}

// reset prepares for the connection's next request.
func (p *progress) reset() {
	p.reused.Store(true)
	p.requestStarted.Store(false)
	p.responseStarted.Store(false)
	clearNotification(p.uploadEnded)
}

func (p *progress) markClosed() { p.closeOnce.Do(func() { close(p.closed) }) }

// waitFor receives from condition. It returns false if the connection or
// canceled, which may be nil, is closed first.
func (p *progress) waitFor(condition, canceled <-chan struct{}) bool {
	select {
	case <-condition:
		return true
	case <-p.closed:
		return false
	case <-canceled:
		return false
	}
}

func notify(condition chan<- struct{}) {
	select {
	case condition <- struct{}{}:
	default:
	}
}

func clearNotification(condition <-chan struct{}) {
	select {
	case <-condition:
	default:
	}
}
