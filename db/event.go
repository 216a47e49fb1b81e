package db

import (
	"context"

	"github.com/lib/pq"

	"github.com/hookline/hookline/internal/event"
)

// eventColumns is followed in each query by the event's data and its organization's
// ID, either of which may be NULL.
const eventColumns = `e.organization_key, e.position, e.recorded_at, e.created_at, e.id, e.type, e.api_version, e.branch_id,
	nullif(e.object_type, ''), nullif(e.object_id, ''), e.collection, e.tags, e.data_class, e.min_role, e.traceparent`

const fullEventColumns = eventColumns + `, e.data, (SELECT id FROM organizations WHERE key = e.organization_key)`

// eventFields returns the scan targets for fullEventColumns. The scan is positional
// because every delivered event is read through it.
func eventFields(e *event.Event) []any {
	organizationID := scanner[string](func(id string) error { e.OrganizationID = id; return nil })
	objectType := scanner[string](func(name string) error { e.Object = &event.Object{Type: name}; return nil })
	objectID := scanner[string](func(id string) error { e.Object.ID = id; return nil })
	return []any{&e.OrganizationKey, &e.Position, &e.RecordedAt, &e.CreatedAt, scanEventID(&e.ID), &e.Type,
		&e.APIVersion, &e.BranchID, objectType, objectID, &e.Collection, pq.Array(&e.Tags), &e.DataClass, &e.MinRole,
		&e.Traceparent, (*[]byte)(&e.Data), organizationID}
}

// atPosition ends a WHERE clause on events or deliveries whose first key column is already
// matched. It selects position as a range of one, in order, which only the primary key
// serves. Until a table has statistics, the plan for an equality can use another index
// with the same first column, and then reads the whole feed or log for each lookup.
func atPosition(position string) string {
	return `position BETWEEN ` + position + ` AND ` + position + ` ORDER BY position`
}

// ListEventsByID returns the events with the given IDs. It ignores unknown IDs.
// OrganizationID is empty for an event whose organization has been deleted.
func (db *DB) ListEventsByID(ctx context.Context, ids []event.ID) ([]*event.Event, error) {
	return db.queryRows(ctx, eventFields, `SELECT `+fullEventColumns+` FROM events e WHERE id = ANY ($1::uuid[]) AND `+eventsAreReplicated,
		encodeUUIDArray(ids, identity))
}

// A Range selects a contiguous part of one organization's feed.
type Range struct {
	OrganizationKey int64
	After, Through  int64 // feed positions: After is exclusive, Through inclusive
	Backward        bool
	Incarnation     int64 // if not zero, ListEventEntries returns nothing in any other; see Head

	// Indexed filters, ignored when empty.
	Types    []string
	ObjectID string

	Limit    int
	MaxBytes int // limits the total size of data; the event that reaches it is the last one returned
}

// AdvancePast returns the remainder of r after position, in r's direction.
func (r Range) AdvancePast(position int64) Range {
	if r.Backward {
		r.Through = position - 1
	} else {
		r.After = position
	}
	return r
}

// StartAt returns the remainder of r from position inclusive, in r's direction.
func (r Range) StartAt(position int64) Range {
	if r.Backward {
		return r.AdvancePast(position + 1)
	}
	return r.AdvancePast(position - 1)
}

// EmptyAtEnd returns the empty range at the end of r, in r's direction.
func (r Range) EmptyAtEnd() Range {
	if r.Backward {
		return r.AdvancePast(r.After + 1)
	}
	return r.AdvancePast(r.Through)
}

// ListEvents returns the first events of r, in r's direction, up to r.Limit and
// r.MaxBytes.
func (db *DB) ListEvents(ctx context.Context, r Range) ([]*event.Event, error) {
	args := arguments{r.OrganizationKey, r.After, r.Through, r.Limit, r.MaxBytes}
	order := ` ORDER BY position`
	if r.Backward {
		order += ` DESC`
	}
	subquery := `SELECT * FROM events WHERE organization_key = $1 AND position > $2 AND position <= $3`
	switch {
	case r.ObjectID != "":
		subquery += ` AND object_id <> '' AND object_id = ` + args.add(r.ObjectID)
	case len(r.Types) > 0:
		subquery = `SELECT e.* FROM (
			SELECT position FROM unnest(` + args.add(r.Types) + `::text[]) requested_type, LATERAL (
				SELECT position FROM events WHERE organization_key = $1 AND type = requested_type AND position > $2 AND position <= $3` + order + ` LIMIT $4
			) by_type` + order + ` LIMIT $4
		) matched, LATERAL (SELECT * FROM events WHERE organization_key = $1 AND ` + atPosition(`matched.position`) + ` LIMIT 1) e`
	}
	return db.queryRows(ctx, eventFields, `
		SELECT `+eventColumns+`, e.data, (SELECT id FROM organizations WHERE key = $1) FROM (
			SELECT *, sum(octet_length(data)) OVER (`+order+` ROWS UNBOUNDED PRECEDING) - octet_length(data) AS bytes_before
			FROM (`+subquery+order+` LIMIT $4) page
		) e WHERE bytes_before < $5 AND `+eventsAreReplicated+order, args...)
}
