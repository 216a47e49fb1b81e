-- +goose Up

-- A lease expires when another dispatcher has seen the same renewal_token for ttl.
ALTER TABLE dispatchers
    DROP expires_at,
    ADD renewal_token bigint   NOT NULL DEFAULT 0,
    ADD ttl           interval NOT NULL DEFAULT '10 seconds',
    ADD is_expired    boolean  NOT NULL DEFAULT false;

-- The position of the first event after each correction of a clock that was ahead.
-- recorded_at decreases only at these positions.
ALTER TABLE feeds ADD clock_steps bigint[] NOT NULL DEFAULT '{}';

-- A failover could leave a cursor beyond its feed's head. Move it to the last
-- event that is not newer than the lost one.
UPDATE webhooks w SET due_at = now(), (cursor, cursor_at) = (
    (SELECT position, recorded_at FROM events WHERE organization_key = w.organization_key AND recorded_at <= w.cursor_at ORDER BY position DESC LIMIT 1)
    UNION ALL
    SELECT f.low_watermark, f.low_watermark_at
    ORDER BY 1 DESC LIMIT 1)
FROM feeds f WHERE f.organization_key = w.organization_key AND w.cursor > f.head;
