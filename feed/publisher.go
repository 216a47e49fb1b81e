package feed

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/telemetry"
)

// MaxEvents is the maximum number of events in one publish request.
const MaxEvents = 1000

// cacheCapacity is the maximum number of entries in each of a Publisher's caches.
const cacheCapacity = 100_000

// A BatchItemError identifies the event that caused a publish request to fail.
type BatchItemError struct {
	Index int
	Err   *apierror.Error
}

// WrapItemError wraps an [apierror.Error] in a BatchItemError for index. It returns any other
// error unchanged.
func WrapItemError(index int, err error) error {
	if apiErr, ok := errors.AsType[*apierror.Error](err); ok {
		return &BatchItemError{Index: index, Err: apiErr}
	}
	return err
}

func (e *BatchItemError) Error() string { return e.Err.Error() }
func (e *BatchItemError) Unwrap() error { return e.Err }

// A Publisher implements group commit without a timer: each commit includes the requests that were
// queued during the previous one. It is safe for concurrent use.
type Publisher struct {
	db                  *db.DB
	coalescer           *coalescer
	metrics             *telemetry.Metrics
	organizationKeys    *lru.Cache[string, int64]        // by organization ID
	publishedTypes      *lru.Cache[publishedType, int64] // the incarnation in which a type is known to be stored
	incarnation         atomic.Int64                     // of the database at the last commit
	largeCommitSlots    chan struct{}                    // semaphore
	blockingCommitSlots chan struct{}                    // semaphore

	mu          sync.Mutex
	queues      map[int64]*tenantQueue // by organization key
	readyQueues []*tenantQueue         // FIFO of the non-empty queues with no commit in progress
	queuedBytes int
	committing  bool

	groupStartedAt time.Time // of the current group, while committing is set
	groupStalledAt time.Time // when a group last took longer than stalledGroupTime
}

// NewPublisher returns a Publisher. It runs goroutines only while requests are queued.
func NewPublisher(database *db.DB, eventBus *bus.Bus, metrics *telemetry.Metrics) *Publisher {
	// lru.New fails only if the capacity is not positive.
	organizationKeys, _ := lru.New[string, int64](cacheCapacity)
	publishedTypes, _ := lru.New[publishedType, int64](cacheCapacity)
	return &Publisher{
		db:                  database,
		coalescer:           &coalescer{send: eventBus.PublishEvents},
		metrics:             metrics,
		organizationKeys:    organizationKeys,
		publishedTypes:      publishedTypes,
		largeCommitSlots:    make(chan struct{}, maxLargeCommits),
		blockingCommitSlots: make(chan struct{}, maxBlockingCommits),
		queues:              map[int64]*tenantQueue{},
	}
}

// Publish atomically appends drafts, in order, each to the feed of its OrganizationID, and returns
// once they are durable. For a draft whose idempotency key is already in use, it returns the
// existing event.
//
// After an [apierror.Unavailable] error, the events may or may not have been committed.
func (p *Publisher) Publish(ctx context.Context, drafts []*event.Draft) ([]*event.Event, error) {
	if len(drafts) == 0 {
		return nil, nil
	}
	for refreshCache := false; ; refreshCache = true {
		if err := p.resolveOrganizationKeys(ctx, drafts, refreshCache); err != nil {
			return nil, err
		}
		events, err := p.submitDrafts(ctx, drafts)
		if refreshCache || !errors.Is(err, db.ErrOrganizationDeleted) {
			return events, err
		}
	}
}

// PublishTo is like Publish, but appends every draft to the feed of o. It fails if o was deleted,
// even if a new organization has the same ID.
func (p *Publisher) PublishTo(ctx context.Context, o *db.Organization, drafts []*event.Draft) ([]*event.Event, error) {
	if len(drafts) == 0 {
		return nil, nil
	}
	for _, d := range drafts {
		d.OrganizationKey, d.OrganizationID = o.Key, o.ID
	}
	return p.submitDrafts(ctx, drafts)
}

// Flush passes all committed events that are buffered for coalescing to the bus.
func (p *Publisher) Flush() { p.coalescer.flush() }

// resolveOrganizationKeys sets each draft's OrganizationKey. A cached key is stale if its
// organization was deleted or recreated; refreshCache reloads the keys from the database.
func (p *Publisher) resolveOrganizationKeys(ctx context.Context, drafts []*event.Draft, refreshCache bool) error {
	if refreshCache {
		for _, d := range drafts {
			p.organizationKeys.Remove(d.OrganizationID)
		}
	}
	for i, d := range drafts {
		key, cached := p.organizationKeys.Get(d.OrganizationID)
		if !cached {
			o, err := p.db.GetOrganization(ctx, d.OrganizationID)
			if apierror.Is(err, apierror.NotFound) {
				return &BatchItemError{Index: i, Err: db.NotFound("organization", d.OrganizationID).At("organizationId")}
			} else if err != nil {
				return err
			}
			key = o.Key
			p.organizationKeys.Add(d.OrganizationID, key)
		}
		d.OrganizationKey = key
	}
	return nil
}

func (p *Publisher) submitDrafts(ctx context.Context, drafts []*event.Draft) ([]*event.Event, error) {
	request := newPublishRequest(ctx, drafts)
	key := drafts[0].OrganizationKey
	if slices.ContainsFunc(drafts, func(d *event.Draft) bool { return d.OrganizationKey != key }) {
		p.commitBlocking(ctx, []*publishRequest{request}, p.blockingCommitSlots)
	} else if err := p.enqueue(ctx, key, request); err != nil {
		return nil, err
	}
	<-request.done // Ignore ctx: the commit owns the drafts until it ends, which takes seconds at most.
	return request.events, request.err
}
