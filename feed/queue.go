package feed

import (
	"context"
	"slices"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/apierror"
)

// Sizes in bytes are computed by event.Event.EstimateSize.
const (
	maxBlockingCommits = 4
	maxLargeCommits    = 2
	// largeBatchBytes is the size from which a batch is committed separately, because it would delay
	// the other organizations in a group by milliseconds.
	largeBatchBytes = 256 << 10
	// A large commit can still stall a group, because they share PostgreSQL's WAL. See commitLarge.
	stalledGroupTime    = 20 * time.Millisecond
	maxLargeCommitPause = 2 * time.Second

	maxGroupBytes      = 4 << 20
	maxQueueBatchBytes = 1 << 20 // per organization, so that one organization cannot fill a group

	maxTenantQueueBytes = 64 << 20
	maxQueuedBytes      = 256 << 20
	queueTimeout        = 5 * time.Second
)

var (
	errQueueTimeout     = apierror.New(apierror.Unavailable, "The request timed out after %v in the publish queue. Retry the request.", queueTimeout)
	errRequestCancelled = apierror.New(apierror.Unavailable, "The request was cancelled in the publish queue.")
)

func newQueueFullError(queuedBytes, limit int) error {
	return apierror.New(apierror.Unavailable,
		"The publish queue is full (%d bytes queued, limit %d). Retry the request. Nothing was published.", queuedBytes, limit)
}

// A tenantQueue holds one organization's requests. At most one commit includes it at a time.
type tenantQueue struct {
	organizationKey int64
	requests        []*publishRequest
	byteCount       int // includes the requests that are being committed
	skipCount       int // consecutive commits that skipped the feed because it was locked
}

func (p *Publisher) enqueue(ctx context.Context, organizationKey int64, request *publishRequest) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	queue := p.queues[organizationKey]
	switch {
	case p.queuedBytes >= maxQueuedBytes:
		return newQueueFullError(p.queuedBytes, maxQueuedBytes)
	case queue != nil && queue.byteCount >= maxTenantQueueBytes:
		return newQueueFullError(queue.byteCount, maxTenantQueueBytes)
	case queue == nil:
		queue = &tenantQueue{organizationKey: organizationKey}
		p.queues[organizationKey] = queue
		p.scheduleQueue(ctx, queue)
	}
	queue.requests = append(queue.requests, request)
	queue.byteCount += request.byteCount
	p.queuedBytes += request.byteCount
	return nil
}

// scheduleQueue appends queue to p.readyQueues, and starts the commit loop if it is not running.
// The caller holds mu.
func (p *Publisher) scheduleQueue(ctx context.Context, queue *tenantQueue) {
	p.readyQueues = append(p.readyQueues, queue)
	if !p.committing { // One loop: larger groups give more throughput than concurrent commits.
		p.committing, p.groupStartedAt = true, time.Now()
		go p.commitGroups(context.WithoutCancel(ctx))
	}
}

// A queueBatch holds the requests that one tenantQueue contributes to a commit.
type queueBatch struct {
	queue    *tenantQueue
	requests []*publishRequest
}

func (p *Publisher) commitGroups(ctx context.Context) {
	for {
		batches := p.dequeueGroup(ctx)
		if len(batches) == 0 {
			return
		}
		var requests []*publishRequest
		for _, batch := range batches {
			requests = append(requests, batch.requests...)
		}
		p.commit(ctx, requests, db.SkipLocked)

		p.mu.Lock()
		if time.Since(p.groupStartedAt) > stalledGroupTime {
			p.groupStalledAt = time.Now()
		}
		for _, batch := range batches {
			p.completeBatch(ctx, batch)
		}
		p.mu.Unlock()
	}
}

// dequeueGroup returns the batches of the next commit. If there are none, commitGroups must
// return. It starts a separate commit for each large batch.
func (p *Publisher) dequeueGroup(ctx context.Context) (batches []queueBatch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for byteCount := 0; len(p.readyQueues) > 0 && byteCount < maxGroupBytes; p.readyQueues = p.readyQueues[1:] {
		queue, count, batchBytes := p.readyQueues[0], 0, 0
		for ; count < len(queue.requests) && batchBytes < maxQueueBatchBytes; count++ {
			batchBytes += queue.requests[count].byteCount
		}
		// The queue must not retain a request after its caller has released the request's memory.
		batch := queueBatch{queue: queue, requests: slices.Clone(queue.requests[:count])}
		clear(queue.requests[:count])
		queue.requests = queue.requests[count:]
		if batchBytes >= largeBatchBytes {
			go p.commitLarge(ctx, batch)
		} else {
			batches, byteCount = append(batches, batch), byteCount+batchBytes
		}
	}
	if len(batches) == 0 {
		p.committing = false
	}
	p.groupStartedAt = time.Now()
	return batches
}

// completeBatch updates a queue after a commit. Requests that were skipped because the feed was
// locked, usually by another process's commit, are requeued once. After a second skip they are
// committed in a separate goroutine, where waiting for the lock blocks no other organization. The
// caller holds mu.
func (p *Publisher) completeBatch(ctx context.Context, batch queueBatch) {
	var skipped []*publishRequest
	for _, request := range batch.requests {
		if request.isFinished() {
			batch.queue.byteCount -= request.byteCount
			p.queuedBytes -= request.byteCount
		} else {
			skipped = append(skipped, request)
		}
	}
	if len(skipped) == 0 {
		batch.queue.skipCount = 0
	} else if batch.queue.skipCount++; batch.queue.skipCount > 1 {
		go func() {
			p.commitBlocking(ctx, skipped, p.blockingCommitSlots)
			p.mu.Lock()
			defer p.mu.Unlock()
			p.completeBatch(ctx, queueBatch{queue: batch.queue, requests: skipped})
		}()
		return
	} else {
		batch.queue.requests = append(skipped, batch.queue.requests...)
	}
	if len(batch.queue.requests) > 0 {
		p.scheduleQueue(ctx, batch.queue)
	} else {
		delete(p.queues, batch.queue.organizationKey)
	}
}

// commitLarge commits batch outside any group, and then schedules the rest of its queue. If a group
// stalled meanwhile, the queue first pauses for twice as long as the commit took, so that most groups
// run without it however slow the disk is.
func (p *Publisher) commitLarge(ctx context.Context, batch queueBatch) {
	start := time.Now()
	p.commitBlocking(ctx, batch.requests, p.largeCommitSlots)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.groupStalledAt.After(start) || p.committing && time.Since(p.groupStartedAt) > stalledGroupTime {
		p.mu.Unlock()
		time.Sleep(min(2*time.Since(start), maxLargeCommitPause))
		p.mu.Lock()
	}
	p.completeBatch(ctx, batch)
}

// commitBlocking takes one of slots and finishes every request, waiting for feed locks if necessary.
func (p *Publisher) commitBlocking(ctx context.Context, requests []*publishRequest, slots chan struct{}) {
	slots <- struct{}{}
	defer func() { <-slots }()
	p.commit(ctx, requests, db.AllOrNothing)
	finishAll(requests, db.ErrOrganizationDeleted)
}
