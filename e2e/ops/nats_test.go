package ops

import (
	"testing"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/hookline/hookline/e2e/chaos/proxy"
	"github.com/hookline/hookline/e2e/harness"
)

// startNATS is harness.StartNATS with options.
func startNATS(t *testing.T, options *natsserver.Options) *natsserver.Server {
	t.Helper()
	options.Host, options.Port, options.NoSigs, options.NoLog = "127.0.0.1", natsserver.RANDOM_PORT, true, true
	options.JetStream, options.StoreDir = true, t.TempDir()
	s, err := natsserver.NewServer(options)
	if err != nil {
		t.Fatal(err)
	}
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	if !s.ReadyForConnections(harness.WaitTimeout) {
		t.Fatal("NATS did not start")
	}
	return s
}

func TestDeliveriesContinueDuringNATSOutageAndReconnect(t *testing.T) {
	t.Parallel()
	config, nats := newConfigWithMetrics(t, ""), harness.StartNATS(t)
	natsProxy := proxy.Start(t, nats.Addr().String())
	config.NATSURL = "nats://" + natsProxy.Addr
	api, dispatcher := harness.ServeSeparately(t, config)
	busy := newTenant(t, api.Operator)
	busy.waitForNATSDelivery(api.Operator, dispatcher)

	natsProxy.SetTarget("")
	nats.Shutdown()
	harness.WaitUntil(t, "the metrics report the outage", func() bool { return scrapeMetrics(t, dispatcher)["hookline_nats_connected"] == 0 })
	startedDuringOutage := harness.Start(t, api.Config)
	idle := newTenant(t, startedDuringOutage.Operator)
	for _, c := range []*tenant{busy, idle} {
		c.publish(startedDuringOutage.Operator, 20)
		c.expectAllDelivered()
	}

	natsProxy.SetTarget(harness.StartNATS(t).Addr().String())
	busy.waitForNATSDelivery(api.Operator, dispatcher)
	idle.waitForNATSDelivery(startedDuringOutage.Operator, dispatcher)
}

func TestInstallationsOnOneNATSServerAreIsolated(t *testing.T) {
	t.Parallel()
	nats := harness.StartNATS(t)
	servers := map[*harness.Server]*tenant{}
	for range 2 {
		config := newConfigWithMetrics(t, "")
		config.NATSURL = nats.ClientURL()
		s := harness.Start(t, config)
		servers[s] = newTenant(t, s.Operator) // Both have the same organization ID.
	}
	for range 2 {
		for s, c := range servers {
			c.waitForNATSDelivery(s.Operator, s)
		}
	}
	if info, err := nats.Jsz(nil); err != nil || info.Streams != 2 {
		t.Errorf("expected one stream per installation, got %+v, %v", info, err)
	}
}
