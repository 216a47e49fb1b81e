package chaos

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/chaos/proxy"
	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/e2e/ops/scrape"
	"github.com/hookline/hookline/e2e/pgcluster"
)

// The size of the cluster.
const natsCount, apiCount, dispatcherCount = 3, 2, 3

// fastRetryPolicy retries quickly, and often enough that no event for a flaky receiver is
// dead-lettered.
var fastRetryPolicy = `delivery:
  pause_after_failed_attempts: 0
  retry_schedule: [10ms, 20ms, 50ms, 100ms` + strings.Repeat(", 1s", 20) + "]\n"

type cluster struct {
	t                 *testing.T
	addresses         addressAllocator
	postgres          *postgresNode
	nats              []*natsNode
	apis, dispatchers []*hooklineNode
	faultLog          faultLog
}

// A hooklineNode connects to PostgreSQL and to each NATS server through its own proxies.
type hooklineNode struct {
	*process
	metricsURL                   string
	postgresProxies, natsProxies []*proxy.Proxy
}

func startCluster(t *testing.T, policy string) *cluster {
	harness.BuildBinary(t, "cmd/hookline") // Build here: a build failure must be reported on the test's goroutine.
	c, start := &cluster{t: t}, time.Now()
	c.postgres = startPostgres(t)
	c.nats = newNATSCluster(t, &c.addresses)
	policyFile := writeTempFile(t, policy)
	for i := range apiCount {
		c.apis = append(c.apis, c.newHooklineNode("api", i, policyFile))
	}
	for i := range dispatcherCount {
		c.dispatchers = append(c.dispatchers, c.newHooklineNode("dispatch", i, policyFile))
	}
	startAll(c.nats)
	if startAll(c.listHooklineNodes()); t.Failed() {
		t.FailNow()
	}
	t.Logf("the cluster started in %v", time.Since(start).Round(time.Millisecond))
	return c
}

func startAll[N node](nodes []N) {
	var starting sync.WaitGroup
	for _, n := range nodes {
		starting.Go(n.start)
	}
	starting.Wait()
}

func (c *cluster) listHooklineNodes() []*hooklineNode { return slices.Concat(c.apis, c.dispatchers) }

func (c *cluster) newHooklineNode(role string, index int, policyFile string) *hooklineNode {
	address, metricsAddress := c.addresses.allocate(c.t), c.addresses.allocate(c.t)
	n := &hooklineNode{metricsURL: "http://" + metricsAddress, postgresProxies: []*proxy.Proxy{proxy.Start(c.t, c.postgres.Proxy.Addr)}}
	var natsURLs []string
	for _, server := range c.nats {
		natsProxy := proxy.Start(c.t, server.address)
		n.natsProxies, natsURLs = append(n.natsProxies, natsProxy), append(natsURLs, "nats://"+natsProxy.Addr)
	}
	env := harness.BuildEnv(pgcluster.BuildURL(n.postgresProxies[0].Addr), strings.Join(natsURLs, ","))
	n.process = newProcess(c.t, fmt.Sprint(role, "-", index), address, func() *exec.Cmd {
		return harness.NewCommand(c.t, env, role, "--listen", address, "--metrics-listen", metricsAddress,
			"--policy", policyFile, "--log-level", "debug")
	})
	return n
}

func (n *hooklineNode) scrapeMetrics() map[string]float64 {
	samples, err := scrape.Metrics(n.metricsURL)
	if err != nil {
		n.t.Errorf("%s: %v", n.name, err)
	}
	return samples
}

// waitForNATSDelivery waits until the dispatchers read more than 90% of their events from NATS.
func (c *cluster) waitForNATSDelivery() {
	var lastNATS, lastDatabase float64
	pollUntil(c.t, "the dispatchers read events from NATS", func() bool {
		var natsTotal, databaseTotal float64
		for _, n := range c.dispatchers {
			samples := n.scrapeMetrics()
			natsTotal, databaseTotal = natsTotal+samples[scrape.FromNATS], databaseTotal+samples[scrape.FromDatabase]
		}
		newNATS, newDatabase, isFirstSample := natsTotal-lastNATS, databaseTotal-lastDatabase, lastNATS+lastDatabase == 0
		if newNATS+newDatabase < 200 {
			return false
		}
		lastNATS, lastDatabase = natsTotal, databaseTotal
		return !isFirstSample && newNATS > 9*newDatabase
	})
}

func writeTempFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
