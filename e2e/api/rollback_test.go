package api

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/e2e/pgcluster"
)

const lostCommitsWarning = `level=WARN msg="the database has lost commits`

// A laggingCluster is a server with one webhook, on a primary with an asynchronous standby.
type laggingCluster struct {
	*pgcluster.Cluster
	server       *harness.Server
	receiver     *harness.Receiver
	org, webhook string
}

func startLaggingCluster(t *testing.T, leaseTTL time.Duration) *laggingCluster {
	t.Parallel()
	c := &laggingCluster{Cluster: pgcluster.Start(t, pgcluster.Options{Replication: pgcluster.Asynchronous}), receiver: harness.NewReceiver(t)}
	config := harness.NewConfig(t, "")
	config.DatabaseURL, config.DispatcherIntervals.LeaseTTL = c.URL(), leaseTTL
	c.server = harness.Start(t, config)
	c.org = c.server.Operator.CreateOrganization()
	c.webhook, _ = c.server.Operator.CreateWebhook(c.org, c.receiver.URL)
	return c
}

// startLagging makes the next failover lose all later commits.
func (c *laggingCluster) startLagging() {
	c.WaitForStandby()
	c.CutReplication()
}

func (c *laggingCluster) publish(eventType string, count int) []string {
	return c.server.Operator.PublishNumberedEvents(c.org, eventType, count)
}

// waitForEvent returns the requests so far, once one of them has the event with the given ID.
func (c *laggingCluster) waitForEvent(t *testing.T, id string) []harness.Request {
	t.Helper()
	harness.WaitUntil(t, "the receiver has event "+id, func() bool { return slices.Contains(harness.CollectEventIDs(c.receiver.Requests()), id) })
	return c.receiver.Requests()
}

func (c *laggingCluster) waitForLog(t *testing.T, text string) {
	t.Helper()
	harness.WaitUntil(t, "the log contains "+text, func() bool { return strings.Contains(c.server.Log.String(), text) })
}

// assertFirstArrivals asserts the order of first arrivals, and that events and sequence numbers correspond one to one.
func assertFirstArrivals(t *testing.T, requests []harness.Request, expectedIDs []string) {
	t.Helper()
	var ids []string
	for _, r := range requests {
		if !slices.Contains(ids, r.ID) {
			ids = append(ids, r.ID)
		}
		assertEqual(t, "sequence number of "+r.ID, r.Sequence, int64(slices.Index(ids, r.ID)+1))
	}
	assertEqual(t, "first arrivals", ids, expectedIDs)
}

func TestEventsAfterALaggingFailoverAreDeliveredAndSubscribersAreNotified(t *testing.T) {
	c := startLaggingCluster(t, time.Minute)
	operator := c.server.Operator
	otherOrg := operator.CreateOrganization()
	live := subscribeSSE(t, operator, eventsSubscription, vars{"org": c.org})
	unaffected := subscribeSSE(t, operator, eventsSubscription, vars{"org": otherOrg})
	unaffected.expectEvents(operator.Publish(otherOrg, "card.created", `{}`))
	ids := c.publish("card.created", 5)
	c.startLagging()
	ids = append(ids, c.publish("card.moved", 50)...)
	c.waitForEvent(t, ids[54])
	live.expectEvents(ids...)

	c.Failover()
	laterIDs := c.publish("card.moved", 60)
	assertFirstArrivals(t, c.waitForEvent(t, laterIDs[59]), append(ids, laterIDs...))
	live.expectError("feed.cursor_invalid")
	unaffected.expectEvents(operator.Publish(otherOrg, "card.created", `{}`))
	c.waitForLog(t, lostCommitsWarning+"; delivery continues")
	c.waitForLog(t, lostCommitsWarning+"; ending a subscription")
	found, _ := readForward(operator, vars{"org": c.org, "filter": vars{"types": []string{"card.moved"}}}, 100)
	assertEqual(t, "events of a type whose first use was lost", found, laterIDs)
}

func TestSequenceNumbersAreNotReusedAfterAFailoverThatOutlastsTheLease(t *testing.T) {
	c := startLaggingCluster(t, 3*time.Second)
	ids := c.publish("card.created", 5)
	c.startLagging()
	ids = append(ids, c.publish("card.created", 20)...)
	c.waitForEvent(t, ids[24])

	c.Primary.Crash()
	c.waitForLog(t, "lost the lease")
	c.Promote()
	c.RouteTo(c.Primary)
	ids = append(ids, c.publish("card.created", 30)...)
	// The lease ended uncleanly, so the new events also skip the numbers that are unconfirmed.
	requests := slices.Clone(c.waitForEvent(t, ids[54]))
	firstNew := slices.IndexFunc(requests, func(r harness.Request) bool { return r.ID == ids[25] })
	skippedCount := requests[firstNew].Sequence - 26
	if skippedCount < 0 || skippedCount > 30 {
		t.Fatalf("the first new event has sequence number %d, expected 26 to 56", requests[firstNew].Sequence)
	}
	for i := range requests[firstNew:] {
		requests[firstNew+i].Sequence -= skippedCount
	}
	assertFirstArrivals(t, requests, ids)
	c.waitForLog(t, lostCommitsWarning)
}

func TestWebhookEditsApplyAfterAFailoverLostEarlierOnes(t *testing.T) {
	c := startLaggingCluster(t, time.Minute)
	publishAndGetPath := func() string {
		id := c.publish("card.created", 1)[0]
		requests := c.waitForEvent(t, id)
		return requests[slices.Index(harness.CollectEventIDs(requests), id)].Path
	}
	assertEqual(t, "initial path", publishAndGetPath(), "/")
	c.startLagging()
	for range 5 {
		c.server.Operator.UpdateWebhook(c.webhook, vars{"url": c.receiver.URL + "/lost"})
	}
	assertEqual(t, "path before the failover", publishAndGetPath(), "/lost")

	c.Failover()
	assertEqual(t, "path after the failover", publishAndGetPath(), "/")
	c.server.Operator.UpdateWebhook(c.webhook, vars{"url": c.receiver.URL + "/later"})
	assertEqual(t, "path after a later edit", publishAndGetPath(), "/later")
}
