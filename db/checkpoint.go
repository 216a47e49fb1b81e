package db

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq/oid"

	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

// A Checkpoint contains a lease holder's changes since its previous checkpoint. DueAt and
// the deadlines in State are on the local clock, as in LeasedWebhook.
type Checkpoint struct {
	Lease
	BaseStateVersion   int64 // the stored state version to which the changes apply
	State              webhook.State
	Deliveries         []webhook.Delivery    // at most one element per delivery
	ClosedStatsBuckets []webhook.StatsBucket // buckets whose interval has ended
	CommandsApplied    int
	StopReason         webhook.Reason // non-empty to stop the webhook automatically
	NotifySubscribers  bool           // the checkpoint contains more than successful deliveries

	ShouldRelease bool      // release the lease
	DueAt         time.Time // when to claim the webhook after the release; zero to wait for a new event

	IsIgnored bool // set by CommitCheckpoints
}

// Merge adds the changes of next, the following checkpoint of the same lease, to c.
func (c *Checkpoint) Merge(next *Checkpoint) {
	c.State, c.ShouldRelease, c.DueAt = next.State, next.ShouldRelease, next.DueAt
	c.Deliveries = append(c.Deliveries, next.Deliveries...)
	c.ClosedStatsBuckets = append(c.ClosedStatsBuckets, next.ClosedStatsBuckets...)
	c.CommandsApplied += next.CommandsApplied
	c.StopReason = cmp.Or(next.StopReason, c.StopReason)
	c.NotifySubscribers = c.NotifySubscribers || next.NotifySubscribers
}

// CommitCheckpoints commits the checkpoints of many webhooks in one transaction. It
// ignores a checkpoint, and sets its IsIgnored, if it is already stored, if its lease is
// lost, or if a failover has rolled back the state, the commands or the event that it
// builds on. It does not wait for row locks: it returns the webhooks that were locked,
// whose checkpoints are not committed.
func (db *DB) CommitCheckpoints(ctx context.Context, checkpoints []*Checkpoint) (locked []webhook.ID, err error) {
	err = db.withPreparedTx(ctx, func(ctx context.Context, tx preparedTx) error {
		err := tx.prepared(ctx, lockWebhooks).SelectContext(ctx, &locked, encodeInt8Array(checkpoints, func(c *Checkpoint) webhook.ID { return c.WebhookID }))
		if err != nil {
			return err
		}
		checkpoints := slices.DeleteFunc(slices.Clone(checkpoints), func(c *Checkpoint) bool { return slices.Contains(locked, c.WebhookID) })
		updatedIDs, err := db.writeStates(ctx, tx, checkpoints)
		if err != nil {
			return err
		}
		var inserts, updates []*webhook.Delivery
		var buckets []closedStatsBucket
		for _, c := range checkpoints {
			_, isUpdated := slices.BinarySearch(updatedIDs, c.WebhookID)
			if c.IsIgnored = !isUpdated; c.IsIgnored {
				continue
			}
			for i := range c.Deliveries {
				if d := &c.Deliveries[i]; d.IsStored {
					updates = append(updates, d)
				} else {
					inserts = append(inserts, d)
				}
			}
			for i := range c.ClosedStatsBuckets {
				buckets = append(buckets, closedStatsBucket{c.WebhookID, &c.ClosedStatsBuckets[i]})
			}
			if err := stopWebhook(ctx, tx.Tx, c); err != nil {
				return err
			}
		}
		if err := writeDeliveries(ctx, tx, inserts, insertDeliveries); err != nil {
			return err
		}
		if err := writeDeliveries(ctx, tx, updates, upsertDeliveries); err != nil {
			return err
		}
		return writeStatsBuckets(ctx, tx, buckets)
	})
	return locked, err
}

// lockWebhooks locks the given webhooks, and returns those that another transaction
// has locked.
const lockWebhooks = `
	SELECT id FROM webhooks WHERE id = ANY (ARRAY(
		SELECT unnest($1::bigint[]) EXCEPT SELECT * FROM (SELECT id FROM webhooks WHERE id = ANY ($1::bigint[]) FOR NO KEY UPDATE SKIP LOCKED) acquired))`

