-- +goose Up

-- A rename changes only the catalog, so no statement here reads or rewrites
-- events, deliveries or attempt_stats.
ALTER TABLE installation RENAME single TO singleton;
ALTER TABLE installation RENAME CONSTRAINT installation_single_check TO installation_singleton_check;

ALTER TABLE feeds RENAME floor TO low_watermark;
ALTER TABLE feeds RENAME floor_at TO low_watermark_at;
ALTER TABLE feeds RENAME marked TO needs_dispatch;
ALTER TABLE feeds RENAME kept_since TO oldest_retained_at;
ALTER INDEX feeds_marked RENAME TO feeds_needs_dispatch;
ALTER INDEX feeds_kept_since RENAME TO feeds_oldest_retained_at;

ALTER TABLE events RENAME trace TO traceparent;

ALTER TABLE dispatchers RENAME leaving TO draining;

ALTER TABLE webhooks RENAME owner TO dispatcher_id;
ALTER TABLE webhooks RENAME epoch TO lease_epoch;
ALTER TABLE webhooks RENAME unsure_until TO max_unconfirmed_sequence;
ALTER TABLE webhooks RENAME rules TO filter_hash;
ALTER TABLE webhooks RENAME step TO state_version;
ALTER TABLE webhooks RENAME dead_letters TO consecutive_dead_letters;
ALTER TABLE webhooks RENAME forced TO force_attempt;
ALTER TABLE webhooks RENAME tallies TO open_stats_buckets;
ALTER TABLE webhooks RENAME kept_since TO oldest_retained_at;
ALTER TABLE webhooks RENAME CONSTRAINT webhooks_owner_fkey TO webhooks_dispatcher_id_fkey;
ALTER INDEX webhooks_owner RENAME TO webhooks_dispatcher;
ALTER INDEX webhooks_kept_since RENAME TO webhooks_oldest_retained_at;

-- A command's JSON contains no user-supplied text, so the string can only be its action.
UPDATE webhooks SET commands = replace(commands::text, 'retry_by_hand', 'manual_retry')::text[]
WHERE strpos(commands::text, 'retry_by_hand') > 0;

ALTER TABLE tallies RENAME TO attempt_stats;
ALTER TABLE attempt_stats RENAME grain_seconds TO resolution_seconds;
ALTER TABLE attempt_stats RENAME CONSTRAINT tallies_pkey TO attempt_stats_pkey;

ALTER TABLE alerts RENAME tries TO attempt_count;

ALTER TABLE erasures RENAME TO pending_deletions;
ALTER TABLE pending_deletions RENAME CONSTRAINT erasures_pkey TO pending_deletions_pkey;
ALTER TABLE pending_deletions DROP CONSTRAINT erasures_kind_check;
UPDATE pending_deletions SET kind = 'deliveries' WHERE kind = 'log';
ALTER TABLE pending_deletions ADD CONSTRAINT pending_deletions_kind_check CHECK (kind IN ('feed', 'deliveries'));
