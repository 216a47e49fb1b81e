// Package pgcluster runs a PostgreSQL primary and standby on loopback, for tests of failovers,
// crashes, full disks and clock steps. It requires Linux and a C compiler, but not root.
//
// Methods fail the test on error. They must not be called concurrently.
package pgcluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/chaos/proxy"
)

const waitTimeout = 2 * time.Minute

// A ReplicationMode determines whether a commit waits for the standby.
type ReplicationMode int

// The replication modes.
const (
	NoStandby ReplicationMode = iota
	Asynchronous
	Synchronous
)

// Options configures a Cluster.
type Options struct {
	Replication ReplicationMode
	Settings    []string // "name=value", for both servers; ALTER SYSTEM cannot override them
}

// A Cluster is a primary, an optional standby, and one client address. It runs until the test ends.
type Cluster struct {
	Primary, Standby *Server // Promote swaps them
	// Proxy is the client address. It initially leads to Primary.
	Proxy *proxy.Proxy

	t                testing.TB
	mode             ReplicationMode
	replicationProxy *proxy.Proxy
}

// Start starts a cluster with an empty database, and waits until its standby is streaming.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	template, err := loadTemplate()
	requireNoError(t, err)
	c := &Cluster{t: t, mode: options.Replication, Primary: newServer(t, options)}
	requireNoError(t, os.CopyFS(getDataDirectory(c.Primary.directory), template))
	c.Primary.Start()
	c.Proxy = proxy.Start(t, c.Primary.Addr)
	if c.mode != NoStandby {
		c.Standby, c.replicationProxy = newServer(t, options), proxy.Start(t, "")
		requireNoError(t, os.CopyFS(getDataDirectory(c.Standby.directory), template))
		c.startStandby()
	}
	return c
}

// BuildURL returns the URL of the database behind address, which may be a proxy's.
func BuildURL(address string) string {
	return "postgres://hookline:" + Password + "@" + address + "/postgres?sslmode=disable"
}

// URL returns the URL of the client address.
func (c *Cluster) URL() string { return BuildURL(c.Proxy.Addr) }

// RouteTo points the client address at server and closes its open connections.
func (c *Cluster) RouteTo(server *Server) {
	c.Proxy.SetTarget(server.Addr)
	c.Proxy.CloseConnections()
}

// CutReplication disconnects the standby until RestoreReplication or RebuildStandby is called.
// Meanwhile, synchronous commits block.
func (c *Cluster) CutReplication() {
	c.replicationProxy.SetTarget("")
	c.replicationProxy.CloseConnections()
}

// RestoreReplication reconnects the standby and waits until it has caught up.
func (c *Cluster) RestoreReplication() {
	c.t.Helper()
	c.replicationProxy.SetTarget(c.Primary.Addr)
	c.Primary.waitForQuery(`SELECT state = 'streaming' FROM pg_stat_replication`)
	c.WaitForStandby()
}

// WaitForStandby waits until the standby has replayed the WAL that the primary has flushed so far.
func (c *Cluster) WaitForStandby() {
	c.t.Helper()
	c.Standby.waitForQuery(`SELECT pg_last_wal_replay_lsn() >= $1`, c.Primary.queryString(`SELECT pg_current_wal_flush_lsn()`))
}

// Promote makes the standby a primary that commits without a standby, and swaps Primary and
// Standby. It neither stops the former primary nor changes the client address.
func (c *Cluster) Promote() {
	c.t.Helper()
	c.CutReplication()
	c.Primary, c.Standby = c.Standby, c.Primary
	c.Primary.execute(`SELECT pg_promote(wait => false)`)
	c.Primary.waitForQuery(`SELECT NOT pg_is_in_recovery()`)
}

// Failover crashes the primary, promotes the standby and points the client address at it.
func (c *Cluster) Failover() {
	c.t.Helper()
	c.Primary.Crash()
	c.Promote()
	c.RouteTo(c.Primary)
}

// RebuildStandby replaces the standby's data with a base backup of the primary, and waits until it
// is streaming in the cluster's replication mode.
func (c *Cluster) RebuildStandby() {
	c.t.Helper()
	c.Standby.Crash()
	dataDirectory := getDataDirectory(c.Standby.directory)
	requireNoError(c.t, os.RemoveAll(dataDirectory))
	binDirectory := c.Primary.queryString(`SELECT setting FROM pg_config WHERE name = 'BINDIR'`)
	backup := exec.Command(filepath.Join(binDirectory, "pg_basebackup"), "--dbname", c.Primary.URL(),
		"--pgdata", dataDirectory, "--checkpoint=fast", "--no-sync", "--no-manifest")
	if output, err := backup.CombinedOutput(); err != nil {
		c.t.Fatalf("pgcluster: pg_basebackup: %v\n%s", err, output)
	}
	c.startStandby()
}

// SetReplicationMode switches between Synchronous and Asynchronous, and waits until the standby has
// caught up.
func (c *Cluster) SetReplicationMode(mode ReplicationMode) {
	c.t.Helper()
	c.mode = mode
	standbyNames, syncState := "", "async"
	if mode == Synchronous {
		standbyNames, syncState = "*", "sync"
	}
	// Backends follow the checkpointer's copy of the setting, and CHECKPOINT waits for that process.
	c.Primary.execute(`ALTER SYSTEM SET synchronous_standby_names = '`+standbyNames+`'`, `SELECT pg_reload_conf()`, `CHECKPOINT`)
	c.Primary.waitForQuery(`SELECT sync_state = $1 FROM pg_stat_replication`, syncState)
	c.WaitForStandby()
}

func (c *Cluster) startStandby() {
	c.t.Helper()
	// This also discards the synchronous_standby_names that a base backup copies.
	for name, content := range map[string]string{
		"postgresql.auto.conf": fmt.Sprintf("primary_conninfo = '%s'\n", BuildURL(c.replicationProxy.Addr)),
		"standby.signal":       "",
	} {
		requireNoError(c.t, os.WriteFile(filepath.Join(getDataDirectory(c.Standby.directory), name), []byte(content), 0o600))
	}
	c.replicationProxy.SetTarget(c.Primary.Addr)
	c.Standby.Start()
	c.RestoreReplication()
	c.SetReplicationMode(c.mode)
}

func waitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("pgcluster: timed out after %v waiting until %s", waitTimeout, description)
		}
	}
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal("pgcluster:", err)
	}
}