// updateStates uses the primary key under every plan: the coalesce keeps the planner
// from choosing the partial index on dispatcher_id. A webhook that a concurrent
// mutation has made due stays due. The cursor advances only to an event that is
// stored with the same recorded_at, or has expired. retry_at is shown to users, so it
// excludes the statement's latency where the clock has not stepped, and is kept if only
// its conversion to and from a duration would change it.
var updateStates = `
	UPDATE webhooks w SET state_version = c.state_version, cursor = c.cursor, cursor_at = c.cursor_at, sequence = c.sequence, filter_hash = c.filter_hash,
		consecutive_failures = c.consecutive_failures, consecutive_dead_letters = c.consecutive_dead_letters, retries = c.retries, deferrals = c.deferrals,
		retry_at = CASE WHEN (c.consecutive_failures, c.deferrals) = (w.consecutive_failures, w.deferrals)
			AND delays.start + c.retry_delay - w.retry_at BETWEEN '-1 second' AND '1 second'
			THEN w.retry_at ELSE delays.start + c.retry_delay END,
		last_request_at = statement_timestamp() + c.last_request_delay,
		open_stats_buckets = c.open_stats_buckets, commands = w.commands[c.commands_applied + 1:],
		failing_since = CASE WHEN c.consecutive_failures > 0 OR c.deferrals > 0 OR c.deferral_delay > '0' THEN coalesce(w.failing_since, now()) END,
		dispatcher_id = CASE WHEN NOT c.release THEN w.dispatcher_id END, force_attempt = c.force_attempt,
		due_at = CASE WHEN w.due_at IS NULL THEN statement_timestamp() + c.due_delay ELSE now() END,
		deferred_until = statement_timestamp() + c.deferral_delay, is_feed_turn = c.is_feed_turn
	FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::timestamptz[], $6::bigint[], $7::bigint[], $8::bigint[],
		$9::bigint[], $10::bigint[], $11::bigint[], $12::interval[], $13::interval[], $14::bytea[], $15::bigint[],
		$16::boolean[], $17::interval[], $18::boolean[], $19::interval[], $20::boolean[], $21::bigint[], $22::bigint[])
		c (id, lease_epoch, state_version, cursor, cursor_at, sequence, filter_hash, consecutive_failures, consecutive_dead_letters, retries, deferrals, retry_delay,
		   last_request_delay, open_stats_buckets, commands_applied, release, due_delay, force_attempt, deferral_delay, is_feed_turn,
		   dispatcher_id, base_state_version),
		(SELECT CASE WHEN statement_timestamp() - $23::timestamptz BETWEEN '0' AND '1 second' THEN $23 ELSE statement_timestamp() END) delays (start)
	WHERE w.id = c.id AND w.lease_epoch = c.lease_epoch AND coalesce(w.dispatcher_id, 0) = c.dispatcher_id
		AND w.state_version = c.base_state_version AND cardinality(w.commands) >= c.commands_applied
		AND (c.cursor <= w.cursor
			OR c.cursor_at = (SELECT recorded_at FROM events WHERE organization_key = w.organization_key AND ` + atPosition(`c.cursor`) + ` LIMIT 1)
			OR c.cursor <= (SELECT low_watermark FROM feeds WHERE organization_key = w.organization_key))
	RETURNING w.id`

// writeStates returns the sorted IDs of the webhooks whose state it updated.
func (db *DB) writeStates(ctx context.Context, tx preparedTx, checkpoints []*Checkpoint) (updatedIDs []webhook.ID, err error) {
	type checkpoint = *Checkpoint
	now := time.Now()
	err = tx.prepared(ctx, updateStates).SelectContext(ctx, &updatedIDs,
		encodeInt8Array(checkpoints, func(c checkpoint) webhook.ID { return c.WebhookID }),
		encodeInt8Array(checkpoints, func(c checkpoint) int64 { return c.Epoch }),
		encodeInt8Array(checkpoints, func(c checkpoint) int64 { return c.State.StateVersion }),
		encodeInt8Array(checkpoints, func(c checkpoint) int64 { return c.State.Cursor }),
		encodeTimestampArray(checkpoints, func(c checkpoint) time.Time { return c.State.CursorAt }),
		encodeInt8Array(checkpoints, func(c checkpoint) int64 { return c.State.Sequence }),
		encodeInt8Array(checkpoints, func(c checkpoint) int64 { return c.State.FilterHash }),
		encodeInt8Array(checkpoints, func(c checkpoint) int { return c.State.ConsecutiveFailures }),
		encodeInt8Array(checkpoints, func(c checkpoint) int { return c.State.ConsecutiveDeadLetters }),
		encodeInt8Array(checkpoints, func(c checkpoint) int { return c.State.Retries }),
		encodeInt8Array(checkpoints, func(c checkpoint) int { return c.State.Deferrals }),
		encodeDelayArray(checkpoints, now, func(c checkpoint) time.Time { return c.State.RetryAt }),
		encodeDelayArray(checkpoints, now, func(c checkpoint) time.Time { return c.State.LastRequestAt }),
		encodeArray(oid.T_bytea, checkpoints, 128, func(buf []byte, c checkpoint) []byte {
			for i := range c.State.Stats {
				buf = c.State.Stats[i].Encode(buf)
			}
			return buf
		}),
		encodeInt8Array(checkpoints, func(c checkpoint) int { return c.CommandsApplied }),
		encodeBoolArray(checkpoints, func(c checkpoint) bool { return c.ShouldRelease }),
		encodeDelayArray(checkpoints, now, func(c checkpoint) time.Time { return c.DueAt }),
		encodeBoolArray(checkpoints, func(c checkpoint) bool { return c.State.ForceAttempt }),
		encodeDelayArray(checkpoints, now, func(c checkpoint) time.Time { return c.State.DeferredUntil }),
		encodeBoolArray(checkpoints, func(c checkpoint) bool { return c.State.IsFeedTurn }),
		encodeInt8Array(checkpoints, func(c checkpoint) int64 { return c.DispatcherID }),
		encodeInt8Array(checkpoints, func(c checkpoint) int64 { return c.BaseStateVersion }),
		db.toDatabaseTime(now))
	slices.Sort(updatedIDs)
	return updatedIDs, err
}

// stopWebhook applies c.StopReason and inserts the alert, unless a user has stopped
// the webhook or queued a command since the request was sent.
func stopWebhook(ctx context.Context, tx *sqlx.Tx, c *Checkpoint) error {
	if c.StopReason == "" {
		return nil
	}
	alertID := event.NewID()
	_, err := tx.ExecContext(ctx, `
		WITH stopped AS (
			UPDATE webhooks SET status = $2, status_reason = $3, updated_at = now()
			WHERE id = $1 AND status = 'ACTIVE' AND commands = '{}' RETURNING id
		)
		INSERT INTO alerts (event_id, webhook_id, reason) SELECT $4, id, $3 FROM stopped`,
		c.WebhookID, c.StopReason.Status(), c.StopReason, alertID[:])
	return err
}
