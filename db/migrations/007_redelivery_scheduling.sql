-- +goose Up

ALTER TABLE webhooks
    ADD deferred_until timestamptz,                 -- requested by Retry-After
    ADD is_feed_turn   boolean NOT NULL DEFAULT false; -- the last request was a redelivery

-- resumeWebhook(from: NOW) skips queued redeliveries itself. Do that for the commands that format 1 has queued.
UPDATE deliveries SET status = 'SKIPPED', note = 'Dropped with the backlog when the webhook was resumed from now.'
WHERE status = 'PENDING' AND kind = 'REDELIVERY'
    AND webhook_id IN (SELECT id FROM webhooks, unnest(commands) command WHERE command::json ->> 'action' = 'drop');
