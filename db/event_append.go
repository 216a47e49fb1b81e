package db

import (
	"context"
	"errors"
	"time"

	"github.com/lib/pq"
	"github.com/lib/pq/oid"
	"github.com/lib/pq/pqerror"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/event"
)

// ErrDuplicateEvent reports that an event's ID or idempotency key already exists. No event
// was appended.
var ErrDuplicateEvent = errors.New("an event with this ID or idempotency key exists")

// A Locking selects how AppendEvents handles a feed that another transaction has
// locked.
type Locking bool

const (
	// SkipLocked omits the events of a feed that is locked or deleted.
	SkipLocked Locking = false
	// AllOrNothing waits for the locks, and appends nothing if a feed is deleted.
	AllOrNothing Locking = true
)

// buildAppendStatement returns a single statement, so that appending takes one round
// trip and a suspended process cannot hold a feed's lock.
//
// recorded_at does not follow the database's clock backward, unless the local clock ($23)
// confirms that head_at is in the future. The position is then added to clock_steps. The
// tolerance exceeds lock_timeout, by which statement_timestamp() can precede head_at.
func buildAppendStatement(lockClause, precondition string) string {
	return `
	WITH locked AS MATERIALIZED (
		SELECT organization_key, head_at > greatest(statement_timestamp(), $23) + interval '5 seconds' AS is_future_dated
		FROM feeds WHERE organization_key = ANY ($1::bigint[]) ORDER BY organization_key ` + lockClause + `
	), f AS (
		UPDATE feeds f SET head = head + added.count, needs_dispatch = true,
			head_at = CASE WHEN is_future_dated THEN clock_timestamp() ELSE greatest(head_at, clock_timestamp()) END,
			clock_steps = CASE WHEN is_future_dated THEN clock_steps || head + 1 ELSE clock_steps END
		FROM unnest($1::bigint[], $2::bigint[]) added (key, count) JOIN locked ON locked.organization_key = added.key
		WHERE f.organization_key = added.key AND ` + precondition + `
		RETURNING f.organization_key, f.head, f.head_at, f.version, added.count
	), types AS (
		INSERT INTO published_types
		SELECT organization_key, type FROM (
			SELECT * FROM unnest($3::bigint[], $4::text[])
			UNION ALL
			SELECT * FROM unnest($5::bigint[], $9::text[]) WHERE $22::bigint <> ` + currentIncarnation + `
		) t (organization_key, type) JOIN f USING (organization_key)
		ON CONFLICT DO NOTHING
	), inserted AS (
		INSERT INTO events (organization_key, position, recorded_at, created_at, id, type, api_version, branch_id, object_type,
			object_id, collection, tags, data_class, min_role, traceparent, idempotency_key, fingerprint, data)
		SELECT organization_key, f.head - f.count + e.ordinal, f.head_at, coalesce(e.created_at, f.head_at), id, type, api_version,
			branch_id, object_type, object_id, collection, nullif(tags, '')::text[], data_class, min_role, traceparent, idempotency_key, fingerprint, data
		FROM (
			SELECT unnest($5::bigint[]) organization_key, unnest($6::bigint[]) ordinal, unnest($7::timestamptz[]) created_at,
				unnest($8::uuid[]) id, unnest($9::text[]) type, unnest($10::text[]) api_version, unnest($11::text[]) branch_id,
				unnest($12::text[]) object_type, unnest($13::text[]) object_id, unnest($14::text[]) collection, unnest($15::text[]) tags,
				unnest($16::text[]) data_class, unnest($17::text[]) min_role, unnest($18::text[]) traceparent,
				unnest($19::text[]) idempotency_key, unnest($20::bytea[]) fingerprint, unnest($21::bytea[]) AS data
		) e JOIN f USING (organization_key)
	)
	SELECT ` + headColumns + ` FROM f`
}

var appendStatements = map[Locking]string{
	SkipLocked:   buildAppendStatement(`FOR NO KEY UPDATE SKIP LOCKED`, `true`),
	AllOrNothing: buildAppendStatement(`FOR NO KEY UPDATE`, `(SELECT count(*) FROM locked) = cardinality($1::bigint[])`),
}

// NewTypes lists the drafts whose type may be new to their organization. It applies only
// in the given incarnation; in any other, every draft's type may be new.
type NewTypes struct {
	Drafts      []*event.Draft
	Incarnation int64
}

