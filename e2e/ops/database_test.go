package ops

import (
	"bytes"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hookline/hookline/e2e/chaos/proxy"
	"github.com/hookline/hookline/e2e/harness"
)

const feedQuery = `query($organizationId: ID) { events(organizationId: $organizationId) { nodes { id } } }`

func listFeedEventIDs(api *harness.Client, organization string) (ids []string) {
	for _, e := range api.MustQuery[struct{ Nodes []struct{ ID string } }](feedQuery, harness.Vars{"organizationId": organization}).Nodes {
		ids = append(ids, e.ID)
	}
	return ids
}

func TestUnresponsiveDatabaseIsUnavailableUntilItRecovers(t *testing.T) {
	t.Parallel()
	config := newConfigWithMetrics(t, "")
	databaseProxy := startDatabaseProxy(t, &config)
	s := harness.Start(t, config)
	c := newTenant(t, s.Operator)
	c.publish(s.Operator, 1)
	c.expectAllDelivered()

	databaseProxy.Stall()
	input := harness.Vars{"in": harness.Vars{"organizationId": c.organization, "type": "order.paid", "idempotencyKey": "outage"}}
	var calls sync.WaitGroup
	for query, vars := range map[string]harness.Vars{harness.PublishEvent: input, feedQuery: {"organizationId": c.organization}} {
		for range config.DatabaseConnections {
			calls.Go(func() {
				if err, _ := s.Operator.Execute(query, vars, nil).(*harness.GraphQLError); err == nil || err.Extensions.Code != "unavailable" { //nolint:errorlint // Execute does not wrap it.
					t.Errorf("%s: got %v", query, err)
				}
			})
		}
	}
	calls.Wait()
	harness.WaitUntil(t, "the metrics report the outage", func() bool { return scrapeMetrics(t, s)["hookline_database_up"] == 0 })

	databaseProxy.Resume()
	c.receiver.AllowExtraRequests()
	var event struct{ ID string }
	harness.WaitUntil(t, "publishing recovers", func() bool { return s.Operator.Execute(harness.PublishEvent, input, &event) == nil })
	c.published = append(c.published, event.ID)
	harness.WaitUntil(t, "delivery recovers", func() bool { return slices.Contains(harness.CollectEventIDs(c.receiver.Requests()), event.ID) })
	if got := listFeedEventIDs(s.Operator, c.organization); !slices.Equal(got, c.published) {
		t.Errorf("the feed contains %v, expected %v", got, c.published)
	}
}

func TestLostCommitResponsePublishesOnce(t *testing.T) {
	t.Parallel()
	config := harness.NewConfig(t, "")
	databaseProxy := startDatabaseProxy(t, &config)
	s := harness.Start(t, config)
	c := newTenant(t, s.Operator)

	const data = `{"response":"lost"}`
	var publishConnection atomic.Pointer[proxy.Connection]
	var lost atomic.Bool
	databaseProxy.SetFilter(func(l *proxy.Connection, toServer bool, chunk []byte) bool {
		if toServer && bytes.Contains(chunk, []byte(data)) {
			publishConnection.CompareAndSwap(nil, l)
		} else if !toServer && publishConnection.Load() == l {
			lost.Store(true)
			return false
		}
		return true
	})
	c.published = append(c.published, s.Operator.Publish(c.organization, "order.paid", data))
	if !lost.Load() {
		t.Fatal("the proxy dropped no response")
	}
	c.publish(s.Operator, 1)
	c.expectAllDelivered()
	if got := listFeedEventIDs(s.Operator, c.organization); !slices.Equal(got, c.published) {
		t.Errorf("the feed contains %v, expected %v", got, c.published)
	}
}
