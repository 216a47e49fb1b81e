package worker

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hookline/hookline/db"
)

// maxConsumersPerOrganization limits the copies of one message that NATS makes and buffers. An
// organization's further workers share queries of the database instead.
const maxConsumersPerOrganization = 100

// A Pool runs a worker for each webhook that one dispatcher has claimed.
// UpdateHeads is for any goroutine; the other methods are for one.
type Pool struct {
	config     *Config
	onExit     func(organizationKey int64)
	lastPolicy *db.StoredPolicy // as of the last Reconcile

	running     sync.WaitGroup
	workerCount atomic.Int64

	mu      sync.Mutex
	workers map[int64][]*worker // by organization key
}

// NewPool returns an empty Pool that calls onExit after each worker has ended.
func NewPool(config Config, onExit func(organizationKey int64)) *Pool {
	return &Pool{config: &config, onExit: onExit, workers: map[int64][]*worker{}}
}

// Start runs a worker until it releases its webhook, loses it, or ctx ends.
// It first ends the webhook's previous worker, which is still sending if a
// failover has rolled back its claim.
func (p *Pool) Start(ctx context.Context, lease db.Lease) {
	ctx = db.WithReaderLimit(ctx, lease.OrganizationKey)
	w, key := newWorker(ctx, p.config, lease), lease.OrganizationKey
	p.mu.Lock()
	w.canConsume = countConsumers(p.workers[key]) < maxConsumersPerOrganization
	var previous *worker
	for _, other := range p.workers[key] {
		if other.lease.WebhookID == lease.WebhookID {
			previous = other
		}
	}
	p.workers[key] = append(p.workers[key], w)
	p.config.Metrics.Leases.Set(float64(p.workerCount.Add(1)))
	p.mu.Unlock()
	p.running.Go(func() {
		if previous != nil {
			previous.isSuperseded.Store(true)
			previous.requestReload()
			<-previous.done
		}
		w.run(ctx)
		close(w.done)
		p.remove(w)
		p.onExit(key)
	})
}

func (p *Pool) remove(w *worker) {
	key := w.lease.OrganizationKey
	p.mu.Lock()
	defer p.mu.Unlock()
	p.config.Metrics.Leases.Set(float64(p.workerCount.Add(-1)))
	if p.workers[key] = slices.DeleteFunc(p.workers[key], func(other *worker) bool { return other == w }); len(p.workers[key]) == 0 {
		delete(p.workers, key)
	}
}

// UpdateHeads passes feed heads to their workers. Unless isSettingsChange, it
// omits the workers whose consumer is about to deliver the events themselves.
func (p *Pool) UpdateHeads(heads []db.Head, isSettingsChange bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, head := range heads {
		for _, w := range p.workers[head.OrganizationKey] {
			if isSettingsChange || !w.hasLiveConsumer() {
				w.follower.UpdateHead(head)
			}
		}
	}
}

// Reconcile makes the workers match statuses, which lists every webhook that
// the database has leased to this dispatcher.
func (p *Pool) Reconcile(ctx context.Context, statuses []*db.LeaseStatus) {
	unmatched := make(map[db.Lease]*db.LeaseStatus, len(statuses))
	for _, status := range statuses {
		unmatched[status.Lease] = status
	}
	policy := p.config.Store.Policy()
	isNewPolicy := policy != p.lastPolicy
	p.lastPolicy = policy
	p.forEachWorker(func(w *worker) {
		w.reconcileLease(unmatched[w.lease], isNewPolicy)
		delete(unmatched, w.lease)
	})
	for lease := range unmatched { // The response to its claim was lost, or its worker has just ended.
		p.Start(ctx, lease)
	}
}

// Drain makes each worker release its webhook as soon as its request in flight ends.
func (p *Pool) Drain() {
	p.forEachWorker(func(w *worker) {
		w.isDraining.Store(true)
		w.stopMatching()
		w.follower.Notify()
	})
}

// Wait blocks until every worker has ended.
func (p *Pool) Wait() { p.running.Wait() }

func (p *Pool) forEachWorker(visit func(*worker)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, workers := range p.workers {
		for _, w := range workers {
			visit(w)
		}
	}
}

func countConsumers(workers []*worker) (count int) {
	for _, w := range workers {
		if w.canConsume {
			count++
		}
	}
	return count
}

// reconcileLease takes the database's view of the worker's lease, or nil if it has none.
func (w *worker) reconcileLease(status *db.LeaseStatus, isNewPolicy bool) {
	if status == nil {
		w.requestReload()
		return
	}
	if consumer := w.consumer.Load(); consumer != nil {
		consumer.CheckProgress(status.Head.Position)
	}
	w.follower.CheckHead(status.Head)
	if w.isDraining.Store(!status.IsAssigned); !status.IsAssigned || isNewPolicy {
		w.follower.Notify()
	}
}
