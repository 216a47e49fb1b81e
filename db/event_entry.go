package db

import (
	"context"
	"fmt"
	"uuid"

	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

// eventSizeSQL is [event.Event.EstimateSize] for the row e. It does not decompress the data.
var eventSizeSQL = fmt.Sprintf(`(%d + octet_length(e.data) + %d * coalesce(cardinality(e.tags), 0) + octet_length(concat(
	e.type, e.api_version, e.branch_id, e.collection, e.data_class, e.object_type, e.object_id, array_to_string(e.tags, ''))))`,
	event.OverheadBytes, event.TagOverheadBytes)

// An EventEntry is an event, or only its identity and size if it exceeds the reader's limit.
type EventEntry struct {
	ID       event.ID
	Position int64
	Size     int          // of the whole event
	Event    *event.Event // nil if it exceeds the limit
}

// InlineSize returns the memory that the entry itself holds.
func (e EventEntry) InlineSize() int {
	if e.Event == nil {
		return event.OverheadBytes
	}
	return e.Size
}

var (
	listEntriesSQL = formatEntriesQuery(`organization_key = $3 AND position > $4 AND position <= $5
		AND $7::bigint IN (0, ` + currentIncarnation + `) ORDER BY position LIMIT $6`)
	getEntrySQL = formatEntriesQuery(`id = $3`)
)

// formatEntriesQuery returns a query for the events that match condition. $1 limits the size of an
// inline event, and $2 the total InlineSize.
func formatEntriesQuery(condition string) string {
	return fmt.Sprintf(`
		SELECT `+fullEventColumns+`, size FROM (
			SELECT organization_key, position, recorded_at, created_at, id, type, api_version, branch_id, object_type, object_id,
				collection, data_class, min_role, traceparent, size,
				CASE WHEN size <= $1 THEN tags END AS tags, CASE WHEN size <= $1 THEN data END AS data,
				sum(CASE WHEN size <= $1 THEN size ELSE %d END) OVER (ORDER BY position ROWS UNBOUNDED PRECEDING) AS total_size
			FROM (SELECT *, %s AS size FROM events e WHERE %s) page
		) e WHERE total_size <= $2 AND `+eventsAreReplicated+` ORDER BY position`, event.OverheadBytes, eventSizeSQL, condition)
}

// ListEventEntries returns the first events of r, in feed order and unfiltered. Their total
// InlineSize never exceeds r.MaxBytes, which must be at least [event.OverheadBytes].
func (db *DB) ListEventEntries(ctx context.Context, r Range) ([]EventEntry, error) {
	return db.queryEntries(ctx, listEntriesSQL, r.MaxBytes, r.OrganizationKey, r.After, r.Through, r.Limit, r.Incarnation)
}

// GetEventEntry returns an entry whose InlineSize is at most maxBytes, or nil if the event does not exist.
func (db *DB) GetEventEntry(ctx context.Context, id event.ID, maxBytes int) (*EventEntry, error) {
	entries, err := db.queryEntries(ctx, getEntrySQL, maxBytes, uuid.UUID(id).String())
	if len(entries) == 0 {
		return nil, err
	}
	return &entries[0], err
}

func (db *DB) queryEntries(ctx context.Context, query string, maxBytes int, args ...any) ([]EventEntry, error) {
	type entryRow struct {
		event event.Event
		size  int
	}
	maxInlineBytes := min(maxBytes, event.MaxInlineBytes)
	rows, err := db.queryRows(ctx, func(row *entryRow) []any { return append(eventFields(&row.event), &row.size) },
		query, append([]any{maxInlineBytes, maxBytes}, args...)...)
	entries := make([]EventEntry, len(rows))
	for i, row := range rows {
		entries[i] = EventEntry{ID: row.event.ID, Position: row.event.Position, Size: row.size}
		if row.size <= maxInlineBytes {
			entries[i].Event = &row.event
		}
	}
	return entries, err
}

// MeasureRetryingDeliveries returns how many RETRYING deliveries a webhook has, and the size in
// bytes of their events and attempts.
func (db *DB) MeasureRetryingDeliveries(ctx context.Context, id webhook.ID) (count, size int, err error) {
	err = db.queryRow(ctx, []any{&count, &size}, `
		SELECT count(*), coalesce(sum(`+attemptsSizeSQL+` + coalesce((SELECT `+eventSizeSQL+` FROM events e WHERE e.id = d.event_id), 0)), 0)
		FROM deliveries d WHERE webhook_id = $1 AND status = 'RETRYING'`, id)
	return count, size, err
}
