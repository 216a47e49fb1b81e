package feed

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
)

// A commit is retried after a unique violation on an idempotency key, up to maxCommitAttempts, and
// after a connection failure within connectionRetryWindow, up to maxConnectionAttempts. The window
// excludes timeouts, which have already delayed the callers.
const (
	maxCommitAttempts     = 8
	maxConnectionAttempts = 2
	connectionRetryWindow = 2 * time.Second
)

type idempotencyKey struct {
	organizationKey int64
	key             string
}

func newIdempotencyKey(d *event.Draft) idempotencyKey {
	return idempotencyKey{d.OrganizationKey, d.IdempotencyKey}
}

// commit finishes every request, except those whose feed it could not lock.
func (p *Publisher) commit(ctx context.Context, requests []*publishRequest, locking db.Locking) {
	start := time.Now()
	for _, request := range requests {
		if request.isCancelled() {
			request.finish(errRequestCancelled)
		} else if start.Sub(request.queuedAt) > queueTimeout {
			request.finish(errQueueTimeout)
		}
	}
	for attempt := 1; ; attempt++ {
		requests = slices.DeleteFunc(slices.Clone(requests), (*publishRequest).isFinished)
		err := p.tryCommit(ctx, requests, locking, attempt > 1)
		unavailable := apierror.Is(err, apierror.Unavailable)
		switch {
		case err == nil:
		case errors.Is(err, db.ErrDuplicateEvent) && attempt < maxCommitAttempts,
			unavailable && attempt < maxConnectionAttempts && time.Since(start) < connectionRetryWindow:
			continue
		case !unavailable && len(requests) > 1: // Commit separately to isolate the request that PostgreSQL rejects.
			for _, request := range requests {
				p.commit(ctx, []*publishRequest{request}, locking)
			}
		default:
			finishAll(requests, err)
		}
		return
	}
}

// tryCommit appends the drafts that are not stored yet. If isRetry is set, the previous attempt
// may have committed, so it also looks up the drafts by ID.
func (p *Publisher) tryCommit(ctx context.Context, requests []*publishRequest, locking db.Locking, isRetry bool) error {
	existing, err := p.findExistingEvents(ctx, requests, isRetry)
	if err != nil {
		return err
	}
	var newDrafts []*event.Draft
	for _, request := range requests {
		newDrafts = existing.deduplicate(request, newDrafts)
	}
	if len(newDrafts) > 0 {
		for _, request := range requests {
			request.mayBeStored = true
		}
		newTypes := p.findNewTypes(newDrafts)
		heads, err := p.db.AppendEvents(ctx, newDrafts, newTypes, locking)
		if err != nil {
			return err
		}
		p.broadcastEvents(newDrafts, heads)
		p.cacheTypes(newTypes, heads)
	}
	for _, request := range requests {
		if !slices.ContainsFunc(request.events, func(e *event.Event) bool { return e.Position == 0 }) {
			request.finish(nil)
		}
	}
	return nil
}

// broadcastEvents passes the appended drafts to the coalescer, in one batch per feed.
func (p *Publisher) broadcastEvents(drafts []*event.Draft, heads map[int64]*db.Head) {
	batches := make([]bus.EventBatch, 0, len(heads))
	batchIndexes := make(map[int64]int, len(heads))
	for key, head := range heads {
		batchIndexes[key] = len(batches)
		batches = append(batches, bus.EventBatch{Head: *head})
	}
	appendedCount := 0
	for _, d := range drafts {
		if i, ok := batchIndexes[d.OrganizationKey]; ok {
			batches[i].Events = append(batches[i].Events, &d.Event)
			appendedCount++
		}
	}
	if appendedCount > 0 {
		p.metrics.Accepted.Add(float64(appendedCount))
		p.coalescer.add(batches)
	}
}

// An eventIndex holds the events that are already stored, and those that an earlier request of the
// same commit is about to store.
type eventIndex struct {
	byKey map[idempotencyKey]*event.Draft
	byID  map[event.ID]*event.Draft
}

func (p *Publisher) findExistingEvents(ctx context.Context, requests []*publishRequest, byID bool) (eventIndex, error) {
	var keyedDrafts, retriedDrafts []*event.Draft
	for _, request := range requests {
		for _, d := range request.drafts {
			if d.IdempotencyKey != "" {
				keyedDrafts = append(keyedDrafts, d)
			}
		}
		if byID {
			retriedDrafts = append(retriedDrafts, request.drafts...)
		}
	}
	if len(keyedDrafts)+len(retriedDrafts) == 0 {
		return eventIndex{}, nil
	}
	storedDrafts, err := p.db.FindExistingEvents(ctx, keyedDrafts, retriedDrafts)
	existing := eventIndex{byKey: make(map[idempotencyKey]*event.Draft, len(keyedDrafts)), byID: map[event.ID]*event.Draft{}}
	for _, d := range storedDrafts {
		// OrganizationID is empty if the organization is deleted and its rows are pending deletion. An
		// event is returned once for each draft with its key, and with data only if that draft matches.
		if d.OrganizationID != "" && (d.Data != nil || existing.byID[d.ID] == nil) {
			existing.byID[d.ID], existing.byKey[newIdempotencyKey(d)] = d, d
		}
	}
	return existing, err
}

// deduplicate sets request.events, and appends the request's unstored drafts to newDrafts. On an
// idempotency conflict it fails the request and appends nothing.
func (existing eventIndex) deduplicate(request *publishRequest, newDrafts []*event.Draft) []*event.Draft {
	initialCount := len(newDrafts)
	request.events = make([]*event.Event, len(request.drafts))
	for i, d := range request.drafts {
		original := existing.byID[d.ID]
		if original == nil && d.IdempotencyKey != "" {
			if original = existing.byKey[newIdempotencyKey(d)]; original == nil {
				existing.byKey[newIdempotencyKey(d)] = d
			}
		}
		if original == nil {
			original, newDrafts = d, append(newDrafts, d)
		}
		if !bytes.Equal(original.Fingerprint, d.Fingerprint) {
			for _, claimed := range newDrafts[initialCount:] {
				delete(existing.byKey, newIdempotencyKey(claimed))
			}
			request.finish(&BatchItemError{Index: i, Err: apierror.New(apierror.IdempotencyConflict,
				"The idempotency key %q was already used for an event with different content. Use a unique key for each event.", d.IdempotencyKey).At("idempotencyKey")})
			return newDrafts[:initialCount]
		}
		request.events[i] = &original.Event
	}
	return newDrafts
}
