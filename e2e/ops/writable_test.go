package ops

import (
	"crypto/rand"
	"net/http"
	"strings"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/e2e/ops/scrape"
	"github.com/hookline/hookline/e2e/pgcluster"
)

func TestStandbyConnectionsAreNeverUsed(t *testing.T) {
	t.Parallel()
	f := newClusterFixture(t, pgcluster.Options{Replication: pgcluster.Asynchronous})
	f.cluster.WaitForStandby()
	f.cluster.RouteTo(f.cluster.Standby)
	f.waitUntilNotReady("the server is read-only")
	f.expectUnavailable("publish", f.publishKeyedEvent(), "the server is read-only")

	f.cluster.Proxy.SetTarget(f.cluster.Primary.Addr) // Any connection to the standby stays open.
	f.expectRecovery()
	for range 20 {
		f.publish(f.api, 1)
	}
}

func TestPooledConnectionsAreDiscardedWhenServerBecomesReadOnly(t *testing.T) {
	t.Parallel()
	f := newClusterFixture(t, pgcluster.Options{Replication: pgcluster.Asynchronous})
	f.cluster.WaitForStandby()
	f.cluster.Promote()
	formerPrimary := f.cluster.Standby
	for _, statement := range []string{`ALTER SYSTEM SET default_transaction_read_only = on`, `SELECT pg_reload_conf()`} {
		if _, err := formerPrimary.DB.Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
	f.waitUntilNotReady("the server is read-only")

	f.cluster.Proxy.SetTarget(f.cluster.Primary.Addr)
	f.expectRecovery()
	for range 20 {
		f.api.CreateOrganization()
	}
	if count := f.queryInteger(`SELECT count(*) FROM organizations`); count != 21 {
		t.Errorf("the new primary has %d organizations, expected 21", count)
	}
}

func TestStartWaitsForWritableServer(t *testing.T) {
	t.Parallel()
	cluster := pgcluster.Start(t, pgcluster.Options{Replication: pgcluster.Asynchronous})
	cluster.RouteTo(cluster.Standby)
	process := spawnServer(t, cluster)
	process.WaitForOutput(t, `waiting for the database to become writable.*hot standby`)

	cluster.Promote()
	api := harness.NewClient(t, process.WaitForURL(t), harness.OperatorKey)
	c := newTenant(t, api)
	c.publish(api, 1)
	c.expectAllDelivered()
}

func TestFullDiskFailsReadinessUntilSpaceIsFreed(t *testing.T) {
	t.Parallel()
	f := newClusterFixture(t, pgcluster.Options{})
	f.cluster.Primary.FillDisk()
	input := harness.Vars{"organizationId": f.organization, "type": "order.paid", "data": harness.Vars{"text": strings.Repeat(rand.Text(), 1000)}}
	f.expectUnavailable("publish", f.api.Execute(harness.PublishEvent, harness.Vars{"in": input}, nil), "the disk is full")
	f.waitUntilNotReady("the disk is full")

	// Health checks alone must not restore readiness.
	const countRollbacks = `SELECT xact_rollback FROM pg_stat_database WHERE datname = current_database()`
	initialCount := f.queryInteger(countRollbacks)
	harness.WaitUntil(t, "two more health checks have failed", func() bool {
		if status, body := scrape.Get(f.api.URL + "/readyz"); status != http.StatusServiceUnavailable {
			t.Fatalf("/readyz returned %d %q while the disk was full", status, body)
		}
		return f.queryInteger(countRollbacks) >= initialCount+2
	})

	f.cluster.Primary.FreeDisk()
	f.expectRecovery()
	if count := f.queryInteger(`SELECT count(*) FROM pg_class WHERE relpersistence = 'u'`); count != 0 {
		t.Errorf("%d probe tables remain, expected 0", count)
	}
}
