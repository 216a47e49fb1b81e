package service

import (
	"context"
	"sync"

	"github.com/hookline/hookline/internal/apierror"
)

const (
	maxQueuedUpdates = 10_000
	updateBatchSize  = 200
)

var errQueueOverflow = apierror.New(apierror.Unavailable,
	"More than %d updates are waiting for this subscription to read them. Subscribe again, and query the current state.", maxQueuedUpdates)

// An updateQueue holds the IDs of the resources that have changed since a
// subscriber last read. It fails permanently above maxQueuedUpdates.
type updateQueue[ID comparable] struct {
	readable chan struct{}

	mu         sync.Mutex
	ids        []ID
	overflowed bool
}

func newUpdateQueue[ID comparable]() *updateQueue[ID] {
	return &updateQueue[ID]{readable: make(chan struct{}, 1)}
}

func (q *updateQueue[ID]) push(ids ...ID) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.ids = append(q.ids, ids...); len(q.ids) > maxQueuedUpdates {
		q.ids, q.overflowed = nil, true
	}
	q.signalReadable()
}

// popBatch removes up to updateBatchSize of the oldest IDs, and returns them deduplicated.
func (q *updateQueue[ID]) popBatch() ([]ID, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.overflowed {
		return nil, errQueueOverflow
	}
	batch := q.ids[:min(len(q.ids), updateBatchSize)]
	if q.ids = q.ids[len(batch):]; len(q.ids) > 0 {
		q.signalReadable()
	}
	return deduplicate(batch), nil
}

// loadBatch pops a batch of IDs and loads their resources. If load fails, the IDs are queued again.
func (q *updateQueue[ID]) loadBatch[T any](ctx context.Context, load func(context.Context, ...ID) ([]T, error)) ([]T, error) {
	ids, err := q.popBatch()
	if len(ids) == 0 {
		return nil, err
	}
	resources, err := load(ctx, ids...)
	if err != nil {
		q.push(ids...)
		return nil, err
	}
	return resources, nil
}

func (q *updateQueue[ID]) signalReadable() {
	select {
	case q.readable <- struct{}{}:
	default:
	}
}
