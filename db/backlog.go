package db

import (
	"context"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

// A BacklogQuery selects the events after a webhook's cursor.
type BacklogQuery struct {
	Webhook *webhook.Webhook
	Types   []string // nil for all types
}

// A BacklogSummary is the result of a BacklogQuery.
type BacklogSummary struct {
	FirstPosition, LastPosition int64 // of the selected events; zero if there are none
	RedeliveryCount             int
	RedeliveryQueuedAt          time.Time // of the oldest queued redelivery
}

// ListBacklogSummaries returns one summary for each query, in order. It counts at
// most maxRedeliveries for each. Its cost does not depend on the number of events.
func (db *DB) ListBacklogSummaries(ctx context.Context, queries []*BacklogQuery, maxRedeliveries int) ([]*BacklogSummary, error) {
	const (
		ofAllTypes = `SELECT position FROM events WHERE w.types = '*' AND organization_key = w.organization_key`
		// With an equality, the planner could choose the primary key, and read the whole feed to find a rare type.
		ofOneType = `SELECT position FROM events WHERE organization_key = w.organization_key AND type BETWEEN requested_type AND requested_type`
	)
	fields := func(s *BacklogSummary) []any {
		return []any{&s.FirstPosition, &s.LastPosition, &s.RedeliveryCount, scanNullTime(&s.RedeliveryQueuedAt)}
	}
	return db.queryRows(ctx, fields, `
		SELECT coalesce(first_position, 0), coalesce(last_position, 0), redelivery_count, queued_at
		FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::text[]) WITH ORDINALITY w (id, organization_key, cursor, types, ordinal), LATERAL (
			SELECT min(position) AS first_position, max(position) AS last_position FROM (
				(`+ofAllTypes+` AND position > w.cursor ORDER BY position LIMIT 1) UNION ALL (`+ofAllTypes+` ORDER BY position DESC LIMIT 1)
				UNION ALL SELECT position FROM unnest(string_to_array(w.types, ' ')) requested_type, LATERAL (
					(`+ofOneType+` AND position > w.cursor ORDER BY type, position LIMIT 1) UNION ALL (`+ofOneType+` ORDER BY type DESC, position DESC LIMIT 1)
				) by_type
			) endpoints WHERE position > w.cursor
		) unsent, LATERAL (
			SELECT count(*) AS redelivery_count, min(created_at) AS queued_at FROM (
				SELECT created_at FROM deliveries WHERE webhook_id = w.id AND status = 'PENDING' AND kind = 'REDELIVERY' ORDER BY status, created_at LIMIT $5
			) queued
		) redeliveries ORDER BY ordinal`,
		encodeInt8Array(queries, func(q *BacklogQuery) webhook.ID { return q.Webhook.ID }),
		encodeInt8Array(queries, func(q *BacklogQuery) int64 { return q.Webhook.OrganizationKey }),
		encodeInt8Array(queries, func(q *BacklogQuery) int64 { return q.Webhook.Cursor }),
		encodeTextArray(queries, func(q *BacklogQuery) string {
			if q.Types == nil {
				return "*"
			}
			return strings.Join(q.Types, " ")
		}), maxRedeliveries)
}

// An EventGroup represents events that are equal in the metadata that filters read.
// Position and RecordedAt are those of its first event.
type EventGroup struct {
	event.Event
	Count int
}

// A Grouping says which events ListEventGroups must keep apart, besides those that
// differ in type, data class or minimum role.
type Grouping struct {
	ByCollection, ByTags bool    // if false, the field is empty in the result
	Boundaries           []int64 // sorted positions; no group has events both before one and from it on
}

// ListEventGroups aggregates the events from r.After to r.Through that have one of
// r.Types, or all if that is nil. It returns at most r.Limit groups, in no order.
func (db *DB) ListEventGroups(ctx context.Context, r Range, grouping Grouping) ([]*EventGroup, error) {
	args := arguments{r.OrganizationKey, r.After, r.Through, r.Limit, grouping.ByCollection, grouping.ByTags, encodeInt8Array(grouping.Boundaries, identity)}
	typeFilter := ""
	if r.Types != nil {
		typeFilter = ` AND type = ANY (` + args.add(r.Types) + `::text[])`
	}
	fields := func(g *EventGroup) []any {
		return []any{&g.Type, &g.DataClass, &g.MinRole, &g.Collection, pq.Array(&g.Tags), &g.Position, &g.RecordedAt, &g.Count}
	}
	return db.queryRows(ctx, fields, `
		SELECT type, data_class, min_role, CASE WHEN $5 THEN collection ELSE '' END, CASE WHEN $6 THEN tags END, min(position), min(recorded_at), count(*)
		FROM events WHERE organization_key = $1 AND position > $2 AND position <= $3`+typeFilter+`
		GROUP BY 1, 2, 3, 4, 5, width_bucket(position, $7::bigint[]) LIMIT $4`, args...)
}
