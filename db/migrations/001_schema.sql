-- +goose Up

CREATE TABLE installation (
    single         boolean PRIMARY KEY DEFAULT true CHECK (single),
    key            uuid    NOT NULL DEFAULT gen_random_uuid(),
    policy         text    NOT NULL DEFAULT '',
    policy_version bigint  NOT NULL DEFAULT 0
);
INSERT INTO installation DEFAULT VALUES;

-- Everything refers to an organization by its random key, never by its ID,
-- which may be given out again after a deletion.
CREATE TABLE organizations (
    key          bigint           PRIMARY KEY,
    id           text COLLATE "C" NOT NULL UNIQUE,
    name         text             NOT NULL,
    plan         text             NOT NULL, -- empty: the policy's default
    admin_emails text[]           NOT NULL,
    created_at   timestamptz      NOT NULL DEFAULT now()
);
CREATE SEQUENCE organization_numbers;

-- A feed holds the positions above its floor, up to its head, with no gaps.
-- Publishing locks this row until it commits. Whoever else needs it locks it last.
CREATE TABLE feeds (
    organization_key bigint      PRIMARY KEY REFERENCES organizations ON DELETE CASCADE,
    head             bigint      NOT NULL DEFAULT 0,
    head_at          timestamptz NOT NULL DEFAULT now(),
    floor            bigint      NOT NULL DEFAULT 0,
    floor_at         timestamptz NOT NULL DEFAULT now(),
    version          bigint      NOT NULL DEFAULT 0,     -- raised by each change to one of its webhooks
    marked           boolean     NOT NULL DEFAULT false, -- a webhook may be behind the head
    kept_since       timestamptz NOT NULL DEFAULT now()  -- no event is older; retention moves it
) WITH (fillfactor = 50);
CREATE INDEX feeds_marked ON feeds (organization_key) WHERE marked;
CREATE INDEX feeds_kept_since ON feeds (kept_since);

CREATE TABLE published_types (
    organization_key bigint           NOT NULL REFERENCES feeds ON DELETE CASCADE,
    type             text COLLATE "C" NOT NULL,
    PRIMARY KEY (organization_key, type)
);

-- The three big tables (events, deliveries, tallies) have no foreign keys: the
-- checks would slow every write, and a cascade would be one unbounded delete.
-- Rows whose owner is gone are listed in erasures and deleted in batches.
CREATE TABLE events (
    organization_key bigint           NOT NULL,
    position         bigint           NOT NULL,
    recorded_at      timestamptz      NOT NULL, -- never decreases within a feed
    created_at       timestamptz      NOT NULL,
    id               uuid             NOT NULL UNIQUE,
    type             text COLLATE "C" NOT NULL,
    api_version      text             NOT NULL,
    branch_id        text             NOT NULL,
    object_type      text             NOT NULL,
    object_id        text COLLATE "C" NOT NULL,
    collection       text             NOT NULL,
    tags             text[],
    data_class       text             NOT NULL,
    min_role         text             NOT NULL,
    trace            text             NOT NULL,
    idempotency_key  text COLLATE "C" NOT NULL,
    fingerprint      bytea            NOT NULL,
    data             bytea            NOT NULL, -- jsonb would reorder keys and refuse \u0000
    PRIMARY KEY (organization_key, position)
);
CREATE INDEX events_type ON events (organization_key, type, position);
CREATE INDEX events_object ON events (organization_key, object_id, position) WHERE object_id <> '';
CREATE UNIQUE INDEX events_idempotency ON events (organization_key, idempotency_key) WHERE idempotency_key <> '';

-- The default compression is slower than the disk that it spares.
-- +goose StatementBegin
DO $$ BEGIN
    ALTER TABLE events ALTER data SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    ALTER TABLE events ALTER data SET STORAGE EXTERNAL;
END $$;
-- +goose StatementEnd

-- API keys, console links and sign-ins. A null organization means all of them.
CREATE TABLE credentials (
    id               text        PRIMARY KEY,
    kind             text        NOT NULL CHECK (kind IN ('key', 'link', 'session')),
    token_hash       bytea       NOT NULL UNIQUE,
    organization_key bigint      REFERENCES organizations ON DELETE CASCADE,
    name             text        NOT NULL,
    scopes           text[]      NOT NULL,
    role             text        NOT NULL CHECK (role IN ('VIEWER', 'EDITOR', 'ADMIN')),
    data_profile     text,
    collections      text[],
    created_at       timestamptz NOT NULL DEFAULT now(),
    expires_at       timestamptz CHECK (kind = 'key' OR expires_at IS NOT NULL)
);
CREATE INDEX credentials_organization ON credentials (organization_key, name);
CREATE INDEX credentials_expiry ON credentials (expires_at) WHERE kind <> 'key';

-- One row is the lease on all the webhooks that name it as their owner.
CREATE TABLE dispatchers (
    id         bigint      PRIMARY KEY,
    expires_at timestamptz NOT NULL,
    leaving    boolean     NOT NULL DEFAULT false
);

