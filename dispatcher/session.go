package dispatcher

import (
	"context"
	"sync"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/dispatcher/committer"
	"github.com/hookline/hookline/dispatcher/executor"
	"github.com/hookline/hookline/dispatcher/lease"
	"github.com/hookline/hookline/dispatcher/worker"
	"github.com/hookline/hookline/feed/bus"
)

// A leaseSession holds the components that last as long as one lease.
type leaseSession struct {
	config    *Config
	lease     *lease.Lease
	reaper    *lease.Reaper
	claimer   *lease.Claimer
	committer *committer.Committer
	workers   *worker.Pool
}

func newLeaseSession(config *Config, registered *lease.Lease, reaper *lease.Reaper, notifier *notifier, lastSent *worker.LastSentCache) *leaseSession {
	s := &leaseSession{
		config: config, lease: registered, reaper: reaper,
		claimer:   lease.NewClaimer(config.DB, registered.ID(), config.Intervals.IdleTimeout/3),
		committer: committer.New(config.DB, notifier.publishUpdates, config.Log),
	}
	s.workers = worker.NewPool(worker.Config{
		Store: config.DB, Memory: worker.NewMemory(config.DB, config.MaxBytes, config.Metrics), Bus: config.Bus, Committer: s.committer, LastSent: lastSent,
		Throttle: config.Throttle,
		Executor: executor.New(config.Client, registered, config.MaxRequests, config.Metrics, config.Log),
		Keys:     config.Keys, Metrics: config.Metrics, Log: config.Log, IdleTimeout: config.Intervals.IdleTimeout,
	}, s.claimer.OnRelease)
	return s
}

// run returns once every worker has ended, after shutdown has ended or the lease is lost.
func (s *leaseSession) run(shutdown context.Context) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(shutdown))
	var backgroundTasks sync.WaitGroup
	defer backgroundTasks.Wait()
	defer cancel()
	defer s.workers.Wait()
	backgroundTasks.Go(func() { s.lease.KeepAlive(ctx, cancel) })
	backgroundTasks.Go(func() { s.committer.Run(ctx) })
	s.config.Bus.OnWake(ctx, s.handleWake)

	err := s.sweep(ctx)
	for tick := time.Tick(s.config.Intervals.Sweep); ; {
		if err != nil && ctx.Err() == nil {
			s.config.Log.Warn("cannot claim webhooks", "error", err)
		}
		select {
		case <-tick:
			err = s.sweep(ctx)
		case <-s.claimer.Requested():
			err = s.claim(ctx)
		case <-shutdown.Done():
			s.drainWorkers(ctx, cancel)
			return
		case <-ctx.Done():
			s.config.Log.Warn("lost the lease; stopping its deliveries and registering a new one")
			return
		}
	}
}

func (s *leaseSession) handleWake(notification bus.WakeNotification) {
	s.workers.UpdateHeads(notification.Heads, notification.Due)
	if notification.Due {
		s.claimer.OnDue(notification.Heads)
	} else {
		s.claimer.OnEvents(notification.Heads)
	}
}

func (s *leaseSession) claim(ctx context.Context) error {
	return s.claimer.Claim(ctx, func(claimed db.Lease) { s.workers.Start(ctx, claimed) })
}

// sweep does from the database alone everything that notifications would, and takes over expired leases.
func (s *leaseSession) sweep(ctx context.Context) error {
	if s.reaper.Release(ctx) {
		s.config.Log.Info("taking over from a dispatcher whose lease expired")
	}
	if err := s.claimer.Sweep(ctx); err != nil {
		return err
	}
	if err := s.claim(ctx); err != nil {
		return err
	}
	statuses, err := s.config.DB.ListLeases(ctx, s.lease.ID())
	if err == nil {
		s.workers.Reconcile(ctx, statuses)
	}
	return err
}

// drainWorkers waits for the workers to release their webhooks. It calls cancel
// after a deadline, since a worker that cannot commit would wait indefinitely.
func (s *leaseSession) drainWorkers(ctx context.Context, cancel func()) {
	if err := s.lease.MarkDraining(ctx); err != nil {
		s.config.Log.Warn("cannot mark this dispatcher as draining", "error", err)
	}
	s.workers.Drain()
	deadline := time.AfterFunc(s.config.DB.Policy().Delivery.Timeout+s.config.Intervals.LeaseTTL, cancel)
	defer deadline.Stop()
	s.workers.Wait()
}
