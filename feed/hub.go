package feed

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/budget"
	"github.com/hookline/hookline/internal/telemetry"
)

// A Hub distributes events to the Tails of one process. The Tails of one organization share a NATS
// subscription and the decoded events.
type Hub struct {
	db     *db.DB
	bus    *bus.Bus
	source *Source
	log    *slog.Logger

	mu     sync.RWMutex
	groups map[int64]*subscriberGroup // by organization key
}

type subscriberGroup struct {
	tails       map[*Tail]struct{}
	unsubscribe context.CancelFunc
}

// NewHub returns a Hub whose Tails hold at most maxBytes of events together. The caller must call
// CheckHeads about once a second.
func NewHub(database *db.DB, eventBus *bus.Bus, maxBytes int, metrics *telemetry.Metrics, log *slog.Logger) *Hub {
	source := NewSource(database, NewEventCache(database, budget.New(maxBytes/2)), maxBytes/2, metrics)
	return &Hub{db: database, bus: eventBus, source: source, log: log, groups: map[int64]*subscriberGroup{}}
}

// Tail returns a Tail that starts after the given cursor, or at the feed's head if after is nil.
// The caller must close it.
func (h *Hub) Tail(ctx context.Context, organizationKey int64, after *Cursor) (*Tail, error) {
	feed, err := h.db.GetReplicatedFeed(ctx, organizationKey, 0)
	if err != nil {
		return nil, err
	}
	start := newCursor(organizationKey, feed.Head.Position, feed.Head.RecordedAt)
	if after != nil {
		if err := after.validate(ctx, h.db, feed); err != nil {
			return nil, err
		}
		if start = *after; start.Position < feed.LowWatermark {
			return nil, ErrCursorExpired
		}
	}
	t := &Tail{hub: h, follower: h.source.NewFollower(organizationKey, start.Position), cursor: start}
	t.follower.SetHead(feed.Head)
	h.registerTail(organizationKey, t)
	t.follower.InvalidateHead()
	return t, nil
}

func (h *Hub) registerTail(organizationKey int64, t *Tail) {
	h.mu.Lock()
	defer h.mu.Unlock()
	group := h.groups[organizationKey]
	if group == nil {
		ctx, cancel := context.WithCancel(context.Background())
		group = &subscriberGroup{tails: map[*Tail]struct{}{}, unsubscribe: cancel}
		h.groups[organizationKey] = group
		offerBatch := func(batch bus.EventBatch) {
			h.forEachTail(organizationKey, func(t *Tail) { t.follower.Offer(batch) })
		}
		invalidateHeads := func() {
			h.forEachTail(organizationKey, func(t *Tail) { t.follower.InvalidateHead() })
		}
		h.bus.OnEvents(ctx, organizationKey, offerBatch, invalidateHeads)
	}
	group.tails[t] = struct{}{}
}

func (h *Hub) unregisterTail(organizationKey int64, t *Tail) {
	h.mu.Lock()
	defer h.mu.Unlock()
	group := h.groups[organizationKey]
	delete(group.tails, t)
	if len(group.tails) == 0 {
		group.unsubscribe()
		delete(h.groups, organizationKey)
	}
}

func (h *Hub) forEachTail(organizationKey int64, visit func(*Tail)) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if group := h.groups[organizationKey]; group != nil {
		for t := range group.tails {
			visit(t)
		}
	}
}

// CheckHeads updates the head of every Tail with one query, in case a feed's last NATS message was
// lost or the feed was rolled back. Call it from one goroutine.
func (h *Hub) CheckHeads(ctx context.Context) error {
	h.mu.RLock()
	keys := slices.Collect(maps.Keys(h.groups))
	h.mu.RUnlock()
	if len(keys) == 0 {
		return nil
	}
	heads, err := h.db.ListHeads(ctx, keys)
	for _, head := range heads {
		h.forEachTail(head.OrganizationKey, func(t *Tail) { t.follower.CheckHead(*head) })
	}
	return err
}