// AppendEvents commits drafts to their feeds in order, and returns the new heads of
// the updated feeds by organization key. It sets the position and timestamps of each
// appended draft.
func (db *DB) AppendEvents(ctx context.Context, drafts []*event.Draft, newTypes NewTypes, locking Locking) (map[int64]*Head, error) {
	type draft = *event.Draft
	var keys []int64
	counts, ordinals, dataBytes := map[int64]int64{}, make([]int64, len(drafts)), 0
	for i, d := range drafts {
		if counts[d.OrganizationKey]++; counts[d.OrganizationKey] == 1 {
			keys = append(keys, d.OrganizationKey)
		}
		ordinals[i] = counts[d.OrganizationKey]
		dataBytes += len(d.Data)
	}
	organizationKey := func(d draft) int64 { return d.OrganizationKey }
	eventType := func(d draft) string { return d.Type }

	updatedHeads, err := db.queryRows(ctx, headFields, appendStatements[locking],
		encodeInt8Array(keys, identity), encodeInt8Array(keys, func(key int64) int64 { return counts[key] }),
		encodeInt8Array(newTypes.Drafts, organizationKey), encodeTextArray(newTypes.Drafts, eventType),
		encodeInt8Array(drafts, organizationKey), encodeInt8Array(ordinals, identity),
		encodeTimestampArray(drafts, func(d draft) time.Time { return d.CreatedAt }),
		encodeUUIDArray(drafts, func(d draft) event.ID { return d.ID }),
		encodeTextArray(drafts, eventType),
		encodeTextArray(drafts, func(d draft) string { return d.APIVersion }),
		encodeTextArray(drafts, func(d draft) string { return d.BranchID }),
		encodeTextArray(drafts, func(d draft) string { return getObject(d).Type }),
		encodeTextArray(drafts, func(d draft) string { return getObject(d).ID }),
		encodeTextArray(drafts, func(d draft) string { return d.Collection }),
		encodeTextArray(drafts, formatTagsLiteral),
		encodeTextArray(drafts, func(d draft) string { return d.DataClass }),
		encodeTextArray(drafts, func(d draft) access.Role { return d.MinRole }),
		encodeTextArray(drafts, func(d draft) string { return d.Traceparent }),
		encodeTextArray(drafts, func(d draft) string { return d.IdempotencyKey }),
		encodeFingerprints(drafts),
		encodeArray(oid.T_bytea, drafts, dataBytes/len(drafts)+1, func(buf []byte, d draft) []byte { return append(buf, d.Data...) }),
		newTypes.Incarnation, time.Now())
	if pq.As(err, pqerror.UniqueViolation) != nil {
		return nil, ErrDuplicateEvent
	} else if err != nil {
		return nil, err
	}

	heads := make(map[int64]*Head, len(updatedHeads))
	for _, head := range updatedHeads {
		heads[head.OrganizationKey] = head
	}
	for i, d := range drafts {
		if head := heads[d.OrganizationKey]; head != nil {
			d.Position, d.RecordedAt = head.Position-counts[d.OrganizationKey]+ordinals[i], head.RecordedAt
			if d.CreatedAt.IsZero() {
				d.CreatedAt = d.RecordedAt
			}
		}
	}
	return heads, nil
}

func encodeFingerprints(drafts []*event.Draft) []byte {
	return encodeArray(oid.T_bytea, drafts, 0, func(buf []byte, d *event.Draft) []byte { return append(buf, d.Fingerprint...) })
}

func getObject(d *event.Draft) event.Object {
	if d.Object == nil {
		return event.Object{}
	}
	return *d.Object
}

// formatTagsLiteral returns d.Tags as an array literal, because a PostgreSQL array
// cannot contain arrays of different lengths.
func formatTagsLiteral(d *event.Draft) string {
	if len(d.Tags) == 0 {
		return ""
	}
	literal, _ := pq.StringArray(d.Tags).Value() // Value never fails for a StringArray.
	return literal.(string)
}

// FindExistingEvents returns the stored events that have the idempotency key of a
// draft in byKey, or the ID of a draft in byID. They are as durable as appended events.
//
// Data is nil if the fingerprints differ, so the result is about as large as the drafts.
func (db *DB) FindExistingEvents(ctx context.Context, byKey, byID []*event.Draft) ([]*event.Draft, error) {
	type draft = *event.Draft
	const keyColumns = `, e.idempotency_key, e.fingerprint`
	fields := func(d draft) []any { return append(eventFields(&d.Event), &d.IdempotencyKey, &d.Fingerprint) }
	return db.queryRows(ctx, fields, `
		SELECT `+eventColumns+`, CASE WHEN e.fingerprint = requested.fingerprint THEN e.data END,
			(SELECT id FROM organizations WHERE key = e.organization_key)`+keyColumns+`
		FROM unnest($1::bigint[], $2::text[], $4::bytea[]) requested (organization_key, key, fingerprint), LATERAL (
			SELECT * FROM events WHERE organization_key = requested.organization_key AND idempotency_key = requested.key AND idempotency_key <> '' LIMIT 1
		) e WHERE `+eventsAreReplicated+`
		UNION ALL
		SELECT `+fullEventColumns+keyColumns+` FROM events e WHERE id = ANY ($3::uuid[]) AND `+eventsAreReplicated,
		encodeInt8Array(byKey, func(d draft) int64 { return d.OrganizationKey }),
		encodeTextArray(byKey, func(d draft) string { return d.IdempotencyKey }),
		encodeUUIDArray(byID, func(d draft) event.ID { return d.ID }),
		encodeFingerprints(byKey))
}
