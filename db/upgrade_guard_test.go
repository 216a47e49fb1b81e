package db

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"
)

var fastUpgradeGuard = upgradeGuard{probeDuration: time.Second, gracePeriod: 200 * time.Millisecond}

// version1Poll is the statement that every process of schema version 1 runs once a second.
const version1Poll = `SELECT policy, policy_version FROM installation WHERE single AND policy_version <> $1`

// startPolling runs query repeatedly until stop is called, each time followed
// by another statement, as on a busy connection.
func (f sqlFixture) startPolling(query string, args ...any) (stop func()) {
	f.t.Helper()
	f.mustExec(query, args...)
	ctx, cancel := context.WithCancel(f.t.Context())
	var poller sync.WaitGroup
	poller.Go(func() {
		for sleep(ctx, 20*time.Millisecond) == nil {
			f.conn.Exec(query, args...) // It fails after the migration.
			f.conn.Exec(`SELECT 1`)
		}
	})
	stop = func() { cancel(); poller.Wait(); f.conn.Close() }
	f.t.Cleanup(stop)
	return stop
}

// connectAsNewRole creates a role that is not a superuser, with the given privileges on all tables.
func (f sqlFixture) connectAsNewRole(privileges string) sqlFixture {
	f.t.Helper()
	role := "role_" + strings.ToLower(rand.Text())
	f.mustExec(`CREATE ROLE ` + role + ` LOGIN PASSWORD 'password'; GRANT ` + privileges + ` ON ALL TABLES IN SCHEMA public TO ` + role)
	parsed, err := url.Parse(f.url)
	f.requireNoError(err)
	parsed.User = url.UserPassword(role, "password")
	return openSQLFixture(f.t, parsed.String())
}

func (f sqlFixture) runGuard(guard upgradeGuard) error {
	conn, err := f.conn.Conn(f.t.Context())
	if err != nil {
		return err
	}
	defer conn.Close()
	return guard.check(f.t.Context(), conn)
}

func TestUpgradeGuardDetectsOlderProcess(t *testing.T) {
	for name, start := range map[string]func(admin, owner sqlFixture){
		"same role": func(_, owner sqlFixture) { openSQLFixture(owner.t, owner.url).startPolling(version1Poll, 0) },
		"custom application_name": func(_, owner sqlFixture) {
			openSQLFixture(owner.t, owner.url+"&application_name=psql").startPolling(version1Poll, 0)
		},
		"role with hidden statements": func(admin, _ sqlFixture) { admin.connectAsNewRole("ALL").startPolling(version1Poll, 0) },
		"suspended after a poll":      func(_, owner sqlFixture) { openSQLFixture(owner.t, owner.url).mustExec(version1Poll, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			admin := newVersion1Fixture(t)
			owner := admin.connectAsNewRole("ALL")
			start(admin, owner)
			guard := upgradeGuard{probeDuration: time.Minute, gracePeriod: fastUpgradeGuard.gracePeriod}
			if _, ok := errors.AsType[*olderProcessError](migrate(t.Context(), owner.url, guard)); !ok {
				t.Error("the older process was not detected")
			}
			admin.assertEqual("schema version", admin.mustQuery[int](`SELECT max(version_id) FROM `+migrationsTable), 1)
		})
	}
}

func TestUpgradeGuardIgnoresOtherSessions(t *testing.T) {
	admin := newVersion1Fixture(t)
	owner := admin.connectAsNewRole("ALL")
	const monitoringQuery = `SELECT pg_total_relation_size('installation')`
	openSQLFixture(t, owner.url).mustExec(`SELECT * FROM webhooks`)
	openSQLFixture(t, owner.url).startPolling(monitoringQuery)
	admin.connectAsNewRole("SELECT").startPolling(monitoringQuery)
	admin.requireNoError(owner.runGuard(fastUpgradeGuard))
}

func TestUpgradeGuardWaitsForSessions(t *testing.T) {
	for name, test := range map[string]struct {
		start func(sqlFixture) (stop func())
		guard upgradeGuard
	}{
		"stopping process": {
			start: func(f sqlFixture) func() { return f.startPolling(version1Poll, 0) },
			guard: upgradeGuard{probeDuration: time.Second, gracePeriod: time.Minute},
		},
		"pg_dump": {
			start: func(f sqlFixture) func() { return f.holdLocks(`LOCK TABLE installation, events IN ACCESS SHARE MODE`) },
			guard: upgradeGuard{probeDuration: time.Second},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newVersion1Fixture(t)
			stop := test.start(openSQLFixture(t, f.url))
			result := make(chan error, 1)
			go func() { result <- migrate(t.Context(), f.url, test.guard) }()

			f.waitForRows(`pg_stat_activity WHERE datname = current_database() AND application_name = 'hookline' AND query = 'ROLLBACK'`)
			f.assertEqual("schema version after the first probe", f.mustQuery[int](`SELECT max(version_id) FROM `+migrationsTable), 1)
			stop()
			f.requireNoError(<-result)
		})
	}
}
