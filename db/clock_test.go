package db

import (
	"testing"
	"time"
)

func TestMigrationMovesBackACursorBeyondTheHead(t *testing.T) {
	f := newVersion1Fixture(t)
	f.mustExec(`
		INSERT INTO organizations VALUES (1, 'one', 'One', '', '{}');
		INSERT INTO feeds (organization_key, head) VALUES (1, 4);
		INSERT INTO events SELECT 1, n, to_timestamp(10 * n), now(), gen_random_uuid(), '', '', '', '', '', '', NULL, '', '', '', '', '', '' FROM generate_series(1, 4) n;
		INSERT INTO webhooks (id, organization_key, name, url, event_types, role, payload_mode, header_names, batch_size, secrets, status, cursor, cursor_at)
		SELECT id, 1, '', '', '{}', 'ADMIN', 'FULL', '{}', 1, '', 'ACTIVE', cursor, to_timestamp(seconds)
		FROM (VALUES (1, 4, 40), (2, 50, 25), (3, 50, 5)) v (id, cursor, seconds)`)

	f.requireNoError(migrate(t.Context(), f.url, fastUpgradeGuard))
	f.assertEqual("cursors", f.mustQuery[string](`SELECT string_agg(cursor::text, ' ' ORDER BY id) FROM webhooks`), "4 2 0")
}

func TestDelayScheduledBeforeAnUnobservedClockStepStartsAgain(t *testing.T) {
	f := newDBFixture(t)
	f.insertWebhooks(2)
	f.registerDispatchers(1)
	f.mustExec(`
		UPDATE webhooks SET last_request_at = now() + (id - 1) * interval '1 day';
		UPDATE webhooks SET retry_at = last_request_at + interval '1 hour', due_at = last_request_at + interval '1 hour'`)

	f.requireNoError(f.ResetDueTimes(t.Context(), false))
	leases := f.claimWebhooks(1)
	f.assertEqual("due webhooks", len(leases), 1)
	leased, err := f.GetLeasedWebhook(t.Context(), leases[2])
	f.requireNoError(err)
	f.assertEqual("remaining delay", time.Until(leased.RetryAt).Round(10*time.Minute), time.Hour)
}