CREATE TABLE webhooks (
    id                         bigint      PRIMARY KEY,
    organization_key           bigint      NOT NULL REFERENCES organizations ON DELETE CASCADE,

    -- Written by mutations.
    name                       text        NOT NULL,
    url                        text        NOT NULL,
    event_types                text[]      NOT NULL,
    collections                text[],
    tags                       text[],
    condition                  text,
    role                       text        NOT NULL,
    data_profile               text,
    access_collections         text[],
    payload_mode               text        NOT NULL,
    header_names               text[]      NOT NULL,
    requests_per_second        float8,
    batch_size                 integer     NOT NULL,
    secrets                    bytea       NOT NULL,
    previous_secret_expires_at timestamptz,
    status                     text        NOT NULL CHECK (status IN ('ACTIVE', 'PAUSED', 'DISABLED')),
    status_reason              text        CHECK ((status = 'ACTIVE') = (status_reason IS NULL)),
    commands                   text[]      NOT NULL DEFAULT '{}', -- JSON, for the owner to apply in order
    created_at                 timestamptz NOT NULL DEFAULT now(),
    updated_at                 timestamptz NOT NULL DEFAULT now(),

    -- The lease.
    owner                      bigint      REFERENCES dispatchers,
    epoch                      bigint      NOT NULL DEFAULT 0,
    due_at                     timestamptz, -- null: only a new event needs a dispatcher
    unsure_until               bigint      NOT NULL DEFAULT 0, -- a lost owner may have sent up to this sequence

    -- Written by the owner alone.
    cursor                     bigint      NOT NULL,
    cursor_at                  timestamptz NOT NULL,
    sequence                   bigint      NOT NULL DEFAULT 0,
    rules                      bigint      NOT NULL DEFAULT 0,
    step                       bigint      NOT NULL DEFAULT 0,
    consecutive_failures       integer     NOT NULL DEFAULT 0,
    dead_letters               integer     NOT NULL DEFAULT 0,
    retries                    integer     NOT NULL DEFAULT 0,
    deferrals                  integer     NOT NULL DEFAULT 0,
    retry_at                   timestamptz,
    forced                     boolean     NOT NULL DEFAULT false,
    last_request_at            timestamptz,
    failing_since              timestamptz,
    tallies                    bytea       NOT NULL DEFAULT '',

    kept_since                 timestamptz NOT NULL DEFAULT now() -- no log entry is older; retention moves it
) WITH (fillfactor = 50);
CREATE INDEX webhooks_organization ON webhooks (organization_key);
CREATE INDEX webhooks_owner ON webhooks (owner) WHERE owner IS NOT NULL;
CREATE INDEX webhooks_due ON webhooks (due_at) WHERE owner IS NULL AND due_at IS NOT NULL;
CREATE INDEX webhooks_troubled ON webhooks (coalesce(failing_since, updated_at))
    WHERE status <> 'ACTIVE' OR failing_since IS NOT NULL;
CREATE INDEX webhooks_kept_since ON webhooks (kept_since);

CREATE TABLE deliveries (
    webhook_id bigint      NOT NULL,
    position   bigint      NOT NULL,
    nonce      bigint      NOT NULL,
    sequence   bigint      NOT NULL,
    created_at timestamptz NOT NULL,
    event_id   uuid        NOT NULL,
    thin       boolean     NOT NULL,
    kind       text        NOT NULL,
    status     text        NOT NULL,
    event_type text        NOT NULL,
    style      text        NOT NULL,
    note       text        NOT NULL,
    test_body  text        NOT NULL,
    attempts   bytea       NOT NULL, -- JSON
    PRIMARY KEY (webhook_id, position, nonce)
);
CREATE INDEX deliveries_log ON deliveries (webhook_id, created_at);
CREATE INDEX deliveries_unsuccessful ON deliveries (webhook_id, status, created_at) WHERE status <> 'SUCCEEDED';
CREATE INDEX deliveries_pending_tests ON deliveries (webhook_id, created_at) WHERE status = 'PENDING' AND kind = 'TEST';

-- The periods that have ended; the running ones are in webhooks.tallies.
CREATE TABLE tallies (
    webhook_id    bigint      NOT NULL,
    grain_seconds bigint      NOT NULL,
    start         timestamptz NOT NULL,
    counts        bytea       NOT NULL,
    PRIMARY KEY (webhook_id, grain_seconds, start)
);

-- An automatic stop, until its event is published and its email sent.
CREATE TABLE alerts (
    event_id   uuid        PRIMARY KEY,
    webhook_id bigint      NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    reason     text        NOT NULL,
    published  boolean     NOT NULL DEFAULT false,
    recipients text[], -- those still to be written to; null: the organization's admins
    tries      integer     NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now(),
    due_at     timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX alerts_due ON alerts (due_at);
CREATE INDEX alerts_webhook ON alerts (webhook_id);

CREATE TABLE erasures (
    kind text   NOT NULL CHECK (kind IN ('feed', 'log')),
    key  bigint NOT NULL, -- of an organization or a webhook
    PRIMARY KEY (kind, key)
);
