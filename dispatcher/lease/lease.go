// Package lease gives each webhook to one dispatcher at a time.
//
// A dispatcher registers one [Lease], which covers every webhook that it
// claims, and renews that one row. When a lease expires, any dispatcher
// releases its webhooks.
package lease

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/hookline/hookline/db"
)

// renewalsPerTTL also sets the safety margin: the holder considers its lease
// expired one renewal interval before any Reaper does.
const renewalsPerTTL = 10

// A Store holds the dispatchers' leases.
type Store interface {
	RegisterDispatcher(ctx context.Context, dispatcherID int64, ttl time.Duration) error
	RenewLease(ctx context.Context, dispatcherID int64, ttl time.Duration) error
	MarkDispatcherDraining(ctx context.Context, dispatcherID int64) error
}

// A Lease is one dispatcher's registration. It is safe for concurrent use.
type Lease struct {
	id    int64
	ttl   time.Duration
	store Store
	log   *slog.Logger

	registeredAt time.Time
	validFor     atomic.Int64 // a time.Duration from registeredAt, on the monotonic clock
}

// Register starts a lease with a new ID, which expires ttl after its last renewal.
func Register(ctx context.Context, store Store, ttl time.Duration, log *slog.Logger) (*Lease, error) {
	l := &Lease{id: db.NewKey(), ttl: ttl, store: store, log: log, registeredAt: time.Now()}
	l.extend(l.registeredAt)
	if err := store.RegisterDispatcher(ctx, l.id, ttl); err != nil {
		return nil, err
	}
	return l, nil
}

// ID returns the dispatcher ID that the lease is stored under.
func (l *Lease) ID() int64 { return l.id }

// Check returns db.ErrLeaseLost if the lease may have expired. After the
// process has been frozen, it knows that before KeepAlive's timer fires.
func (l *Lease) Check() error {
	if l.remaining() <= 0 {
		return db.ErrLeaseLost
	}
	return nil
}

// KeepAlive renews the lease until ctx ends. It calls onLost as soon as the
// lease may have expired, even while a renewal is blocked.
func (l *Lease) KeepAlive(ctx context.Context, onLost func()) {
	expiry := time.AfterFunc(l.remaining(), onLost)
	defer expiry.Stop()
	for tick := time.Tick(l.ttl / renewalsPerTTL); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		requestedAt := time.Now()
		switch err := l.store.RenewLease(ctx, l.id, l.ttl); {
		case err == nil:
			l.extend(requestedAt)
			expiry.Reset(l.remaining())
		case errors.Is(err, db.ErrLeaseLost):
			onLost()
		default:
			l.log.Warn("cannot renew the lease", "error", err)
		}
	}
}

// MarkDraining assigns this dispatcher's share to the others. It keeps the webhooks that it holds.
func (l *Lease) MarkDraining(ctx context.Context) error {
	return l.store.MarkDispatcherDraining(ctx, l.id)
}

// extend counts from when the renewal was requested, which is no later than when the database applied it.
func (l *Lease) extend(requestedAt time.Time) {
	l.validFor.Store(int64(requestedAt.Sub(l.registeredAt) + l.ttl - l.ttl/renewalsPerTTL))
}

func (l *Lease) remaining() time.Duration {
	return time.Duration(l.validFor.Load()) - time.Since(l.registeredAt)
}
