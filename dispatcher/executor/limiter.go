package executor

import (
	"errors"
	"sync"
)

// ErrRequestLimit is returned for a request that must wait until others have finished.
var ErrRequestLimit = errors.New("the limit of requests in flight is reached")

// A requestLimiter bounds the sockets and memory that hanging receivers can
// hold. Each class of receiver has a share that the other cannot take: half of
// the limit for healthy ones, and a tenth for failing ones.
type requestLimiter struct {
	limit int

	mu                         sync.Mutex
	healthyCount, failingCount int // requests in flight
}

// tryAcquire reports whether a request may start; if so, release must follow.
func (l *requestLimiter) tryAcquire(isFailing bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.healthyCount+l.failingCount >= l.limit:
		return false
	case isFailing && l.failingCount < l.limit/2:
		l.failingCount++
	case !isFailing && l.healthyCount < l.limit-max(l.limit/10, 1):
		l.healthyCount++
	default:
		return false
	}
	return true
}

func (l *requestLimiter) release(isFailing bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if isFailing {
		l.failingCount--
	} else {
		l.healthyCount--
	}
}
