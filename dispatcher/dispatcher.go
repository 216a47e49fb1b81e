// Package dispatcher delivers events to webhooks, each in the order of its feed.
//
// It wires its subpackages together. Under a lease, a dispatcher claims the
// webhooks that have work. Each gets a worker, which runs a scheduler against
// the feed, sends through the executor, and submits checkpoints to the committer.
package dispatcher

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/dispatcher/lease"
	"github.com/hookline/hookline/dispatcher/maintenance"
	"github.com/hookline/hookline/dispatcher/worker"
	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/cpu"
	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/mail"
	"github.com/hookline/hookline/internal/telemetry"
	"github.com/hookline/hookline/internal/wait"
)

// Config holds a dispatcher's dependencies and settings.
type Config struct {
	DB        *db.DB
	Bus       *bus.Bus
	Publisher *feed.Publisher
	Client    *egress.Client
	Throttle  *cpu.Throttle
	Keys      *keyring.Keyring
	Mail      *mail.Sender // nil: alerts are events only
	Metrics   *telemetry.Metrics
	Log       *slog.Logger

	Intervals   Intervals
	MaxRequests int // in flight
	MaxBytes    int // of the events and request bodies in memory
	// SingleInstance means that no other dispatcher can be running, so leases
	// from before a crash are released at once instead of after their TTL.
	SingleInstance bool
}

// Intervals are the dispatcher's timings. A zero field takes its default.
type Intervals struct {
	// LeaseTTL is how long the webhooks of a crashed dispatcher wait: 10 s.
	LeaseTTL time.Duration
	// Sweep is how often the database is polled for due retries, lost
	// notifications, expired leases and alerts: 1 s.
	Sweep time.Duration
	// IdleTimeout is how long a worker keeps a webhook that has nothing to send: 30 s.
	IdleTimeout time.Duration
	// Retention is the delay between searches for expired rows: 2 s.
	Retention time.Duration
}

func (i Intervals) withDefaults() Intervals {
	return Intervals{
		LeaseTTL: cmp.Or(i.LeaseTTL, 10*time.Second), Sweep: cmp.Or(i.Sweep, time.Second),
		IdleTimeout: cmp.Or(i.IdleTimeout, 30*time.Second), Retention: cmp.Or(i.Retention, 2*time.Second),
	}
}

// Run delivers until ctx ends. It then lets the requests in flight finish,
// commits their results, and releases its webhooks, so that nothing is
// repeated. Any number of dispatchers may run on one database.
func Run(ctx context.Context, config Config) {
	config.Intervals = config.Intervals.withDefaults()
	alerter := maintenance.NewAlerter(config.DB, config.Publisher, config.Mail, config.Log)
	notifier := newNotifier(config.Bus, alerter.Notify)
	config.Bus.OnWatch(ctx, notifier.addWatch)
	reaper := lease.NewReaper(config.DB, notifier.notifyDue, config.Log)

	var backgroundTasks sync.WaitGroup
	defer backgroundTasks.Wait()
	backgroundTasks.Go(func() { alerter.Run(ctx, config.Intervals.Sweep) })
	backgroundTasks.Go(func() { maintenance.RunAttemptEncryption(ctx, config.DB, config.Intervals.Retention, config.Log) })
	backgroundTasks.Go(func() { maintenance.RunRetention(ctx, config.DB, config.Intervals.Retention, config.Log) })
	backgroundTasks.Go(func() { maintenance.WatchClock(ctx, config.DB, config.Intervals.Sweep, config.Log) })

	lastSent := worker.NewLastSentCache()
	var stoppedIDs []int64
	if config.SingleInstance {
		stoppedIDs, _ = config.DB.ListDispatchers(ctx) // After an error, their leases expire instead.
	}
	for ctx.Err() == nil {
		reaper.Release(ctx, stoppedIDs...)
		registered, err := lease.Register(ctx, config.DB, config.Intervals.LeaseTTL, config.Log)
		if err != nil {
			config.Log.Warn("cannot register a lease", "error", err)
			wait.Sleep(ctx, config.Intervals.Sweep)
			continue
		}
		newLeaseSession(&config, registered, reaper, notifier, lastSent).run(ctx)
		stoppedIDs = []int64{registered.ID()}
	}
	reaper.Release(context.WithoutCancel(ctx), stoppedIDs...)
}
