package db

import (
	"context"
	"errors"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
	"github.com/lib/pq/pqerror"
)

// OutboxSchema creates the outbox table in an application's database.
const OutboxSchema = `-- Hookline's outbox. Publish inside your own transaction with:
--   INSERT INTO hookline_outbox (event) VALUES ('{"organizationId":"481","type":"order.paid","data":{}}');
CREATE TABLE IF NOT EXISTS hookline_outbox (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    event      json NOT NULL, -- not jsonb, which would reorder the keys of data
    error      text,          -- why Hookline rejected the row; set it to NULL to retry
    created_at timestamptz NOT NULL DEFAULT now(),
    uuid       uuid NOT NULL DEFAULT gen_random_uuid(), -- the idempotency key, unless the event has one
    bytes      integer GENERATED ALWAYS AS (octet_length(event::text)) STORED
) WITH (vacuum_truncate = false); -- truncation would block your inserts

CREATE INDEX IF NOT EXISTS hookline_outbox_waiting ON hookline_outbox (id) WHERE error IS NULL;
`

// ErrNoOutbox reports that the application's database has no outbox table.
var ErrNoOutbox = errors.New("there is no table hookline_outbox on the search path; create it with the SQL that `hookline outbox-sql` prints")

// An Outbox is the outbox table in an application's database.
type Outbox struct{ pool *sqlx.DB }

// An OutboxRow is an event that an application has committed.
type OutboxRow struct {
	ID    int64
	UUID  string
	Event []byte // nil if it exceeds Drain's maxBytes

	// The outcome, set by the publish function. A row with neither is left unchanged.
	Published    bool
	ErrorMessage string
}

// OpenOutbox validates url. The connection is opened on first use.
func OpenOutbox(url string) (*Outbox, error) {
	pool, err := OpenPool(url, 1)
	if err != nil {
		return nil, err
	}
	return &Outbox{pool}, nil
}

// Close closes the connection.
func (o *Outbox) Close() error { return o.pool.Close() }

// Drain passes the oldest pending rows to publish, up to maxRows and maxBytes, and
// then stores the outcomes that publish set. It does nothing if no row is pending or
// another process is draining. If storing the outcomes fails, a later call passes the
// same rows again.
func (o *Outbox) Drain(ctx context.Context, maxRows, maxBytes int, publish func([]*OutboxRow)) error {
	ctx = context.WithoutCancel(ctx) // See DB.withConnection.
	var hasPending bool
	err := o.pool.GetContext(ctx, &hasPending, `SELECT min(id) IS NOT NULL FROM hookline_outbox WHERE error IS NULL`)
	if pq.As(err, pqerror.UndefinedTable) != nil {
		return ErrNoOutbox
	} else if err != nil || !hasPending {
		return err
	}

	tx, err := o.pool.BeginTxx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	rows, err := claimOutboxRows(ctx, tx, maxRows, maxBytes)
	if err != nil || len(rows) == 0 {
		return err
	}
	publish(rows)
	if err := storeOutboxOutcomes(ctx, tx, rows); err != nil {
		return err
	}
	return tx.Commit()
}

// claimOutboxRows keeps no high watermark, because an open transaction may later
// commit a lower ID than those returned.
func claimOutboxRows(ctx context.Context, tx *sqlx.Tx, maxRows, maxBytes int) (rows []*OutboxRow, err error) {
	// Take the lock in a separate statement, so that the next statement's snapshot
	// includes the previous holder's deletes. The first key is "hook" in ASCII.
	var locked bool
	err = tx.GetContext(ctx, &locked, `SELECT pg_try_advisory_xact_lock(x'686f6f6b'::int, 'hookline_outbox'::regclass::oid::int)`)
	if err != nil || !locked {
		return nil, err
	}
	err = tx.SelectContext(ctx, &rows, `
		SELECT id, uuid, CASE WHEN bytes <= $2::bigint THEN event END AS event
		FROM (
			SELECT id, uuid, bytes, event, sum(bytes) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) - bytes AS bytes_before
			FROM hookline_outbox WHERE error IS NULL ORDER BY id LIMIT $1
		) oldest
		WHERE bytes_before < $2::bigint ORDER BY id`, maxRows, maxBytes)
	return rows, err
}

func storeOutboxOutcomes(ctx context.Context, tx *sqlx.Tx, rows []*OutboxRow) error {
	var published, rejected []*OutboxRow
	for _, row := range rows {
		if row.Published {
			published = append(published, row)
		} else if row.ErrorMessage != "" {
			rejected = append(rejected, row)
		}
	}
	id := func(row *OutboxRow) int64 { return row.ID }
	// The message may quote the event, and a text column rejects NUL and invalid UTF-8.
	errorMessage := func(row *OutboxRow) string {
		return strings.ToValidUTF8(strings.ReplaceAll(row.ErrorMessage, "\x00", `\u0000`), "\uFFFD")
	}
	// Prepared for the reason given at preparedTx.
	stmt, err := tx.PrepareContext(ctx, `
		WITH deleted AS (DELETE FROM hookline_outbox WHERE id = ANY ($1::bigint[]))
		UPDATE hookline_outbox o SET error = rejected.error
		FROM unnest($2::bigint[], $3::text[]) rejected (id, error) WHERE o.id = rejected.id`)
	if err != nil {
		return err
	}
	defer stmt.Close()
	_, err = stmt.ExecContext(ctx, encodeInt8Array(published, id), encodeInt8Array(rejected, id), encodeTextArray(rejected, errorMessage))
	return err
}
