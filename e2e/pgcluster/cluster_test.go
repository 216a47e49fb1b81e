package pgcluster

import (
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/lib/pq"
)

func assertQueryResult(t *testing.T, url, query, expected string) {
	t.Helper()
	database, err := sql.Open("postgres", url)
	requireNoError(t, err)
	defer database.Close()
	var got string
	if err := database.QueryRow(query).Scan(&got); err != nil || got != expected {
		t.Fatalf("%s: got %q and error %v, expected %q", query, got, err, expected)
	}
}

func TestFailoverLosesOnlyUnreplicatedCommits(t *testing.T) {
	c := Start(t, Options{Replication: Synchronous})
	c.Primary.execute(`CREATE TABLE numbers AS SELECT 1 AS n`)
	c.CutReplication()
	blocked, primary := make(chan error), c.Primary
	go func() {
		_, err := primary.DB.Exec(`INSERT INTO numbers VALUES (2)`)
		blocked <- err
	}()
	c.Primary.waitForQuery(`SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'`)
	c.Failover()
	if err := <-blocked; err == nil {
		t.Error("a synchronous commit succeeded without the standby")
	}
	c.Primary.execute(`INSERT INTO numbers VALUES (3)`)

	c.RebuildStandby()
	c.RouteTo(c.Standby)
	assertQueryResult(t, c.URL(), `SHOW transaction_read_only`, "on")

	c.SetReplicationMode(Asynchronous)
	c.CutReplication()
	c.Primary.execute(`INSERT INTO numbers VALUES (4)`)
	c.Failover()
	assertQueryResult(t, c.URL(), `SELECT array_agg(n ORDER BY n) FROM numbers`, "{1,3}")
}

func TestClockOffsetAppliesToOpenSessions(t *testing.T) {
	server := Start(t, Options{}).Primary
	server.DB.SetMaxIdleConns(1)
	for _, offset := range []time.Duration{0, 24 * time.Hour, -time.Hour} {
		server.SetClockOffset(offset)
		var now time.Time
		before := time.Now().Truncate(time.Microsecond)
		requireNoError(t, server.DB.QueryRow(`SELECT now()`).Scan(&now))
		if actual := now.Add(-offset); actual.Before(before) || actual.After(time.Now()) {
			t.Errorf("now() is %v at %v, expected an offset of %v", now, before, offset)
		}
	}
}

func TestFullDiskFailsWritesUntilFreed(t *testing.T) {
	server := Start(t, Options{}).Primary
	server.execute(`CREATE TABLE numbers (n int)`)
	server.FillDisk()
	_, err := server.DB.Exec(`INSERT INTO numbers VALUES (1)`)
	if pqErr, ok := errors.AsType[*pq.Error](err); !ok || pqErr.Code.Name() != "disk_full" {
		t.Errorf("got error %v, expected disk_full", err)
	}
	server.FreeDisk()
	server.execute(`INSERT INTO numbers VALUES (2)`)
	server.Crash()
	server.Start()
	assertQueryResult(t, server.URL(), `SELECT array_agg(n) FROM numbers`, "{2}")
}
