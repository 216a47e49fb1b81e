-- +goose Up

-- A URL's path and query may contain a token. SQL has no encryption key, so the
-- next process to start moves legacy_url into secrets, and sets origin.
ALTER TABLE webhooks RENAME url TO legacy_url;
ALTER TABLE webhooks ALTER legacy_url DROP NOT NULL, ADD origin text NOT NULL DEFAULT '';

-- The data key of deliveries.attempts, encrypted with the first encryption key.
ALTER TABLE installation ADD attempt_key bytea;

-- The primary key of deliveries up to which plaintext attempts have been
-- encrypted. The single row is deleted when the scan completes.
CREATE TABLE attempt_encryption_cursor (
    singleton  boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    webhook_id bigint  NOT NULL,
    position   bigint  NOT NULL,
    nonce      bigint  NOT NULL
);
INSERT INTO attempt_encryption_cursor (webhook_id, position, nonce) SELECT 0, 0, 0 WHERE EXISTS (SELECT FROM deliveries);
