package db

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

// A LogQuery selects a page of a webhook's log. Zero fields do not filter.
type LogQuery struct {
	Statuses     []webhook.DeliveryStatus
	EventTypes   []string
	EventID      *event.ID
	Since, Until *time.Time
	After        *LogPosition
	Limit        int
}

// A LogPosition is an entry's sort key in its delivery log, used as a pagination
// cursor.
type LogPosition struct {
	CreatedAt time.Time
	Nonce     int64
}

func (p LogPosition) String() string {
	return strconv.FormatInt(p.CreatedAt.UnixMicro(), 36) + "_" + strconv.FormatInt(p.Nonce, 36)
}

// ParseLogPosition parses the output of LogPosition.String, and reports whether text
// is valid.
func ParseLogPosition(text string) (LogPosition, bool) {
	timeText, nonceText, _ := strings.Cut(strings.TrimSpace(text), "_")
	micros, microsErr := strconv.ParseUint(timeText, 36, 56)
	nonce, nonceErr := strconv.ParseInt(nonceText, 36, 64)
	return LogPosition{CreatedAt: time.UnixMicro(int64(micros)), Nonce: nonce}, microsErr == nil && nonceErr == nil
}

// maxScanRows is the number of rows that one page may scan for a filter that has no
// index.
const maxScanRows = 50_000

// GetScanLowerBound returns the earliest creation time that q can reach within
// maxScanRows rows of each webhook's log, or nil if q needs no bound.
func (db *DB) GetScanLowerBound(ctx context.Context, ids []webhook.ID, q LogQuery) (*time.Time, error) {
	if q.EventTypes == nil || q.EventID != nil || q.Statuses != nil && !slices.Contains(q.Statuses, webhook.Succeeded) {
		return nil, nil
	}
	var after *time.Time
	if q.After != nil {
		after = &q.After.CreatedAt
	}
	return db.queryValue[*time.Time](ctx, `
		SELECT max(created_at) FROM unnest($1::bigint[]) requested_id, LATERAL (
			SELECT created_at FROM deliveries
			WHERE webhook_id = requested_id AND created_at < least($2, $3, 'infinity'::timestamptz) AND created_at >= greatest($4, '-infinity'::timestamptz)
			ORDER BY created_at DESC OFFSET $5 LIMIT 1
		) d`, encodeInt8Array(ids, identity), after, q.Until, q.Since, maxScanRows)
}

// ListDeliveries returns a page of each of the given webhooks' logs, newest first.
func (db *DB) ListDeliveries(ctx context.Context, ids []webhook.ID, q LogQuery) ([]*LogEntry, error) {
	args := arguments{encodeInt8Array(ids, identity), q.Limit}
	const orderAndLimit = ` ORDER BY created_at DESC, nonce DESC LIMIT $2`
	where := `webhook_id = requested_id`
	if q.EventTypes != nil {
		where += ` AND event_type = ANY (` + args.add(q.EventTypes) + `)`
	}
	if q.Since != nil {
		where += ` AND created_at >= ` + args.add(*q.Since)
	}
	if q.Until != nil {
		where += ` AND created_at < ` + args.add(*q.Until)
	}
	if q.After != nil {
		createdAt := args.add(q.After.CreatedAt)
		where += ` AND created_at <= ` + createdAt + ` AND (created_at < ` + createdAt + ` OR nonce < ` + args.add(q.After.Nonce) + `)`
	}

	table := `deliveries`
	if q.EventID != nil { // A test delivery's event is not in the feed, and has position 0.
		id := args.add(q.EventID[:]) + `::uuid`
		table = `(SELECT * FROM deliveries WHERE webhook_id = requested_id AND event_id = ` + id + `
			AND position = coalesce((SELECT position FROM events WHERE id = ` + id + `), 0) OFFSET 0) by_event`
	}
	subquery := `SELECT * FROM ` + table + ` WHERE ` + where
	switch {
	case slices.Contains(q.Statuses, webhook.Succeeded):
		subquery += ` AND status = ANY (` + args.add(encodeTextArray(q.Statuses, identity)) + `::text[])`
	case q.Statuses != nil: // Read each status separately from the partial index deliveries_unsuccessful.
		subquery = `SELECT by_status.* FROM unnest(` + args.add(encodeTextArray(q.Statuses, identity)) + `::text[]) requested_status,
			LATERAL (` + subquery + ` AND status = requested_status AND status <> 'SUCCEEDED'` + orderAndLimit + `) by_status`
	}
	return db.queryLogEntries(ctx, `SELECT d.* FROM unnest($1::bigint[]) requested_id, LATERAL (`+subquery+orderAndLimit+`) d`, args...)
}
