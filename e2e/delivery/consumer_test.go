package delivery_test

import (
	"fmt"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/hookline/hookline/e2e/harness"
)

func waitForConsumerCount(t testing.TB, nats *natsserver.Server, expected int) {
	t.Helper()
	harness.WaitUntil(t, fmt.Sprintf("NATS has %d consumers", expected), func() bool {
		info, err := nats.Jsz(nil)
		return err == nil && info.Consumers == expected
	})
}

func TestEachActiveWebhookReadsFromItsOwnConsumer(t *testing.T) {
	t.Parallel()
	nats, config := harness.StartNATS(t), harness.NewConfig(t, slowRetryPolicy)
	config.NATSURL, config.MetricsListen = nats.ClientURL(), "127.0.0.1:0"
	// A sweep can detect an event before NATS delivers it, so the ratio below holds only for the default interval.
	config.DispatcherIntervals.Sweep = 0
	api, dispatcher := harness.ServeSeparately(t, config)
	deleted := newWebhook(t, api)
	failing, paused := addWebhook(t, api.Operator, deleted.org), addWebhook(t, api.Operator, deleted.org)
	newWebhook(t, api) // An idle webhook has no consumer.

	ids := deleted.publish(1)
	waitForConsumerCount(t, nats, 3)
	for range 150 {
		ids = append(ids, deleted.publish(1)...)
	}
	for _, hook := range []*webhookFixture{deleted, failing, paused} {
		hook.expectEvents(0, ids...)
	}
	waitForConsumerCount(t, nats, 3)
	fromNATS := getMetric(t, dispatcher, `hookline_events_followed_total{source="nats"}`)
	fromDatabase := getMetric(t, dispatcher, `hookline_events_followed_total{source="database"}`)
	if fromNATS <= 0.9*(fromNATS+fromDatabase) {
		t.Errorf("%v events were read from NATS and %v from the database, expected over 90%% from NATS", fromNATS, fromDatabase)
	}

	deleted.delete()
	waitForConsumerCount(t, nats, 2)
	paused.update(vars{"status": "PAUSED"})
	waitForConsumerCount(t, nats, 1)
	failing.publishAndBlock(1)
	failing.WaitForRequests(len(ids) + 1)
	waitForConsumerCount(t, nats, 0)
	harness.WaitUntil(t, "no webhook is leased", func() bool { return getMetric(t, dispatcher, "hookline_leases") == 0 })
}

func TestWebhookDeletedDuringBackoffIsNotRetried(t *testing.T) {
	t.Parallel()
	nats, config := harness.StartNATS(t), harness.NewConfig(t, `delivery: {retry_schedule: [20s]}`)
	config.NATSURL = nats.ClientURL()
	api, dispatcher := harness.ServeSeparately(t, config)
	hook, db := newWebhook(t, api), openDatabase(t, api)
	hook.publishAndBlock(2)
	waitForConsumerCount(t, nats, 1)
	hook.delete()
	waitForConsumerCount(t, nats, 0)
	requireNoError(t, dispatcher.Stop())

	startDispatcher(t, api)
	sibling := addWebhook(t, api.Operator, hook.org)
	sibling.expectEvents(0, sibling.publish(1)...)
	db.waitForNoRows("pending_deletions")
	sibling.waitForDeliveries("SUCCEEDED:1")
	waitForConsumerCount(t, nats, 1)
	assertEqual(t, "request count of the deleted webhook, and total log entries", []int{len(hook.Requests()), db.countRows("deliveries")}, []int{1, 1})
}

func TestIdleTimeoutReleasesWebhookUntilNextEvent(t *testing.T) {
	t.Parallel()
	nats, config := harness.StartNATS(t), harness.NewConfig(t, "")
	config.NATSURL, config.DispatcherIntervals.IdleTimeout = nats.ClientURL(), 100*time.Millisecond
	s := harness.Start(t, config)
	hook, db := newWebhook(t, s), openDatabase(t, s)
	for round := range 2 {
		requests := hook.expectEvents(round, hook.publish(1)...)
		assertEqual(t, "sequence number", requests[0].Sequence, int64(round+1))
		db.waitUntilIdle()
		waitForConsumerCount(t, nats, 0)
	}
}
