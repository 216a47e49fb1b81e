package feed

import (
	"context"
	"errors"

	"github.com/hookline/hookline/internal/event"
)

// A Tail reads the events of a feed as they are appended. [Hub.Tail] creates it.
type Tail struct {
	hub      *Hub
	follower *Follower
	cursor   Cursor // of the last event returned by Next
}

// Next returns the next event, which the caller must drop before the next call. It returns nil at
// the head of the feed, or if the event must wait for memory; then wait on Notified.
func (t *Tail) Next(ctx context.Context) (*event.Event, error) {
	e, err := t.follower.Peek(ctx)
	for errors.Is(err, ErrHeadConflict) {
		if err = t.revalidateCursor(ctx); err == nil {
			e, err = t.follower.Peek(ctx)
		}
	}
	if _, expired := errors.AsType[*ExpiredError](err); expired {
		return nil, ErrCursorExpired
	}
	if e != nil {
		t.follower.Advance()
		t.cursor = CursorOf(e)
	}
	return e, err
}

// revalidateCursor resolves ErrHeadConflict, or fails if the event at the cursor was rolled back.
func (t *Tail) revalidateCursor(ctx context.Context) error {
	feed, err := t.hub.db.GetFeed(ctx, t.cursor.OrganizationKey)
	if err != nil {
		return err
	}
	switch err = t.cursor.validate(ctx, t.hub.db, feed); {
	case err == nil:
		t.follower.SetHead(feed.Head)
	case errors.Is(err, errFeedRestored):
		t.hub.log.Warn("the database has lost commits; ending a subscription whose cursor is invalid", "organization", feed.OrganizationID)
	}
	return err
}

// Notified returns a channel that is signalled when the result of Next may have changed.
func (t *Tail) Notified() <-chan struct{} { return t.follower.Notified() }

// Notify signals the Notified channel, for a reader that stopped before Next returned nil.
func (t *Tail) Notify() { t.follower.Notify() }

// Close removes t from its Hub. It must be called exactly once.
func (t *Tail) Close() {
	t.hub.unregisterTail(t.cursor.OrganizationKey, t)
	t.follower.Close()
}
