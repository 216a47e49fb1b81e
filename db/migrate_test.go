package db

import (
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/hookline/hookline/internal/pgtest"
)

// newVersion1Fixture returns a database that has only the first migration.
func newVersion1Fixture(t *testing.T) sqlFixture {
	t.Helper()
	t.Parallel()
	f := openSQLFixture(t, pgtest.TCPURL(t))
	provider, err := newMigrationProvider(f.conn, defaultUpgradeGuard)
	f.requireNoError(err)
	_, err = provider.UpTo(t.Context(), 1)
	f.requireNoError(err)
	return f
}

func TestRenameMigrationNeitherRewritesNorScansLargeTables(t *testing.T) {
	f := newVersion1Fixture(t)
	script, err := migrations.ReadFile("migrations/002_rename_columns.sql")
	f.requireNoError(err)
	const listFiles = `SELECT string_agg(oid || ':' || relfilenode, ' ' ORDER BY oid) FROM pg_class WHERE relnamespace = 'public'::regnamespace`
	filesBefore := f.mustQuery[string](listFiles)

	// A new session has no unreported scans from the first migration.
	tx, err := openSQLFixture(t, f.url).conn.Begin()
	f.requireNoError(err)
	defer tx.Rollback()
	_, err = tx.Exec(string(script))
	f.requireNoError(err)
	var scannedTables string
	f.requireNoError(tx.QueryRow(`
		SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_stat_xact_user_tables WHERE seq_scan + idx_scan > 0`).Scan(&scannedTables))
	f.requireNoError(tx.Commit())

	f.assertEqual("scanned tables", scannedTables, "pending_deletions webhooks")
	f.assertEqual("files of all tables and indexes", f.mustQuery[string](listFiles), filesBefore)
	f.assertEqual("indexes and constraints with old names", f.mustQuery[string](`
		SELECT coalesce(string_agg(name, ' '), '') FROM (
			SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace
			UNION SELECT conname FROM pg_constraint WHERE connamespace = 'public'::regnamespace AND contype <> 'n'
		) objects (name) WHERE name ~ 'single_|marked|kept_since|owner|tallie|erasures'`), "")
}

func TestRenameMigrationConvertsStoredValues(t *testing.T) {
	f := newVersion1Fixture(t)
	rows, err := os.ReadFile("testdata/version1_rows.sql")
	f.requireNoError(err)
	f.mustExec(string(rows))

	f.requireNoError(migrate(t.Context(), f.url, fastUpgradeGuard))
	f.assertEqual("commands", f.mustQuery[string](`SELECT array_to_string(commands, ' ') FROM webhooks`),
		`{"action":"retry"} {"action":"manual_retry","delivery":{"nonce":-9223372036854775807}} {"action":"resume"}`)
	f.assertEqual("deletion kinds", f.mustQuery[string](`SELECT string_agg(kind, ' ' ORDER BY key) FROM pending_deletions`), "deliveries feed")
}

func TestConcurrentOpensMigrateOnce(t *testing.T) {
	for name, newFixture := range map[string]func(*testing.T) sqlFixture{
		"empty database": func(t *testing.T) sqlFixture { return openSQLFixture(t, pgtest.URL(t)) },
		"version 1":      newVersion1Fixture,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			var opens sync.WaitGroup
			for range 6 {
				opens.Go(func() {
					database, err := Open(t.Context(), f.url, 4)
					if err != nil {
						t.Error(err)
						return
					}
					t.Cleanup(func() { database.Close() })
				})
			}
			opens.Wait()
			f.assertEqual("applied migrations", f.countRows(migrationsTable), f.mustQuery[int](`SELECT count(DISTINCT version_id) FROM `+migrationsTable))
		})
	}
}

func TestOpenRejectsNewerSchema(t *testing.T) {
	f := newDBFixture(t)
	f.mustExec(`INSERT INTO hookline_migrations (version_id, is_applied) VALUES (9999, true)`)
	if _, err := Open(t.Context(), f.url, 4); err == nil || !strings.Contains(err.Error(), "run a newer Hookline") {
		t.Errorf("got %v, expected an error about the schema version", err)
	}
}

func TestApplicationNameDefaultsToHookline(t *testing.T) {
	f := openSQLFixture(t, pgtest.TCPURL(t))
	for parameter, expected := range map[string]string{"": "hookline", "&application_name=custom": "custom"} {
		pool, err := OpenPool(f.url+parameter, 1)
		f.requireNoError(err)
		var name string
		f.requireNoError(pool.Get(&name, `SHOW application_name`))
		f.requireNoError(pool.Close())
		f.assertEqual("application_name", name, expected)
	}
}
