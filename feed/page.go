package feed

import (
	"context"
	"slices"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/cpu"
	"github.com/hookline/hookline/internal/event"
)

// MaxPageBytes is the total size of event data at which a page is truncated.
const MaxPageBytes = 16 << 20

// ReadPage scans a bounded range of the feed, in chunks. If too few events in that range match, it
// returns a short page with a cursor from which to continue.
const (
	maxChunkEvents  = 1000
	minChunkBytes   = 1 << 20 // the first chunk is small, because it is read again if its memory is not free
	maxChunkBytes   = 4 << 20
	maxScanEvents   = 10_000
	maxScanBytes    = 4 * MaxPageBytes
	maxIndexedTypes = 64 // above this, a sequential scan is faster than merging index scans
)

// A Query selects a page of a feed.
type Query struct {
	OrganizationKey int64
	// Match rejects at least the events that the reader may not see.
	Match func(*event.Event) bool
	// Accept decides on each event that passes Match. It may be slow, and its error fails the read.
	Accept func(context.Context, *event.Event) (bool, error)
	// Meter is charged for the rejected events. Once it is exhausted, the page ends early.
	Meter *cpu.Meter

	// MatchType and ObjectID let an index skip events that Match would reject.
	MatchType func(string) bool // optional
	ObjectID  string

	After, Before *Cursor
	Since, Until  *time.Time
	Limit         int
	FromEnd       bool // return the last Limit events instead of the first
}

// A Page holds events in feed order, and a cursor for each direction.
type Page struct {
	Events               []*event.Event
	Start                *Cursor // nil if no event is in or before the page
	End                  Cursor
	HasPrevious, HasNext bool
}

// ReadPage returns the page that q selects. Paginating with its cursors never skips or repeats an
// event.
func ReadPage(ctx context.Context, database *db.DB, q Query) (*Page, error) {
	feed, err := database.GetFeed(ctx, q.OrganizationKey)
	if err != nil {
		return nil, err
	}
	fullRange, err := q.resolveRange(ctx, database, feed)
	if err != nil {
		return nil, err
	}
	events, remainder, err := q.scanRange(ctx, database, fullRange)
	if err != nil {
		return nil, err
	}

	// Retention may have deleted the start of the range during the scan.
	currentFeed, err := database.GetReplicatedFeed(ctx, q.OrganizationKey, q.getReplicatedPosition(events))
	if err != nil {
		return nil, err
	}
	if currentFeed.Head.Incarnation != feed.Head.Incarnation { // A failover may have invalidated the cursors.
		return ReadPage(ctx, database, q)
	}
	if q.After != nil && currentFeed.LowWatermark > q.After.Position {
		return nil, ErrCursorExpired
	}
	page := &Page{Events: slices.DeleteFunc(events, func(e *event.Event) bool { return e.Position <= currentFeed.LowWatermark })}

	hasMore, end := remainder.After < remainder.Through, fullRange.Through
	if q.FromEnd {
		slices.Reverse(page.Events)
		page.HasPrevious, page.HasNext = hasMore, q.Before != nil
	} else {
		page.HasPrevious, page.HasNext, end = q.After != nil && fullRange.After > currentFeed.LowWatermark, hasMore, remainder.After
	}
	if q.FromEnd && hasMore && remainder.Through < currentFeed.Head.Position {
		start, err := loadCursor(ctx, database, currentFeed, remainder.Through+1)
		if err != nil {
			return nil, err
		}
		page.Start = &start
	} else if len(page.Events) > 0 {
		page.Start = new(CursorOf(page.Events[0]))
	}
	page.End, err = loadCursor(ctx, database, currentFeed, max(end, currentFeed.LowWatermark))
	return page, err
}

// getReplicatedPosition returns a position that is known to be on the synchronous
// standby: that of the query's cursor, or of the last of the events that it read.
func (q Query) getReplicatedPosition(events []*event.Event) (position int64) {
	if q.After != nil {
		position = q.After.Position
	}
	for _, e := range events {
		position = max(position, e.Position)
	}
	return position
}

