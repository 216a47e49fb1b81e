package main

import (
	"bytes"
	"net/http"
	"time"

	"github.com/coder/websocket"
)

// subscribe opens a websocket subscription, and records its events in tracker under readerIndex
// until the trial ends.
func (c client) subscribe(tracker *deliveryTracker, readerIndex int, variables fields) {
	t := c.t
	conn, _, err := websocket.Dial(t.ctx, c.endpoint, &websocket.DialOptions{ //nolint:bodyclose // The connection owns the body.
		HTTPClient: &http.Client{Transport: transport}, Subprotocols: []string{"graphql-transport-ws"},
	})
	t.failOnError(err)
	send := func(message string) { t.failOnError(conn.Write(t.ctx, websocket.MessageText, []byte(message))) }
	send(`{"type":"connection_init","payload":{"Authorization":"Bearer ` + c.key + `"}}`)
	subscription := c.encodeRequest(`subscription($id: ID, $after: String) {
		events(organizationId: $id, after: $after) { cursor node { id type data } }
	}`, variables)

	go func() {
		defer func() { _ = conn.CloseNow() }()
		var message bytes.Buffer
		contains := func(text string) bool { return bytes.Contains(message.Bytes(), []byte(text)) }
		for {
			_, frames, err := conn.Reader(t.ctx)
			t.failOnError(err)
			message.Reset()
			_, err = message.ReadFrom(frames)
			t.failOnError(err)
			switch {
			case contains(probeMarker):
				tracker.record(readerIndex, message.Bytes())
			case contains(`"connection_ack"`):
				send(`{"type":"subscribe","id":"1","payload":` + subscription + `}`)
			case contains(`"ping"`):
				send(`{"type":"pong"}`)
			case !contains(`"pong"`):
				t.fatalf("unexpected websocket message: %.300s", &message)
			}
		}
	}()
}

// startServerWithSubscribers starts a server and distributes the subscribers evenly over its
// organizations.
func (t *trial) startServerWithSubscribers(subscriberCount, organizationCount int) (*server, *deliveryTracker) {
	s, tracker := t.startServer(), newDeliveryTracker(t.fail, subscriberCount)
	t.runWorkerPool(setupConcurrency, organizationCount, func(_, i int) { s.createOrganization(i) })
	t.runWorkerPool(setupConcurrency, subscriberCount, func(_, i int) {
		s.subscribe(tracker, i, fields{"id": formatOrganizationID(i % organizationCount)})
	})
	t.waitForCount("subscriptions", subscriberCount, 50*time.Millisecond, func() int { return s.readMetric("hookline_subscriptions") })
	s.beginMeasurement()
	return s, tracker
}

func measureIdleSubscriptions(t *trial) {
	s, _ := t.startServerWithSubscribers(t.scaleCount(5000), t.scaleCount(500))
	t.sleep(settleTime)
	t.report(s.measureMemory("memory", residentField))
}

func measureSubscriberFanOut(t *trial) {
	subscriberCount := t.scaleCount(1000)
	s, tracker := t.startServerWithSubscribers(subscriberCount, 1)
	w := t.resolveWorkload(workload{eventCount: 50, eventsPerSecond: 5, organizationCount: 1, publisherCount: 1})
	t.publishWorkload(w, s.publish)
	t.waitForArrivals(tracker, w.eventCount*subscriberCount)
	t.report(tracker.summarizeLatency()...)
}

func measureSubscriberCatchUp(t *trial) {
	s, tracker := t.startServer(), newDeliveryTracker(t.fail, 1)
	s.createOrganization(0)
	variables := fields{"id": formatOrganizationID(0)}
	variables["after"] = s.mustQuery[page](`query($id: ID) { events(organizationId: $id) { pageInfo { endCursor } } }`,
		variables).PageInfo.EndCursor
	w := t.resolveWorkload(workload{eventCount: 100_000, organizationCount: 1, batchSize: 500, publisherCount: 4})
	t.publishWorkload(w, s.publish)

	s.beginMeasurement()
	start := time.Now()
	s.subscribe(tracker, 0, variables)
	t.waitForArrivals(tracker, w.eventCount)
	t.report(newRateMeasurement("events", w.eventCount, tracker.timeToLastArrival(start)))
}
