package delivery_test

import (
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

func TestRetentionFailuresDoNotStopTheOtherDeletions(t *testing.T) {
	t.Parallel()
	const failingCount = 25 // more than one batch, of each kind
	api := serveAPI(t, "")
	db, dispatcher := openDatabase(t, api), startDispatcher(t, api)
	db.exec(`
		INSERT INTO organizations SELECT n, n::text, '', '', '{}' FROM generate_series(1, 26) n;
		INSERT INTO feeds (organization_key, head, oldest_retained_at) SELECT key, 1, to_timestamp(key) FROM organizations;
		INSERT INTO webhooks (id, organization_key, name, origin, event_types, role, payload_mode, header_names, batch_size, secrets, status, cursor, cursor_at, oldest_retained_at)
			SELECT key, key, '', '', '{}', 'ADMIN', 'FULL', '{}', 1, '', 'ACTIVE', 1, now(), to_timestamp(key) FROM organizations;
		INSERT INTO pending_deletions SELECT 'feed', 100 + key FROM organizations;
		INSERT INTO events SELECT key + added, 1, to_timestamp(0), now(), gen_random_uuid(), '', '', '', '', '', '', NULL, '', '', '', '', '', ''
			FROM organizations, unnest('{0,100}'::int[]) added;
		INSERT INTO deliveries SELECT id, 1, 1, 1, to_timestamp(0), gen_random_uuid(), false, 'EVENT', 'SUCCEEDED', '', '', '', '', '[]' FROM webhooks;
		CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'corrupted row'; END $$;
		CREATE TRIGGER fail BEFORE DELETE ON events FOR EACH ROW WHEN (OLD.organization_key % 100 <= 25) EXECUTE FUNCTION fail();
		CREATE TRIGGER fail BEFORE DELETE ON deliveries FOR EACH ROW WHEN (OLD.webhook_id <= 25) EXECUTE FUNCTION fail()`)

	harness.WaitUntil(t, "only the failing rows remain", func() bool {
		return db.countRows("events") == 2*failingCount && db.countRows("deliveries") == failingCount && db.countRows("pending_deletions") == failingCount
	})
	assertContains(t, "log", dispatcher.Log.String(), "corrupted row")
}