// resolveRange converts the query's cursors and times to a range of positions.
func (q Query) resolveRange(ctx context.Context, database *db.DB, feed db.Feed) (db.Range, error) {
	r := db.Range{OrganizationKey: q.OrganizationKey, After: feed.LowWatermark, Through: feed.Head.Position, Backward: q.FromEnd, ObjectID: q.ObjectID}
	if q.After != nil {
		if err := q.After.validate(ctx, database, feed); err != nil {
			return r, err
		}
		r.After = max(r.After, q.After.Position)
	}
	if q.Before != nil {
		if err := q.Before.validate(ctx, database, feed); err != nil {
			return r, err
		}
		r.Through = q.Before.Position - 1
	}
	if q.Since != nil {
		position, err := database.FindPositionBefore(ctx, q.OrganizationKey, *q.Since)
		if err != nil {
			return r, err
		}
		r.After = max(r.After, position)
	}
	if q.Until != nil {
		position, err := database.FindPositionBefore(ctx, q.OrganizationKey, *q.Until)
		if err != nil {
			return r, err
		}
		r.Through = min(r.Through, position)
	}
	r.Through = max(r.Through, r.After)
	return r, nil
}

// scanRange returns the first matching events of r, in its direction, and the remainder of r.
func (q Query) scanRange(ctx context.Context, database *db.DB, r db.Range) (events []*event.Event, remainder db.Range, err error) {
	if q.Meter.IsExhausted() {
		return nil, r, nil
	}
	if r, err = q.restrictTypes(ctx, database, r); err != nil {
		return nil, r, err
	}
	r.Limit, r.MaxBytes = q.Limit+1, minChunkBytes
	scannedCount, scannedBytes, matchedBytes := 0, 0, 0
	for r.After < r.Through && scannedCount < maxScanEvents && scannedBytes < maxScanBytes {
		chunk, err := database.ListEvents(ctx, r)
		if err != nil {
			return nil, r, err
		}
		chunkBytes := 0
		for _, e := range chunk {
			isMatch := q.Match(e)
			if isMatch && q.Meter.IsExhausted() { // The page ends only at a visible event, for the reason below.
				return events, r.StartAt(e.Position), nil
			}
			if isMatch, err = q.acceptOrCharge(ctx, e, isMatch); err != nil {
				return nil, r, err
			} else if isMatch {
				if matchedBytes += len(e.Data); len(events) == q.Limit || matchedBytes > MaxPageBytes {
					// A cursor at the last scanned event would disclose a hidden event that an index matched.
					return events, r.StartAt(e.Position), nil
				}
				events = append(events, e)
			}
			r = r.AdvancePast(e.Position)
			chunkBytes += len(e.Data)
		}
		if len(chunk) < r.Limit && chunkBytes < r.MaxBytes {
			return events, r.EmptyAtEnd(), nil
		}
		scannedCount, scannedBytes, r.Limit = scannedCount+len(chunk), scannedBytes+chunkBytes, min(4*r.Limit, maxChunkEvents)
		r.MaxBytes = min(2*r.MaxBytes, maxChunkBytes)
	}
	return events, r, nil
}

// acceptOrCharge applies Accept to e if isMatch, and charges for a rejected event.
func (q Query) acceptOrCharge(ctx context.Context, e *event.Event, isMatch bool) (bool, error) {
	if isMatch {
		if isAccepted, err := q.Accept(ctx, e); isAccepted || err != nil {
			return isAccepted, err
		}
	}
	return false, q.Meter.ChargeScan(ctx, 1, len(e.Data))
}

// restrictTypes limits r to the published types that q.MatchType accepts. It runs after the head
// was read, so the list includes every type in r.
func (q Query) restrictTypes(ctx context.Context, database *db.DB, r db.Range) (db.Range, error) {
	if q.MatchType == nil || r.After == r.Through {
		return r, nil
	}
	publishedTypes, err := database.ListPublishedTypes(ctx, q.OrganizationKey)
	matchingTypes := slices.DeleteFunc(slices.Clone(publishedTypes), func(name string) bool { return !q.MatchType(name) })
	if len(matchingTypes) == 0 {
		return r.EmptyAtEnd(), err
	}
	if len(matchingTypes) < len(publishedTypes) && len(matchingTypes) <= maxIndexedTypes {
		r.Types = matchingTypes
	}
	return r, nil
}
