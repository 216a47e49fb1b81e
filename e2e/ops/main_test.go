// Package ops tests operational behavior: startup and shutdown, health checks,
// PostgreSQL and NATS outages, rebalancing, monitoring and backups.
package ops

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hookline/hookline/cmd/hookline/server"
	"github.com/hookline/hookline/e2e/chaos/proxy"
	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/e2e/ops/scrape"
	"github.com/hookline/hookline/internal/pgtest"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// newConfigWithMetrics is harness.NewConfig with a metrics listener.
func newConfigWithMetrics(t *testing.T, policy string) server.Config {
	config := harness.NewConfig(t, policy)
	config.MetricsListen = "127.0.0.1:0"
	return config
}

// startDatabaseProxy points config at a new database behind a TCP proxy.
func startDatabaseProxy(t *testing.T, config *server.Config) *proxy.Proxy {
	url, databaseProxy := pgtest.TCPURL(t), proxy.Start(t, pgtest.Addr())
	config.DatabaseURL = strings.Replace(url, pgtest.Addr(), databaseProxy.Addr, 1)
	return databaseProxy
}

func scrapeMetrics(t *testing.T, s *harness.Server) map[string]float64 {
	t.Helper()
	samples, err := scrape.Metrics(s.MetricsURL.String())
	if err != nil {
		t.Fatal(err)
	}
	return samples
}

// A tenant is an organization with one webhook, and the IDs of the events published
// for it.
type tenant struct {
	t            *testing.T
	organization string
	receiver     *harness.Receiver
	published    []string
}

func newTenant(t *testing.T, api *harness.Client) *tenant {
	t.Helper()
	c := &tenant{t: t, organization: api.CreateOrganization(), receiver: harness.NewReceiver(t)}
	api.CreateWebhook(c.organization, c.receiver.URL)
	return c
}

func (c *tenant) publish(api *harness.Client, count int) {
	c.t.Helper()
	c.published = append(c.published, api.PublishNumberedEvents(c.organization, "order.paid", count)...)
}

// expectAllDelivered waits until each event has arrived, once and in order.
func (c *tenant) expectAllDelivered() {
	c.t.Helper()
	if got := harness.CollectEventIDs(c.receiver.WaitForRequests(len(c.published))); !slices.Equal(got, c.published) {
		c.t.Fatalf("the receiver got %v, expected %v", got, c.published)
	}
}

// waitForNATSDelivery publishes until the tenant's events reach the dispatcher through
// NATS.
func (c *tenant) waitForNATSDelivery(api *harness.Client, dispatcher *harness.Server) {
	c.t.Helper()
	before := scrapeMetrics(c.t, dispatcher)[scrape.FromNATS]
	harness.WaitUntil(c.t, "events arrive through NATS", func() bool {
		c.publish(api, 1)
		c.expectAllDelivered()
		return scrapeMetrics(c.t, dispatcher)[scrape.FromNATS] > before+2
	})
}

func waitForResponse(t *testing.T, url string, expected int, text string) {
	t.Helper()
	harness.WaitUntil(t, url+" responds with "+text, func() bool {
		status, body := scrape.Get(url)
		return status == expected && strings.Contains(body, text)
	})
}
