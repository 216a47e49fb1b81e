-- Rows of schema version 1 whose values the second migration converts.
INSERT INTO organizations VALUES (1, 'one', 'One', '', '{}');
INSERT INTO erasures VALUES ('log', 1), ('feed', 2);
INSERT INTO webhooks (id, organization_key, name, url, event_types, role, payload_mode, header_names, batch_size, secrets, status, cursor, cursor_at, commands)
VALUES (1, 1, '', '', '{}', 'ADMIN', 'FULL', '{}', 1, '', 'ACTIVE', 0, now(),
    ARRAY['{"action":"retry"}', '{"action":"retry_by_hand","delivery":{"nonce":-9223372036854775807}}', '{"action":"resume"}']);
