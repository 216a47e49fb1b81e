package chaos

import (
	"database/sql"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/hookline/hookline/e2e/pgcluster"
)

// A postgresNode is a primary with a synchronous standby. As a node, it is the current primary.
type postgresNode struct {
	*pgcluster.Cluster
	t         testing.TB
	servers   []*pgcluster.Server // in a fixed order, regardless of their roles
	failovers []failover
}

func startPostgres(t *testing.T) *postgresNode {
	p := &postgresNode{t: goroutineTB{t}}
	p.Cluster = pgcluster.Start(p.t, pgcluster.Options{
		Replication: pgcluster.Synchronous,
		// Hookline must override synchronous_commit for its own sessions.
		Settings: []string{"max_connections=200", "shared_buffers=128MB", "wal_keep_size=256MB", "synchronous_commit=off"},
	})
	p.servers = []*pgcluster.Server{p.Primary, p.Standby}
	return p
}

// A goroutineTB may be used on any goroutine: a fatal error ends only the calling one.
type goroutineTB struct{ testing.TB }

func (t goroutineTB) Fatal(arguments ...any) {
	t.Helper()
	t.Error(arguments...)
	runtime.Goexit()
}

func (t goroutineTB) Fatalf(format string, arguments ...any) {
	t.Helper()
	t.Errorf(format, arguments...)
	runtime.Goexit()
}

func (p *postgresNode) start() { p.Primary.Start() }

func (p *postgresNode) stop(signal syscall.Signal) {
	if signal == syscall.SIGKILL {
		p.Primary.Crash()
	} else {
		p.Primary.Stop()
	}
}

func (p *postgresNode) freeze() (resume func()) { return p.Primary.Freeze() }

func (p *postgresNode) listFaults() []fault {
	faults := append(listNodeFaults("postgres", p),
		fault{kind: "route to the standby", inject: p.routeToStandby},
		fault{kind: "fill the disk", inject: p.fillDisk},
		fault{kind: "crash and fail over", inject: p.crashPrimary},
		fault{kind: "cut replication, terminate the waiting backends and fail over", inject: p.newCutInjector(p.terminateWaitingBackends)},
		fault{kind: "cut replication, restart the primary and fail over", inject: p.newCutInjector(p.restartPrimary)},
		fault{kind: "fail over to a lagging standby", inject: p.makeStandbyLag},
	)
	for i := range faults {
		faults[i].target, faults[i].mayCauseDuplicates = "postgres", true
	}
	return faults
}

// listClockFaults returns faults that step a clock when they start and again when they end.
func (p *postgresNode) listClockFaults() []fault {
	newStepInjector := func(offsets ...time.Duration) func() func() {
		return func() func() {
			for i, server := range p.servers {
				server.SetClockOffset(offsets[i])
			}
			return func() {
				for _, server := range p.servers {
					server.SetClockOffset(0)
				}
			}
		}
	}
	const target = "postgres clock"
	return []fault{
		{target: target, kind: "step 15 s ahead", inject: newStepInjector(15*time.Second, 15*time.Second)},
		{target: target, kind: "step a day ahead", inject: newStepInjector(24*time.Hour, 24*time.Hour)},
		{target: target, kind: "step a minute behind", inject: newStepInjector(-time.Minute, -time.Minute)},
		{
			target: target, kind: "skew the servers a minute ahead and behind", duration: leaseExpiryDuration,
			inject: newStepInjector(time.Minute, -time.Minute),
		},
	}
}

// routeToStandby leaves the connections to the standby open when it ends, as a DNS change does.
func (p *postgresNode) routeToStandby() (restore func()) {
	p.RouteTo(p.Standby)
	return func() { p.Proxy.SetTarget(p.Primary.Addr) }
}

func (p *postgresNode) fillDisk() (restore func()) {
	p.Primary.FillDisk()
	return p.Primary.FreeDisk
}

func (p *postgresNode) crashPrimary() (restore func()) {
	start := time.Now()
	p.Primary.Crash()
	return func() { p.failOver(start, false) }
}

// newCutInjector returns an inject function that cuts synchronous replication. Before the failover,
// exposeCommits makes the blocked commits visible on the primary, where retried calls find them.
func (p *postgresNode) newCutInjector(exposeCommits func()) func() func() {
	return func() func() {
		start := time.Now()
		p.CutReplication()
		return func() {
			exposeCommits()
			time.Sleep(time.Second) // for the retries
			p.failOver(start, false)
		}
	}
}

func (p *postgresNode) terminateWaitingBackends() {
	if _, err := p.Primary.DB.Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`); err != nil {
		p.t.Error(err)
	}
}

func (p *postgresNode) restartPrimary() {
	p.Primary.Crash()
	p.Primary.Start()
}

func (p *postgresNode) makeStandbyLag() (restore func()) {
	p.SetReplicationMode(pgcluster.Asynchronous)
	start := time.Now()
	p.WaitForStandby()
	p.CutReplication()
	return func() {
		pollUntil(p.t, "the standby lacks an event", func() bool {
			return len(p.listEventsAfter(p.Primary.DB, p.readHeads(p.Standby.DB))) > 0
		})
		p.failOver(start, true)
	}
}

// failOver promotes the standby, records which events the former primary alone had committed, and
// rebuilds that server as a synchronous standby.
func (p *postgresNode) failOver(start time.Time, isLagging bool) {
	p.Primary.Crash()
	p.Promote()
	heads := p.readHeads(p.Primary.DB)
	p.RouteTo(p.Primary)
	f := failover{period: period{start, time.Now()}, isLagging: isLagging}

	p.Standby.Start()
	f.rolledBackIDs = p.listEventsAfter(p.Standby.DB, heads)
	p.failovers = append(p.failovers, f)
	p.RebuildStandby()
	p.SetReplicationMode(pgcluster.Synchronous)
}

// readHeads returns a JSON object that maps each organization's key to the head of its feed.
func (p *postgresNode) readHeads(database *sql.DB) (heads string) {
	if err := database.QueryRow(`SELECT json_object_agg(organization_key, head) FROM feeds`).Scan(&heads); err != nil {
		p.t.Fatal(err)
	}
	return heads
}

func (p *postgresNode) listEventsAfter(database *sql.DB, heads string) (ids []string) {
	err := sqlx.NewDb(database, "postgres").Select(&ids, `
		SELECT 'evt_' || replace(id::text, '-', '')
		FROM json_each_text($1) AS head
		JOIN events ON organization_key = head.key::bigint AND position > head.value::bigint`, heads)
	if err != nil {
		p.t.Fatal(err)
	}
	return ids
}
