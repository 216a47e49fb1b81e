// Package cpu limits the CPU time of the work whose cost a tenant controls: evaluating
// conditions and scanning feeds.
//
// A task reports its work to a [Meter], which delays it while its organization is over its share
// of the [Throttle]. A [Budget] bounds the total of one request. They decide when work runs and
// where a scan stops, and never the result of a condition.
package cpu

import (
	"context"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"
)

const (
	// totalShare is the fraction of the cores that the throttled organizations divide equally.
	totalShare = 0.5
	// maxOrganizationShare is the fraction of the cores that one organization can use.
	maxOrganizationShare = 0.25
	// burstWindow is for how long an organization's unused share accumulates.
	burstWindow = 200 * time.Millisecond
	// maxExclusiveBytes bounds the memory of all organizations' exclusive tasks.
	maxExclusiveBytes = 160 << 20
	// maxTaskBytes caps what one exclusive task reserves, so that two of the largest leave room for small ones.
	maxTaskBytes = 64 << 20
	maxAccounts  = 10_000
)

// A Throttle divides a process's CPU time between organizations. It is safe for concurrent use.
type Throttle struct {
	coreCount      float64
	exclusiveBytes *semaphore.Weighted

	mu             sync.Mutex
	accounts       *lru.Cache[int64, *account] // by organization key
	throttledCount int                         // accounts with a waiting task
}

// An account is one organization's usage. Throttle.mu guards its fields.
type account struct {
	exclusive   *semaphore.Weighted // held by the running exclusive task
	paidUntil   time.Time           // when its share covers the work charged so far
	waiterCount int
}

// NewThrottle returns a Throttle for a process that runs on coreCount cores.
func NewThrottle(coreCount int) *Throttle {
	accounts, _ := lru.New[int64, *account](maxAccounts) // It fails only for a size below 1.
	return &Throttle{coreCount: float64(coreCount), exclusiveBytes: semaphore.NewWeighted(maxExclusiveBytes), accounts: accounts}
}

func (t *Throttle) getAccount(organizationKey int64) *account {
	t.mu.Lock()
	defer t.mu.Unlock()
	a, ok := t.accounts.Get(organizationKey)
	if !ok {
		a = &account{exclusive: semaphore.NewWeighted(1)}
		t.accounts.Add(organizationKey, a)
	}
	return a
}

// charge adds completed work to a, and waits until the organization's share covers it.
func (t *Throttle) charge(ctx context.Context, a *account, work time.Duration) error {
	delay := t.beginWait(a, work)
	if delay <= 0 {
		return ctx.Err()
	}
	defer t.endWait(a)
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// beginWait returns the delay that pays for work. If it is positive, the caller must call endWait.
func (t *Throttle) beginWait(a *account, work time.Duration) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, competitorCount := time.Now(), t.throttledCount
	if a.waiterCount == 0 {
		competitorCount++
	}
	if earliest := now.Add(-burstWindow); a.paidUntil.Before(earliest) {
		a.paidUntil = earliest
	}
	cores := t.coreCount * min(maxOrganizationShare, totalShare/float64(competitorCount))
	a.paidUntil = a.paidUntil.Add(time.Duration(float64(work) / cores))
	delay := a.paidUntil.Sub(now)
	if delay > 0 {
		a.waiterCount++
		t.throttledCount = competitorCount
	}
	return delay
}

func (t *Throttle) endWait(a *account) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if a.waiterCount--; a.waiterCount == 0 {
		t.throttledCount--
	}
}
