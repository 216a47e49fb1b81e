package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"time"
)

// A largeFixture is a server with a month of events, one webhook that has received all of them, and
// a paused webhook that has received none.
type largeFixture struct {
	*fixture
	seed            seedConfig
	pausedWebhookID string
}

func (t *trial) setUpLargeFixture() largeFixture {
	f := largeFixture{fixture: t.setUpFixture(workload{organizationCount: 1, eventCount: 5_000_000, dataBytes: 200})}
	f.pausedWebhookID = f.createWebhook(0, f.receiver.URL+"/failing", nil)
	f.pauseWebhook(f.pausedWebhookID)
	const span = 29 * day
	f.seed = seedConfig{
		eventCount: f.workload.eventCount, dataBytes: f.workload.dataBytes, start: time.Now().Add(-span),
		duration: span, webhookID: f.webhookIDs[0],
	}
	f.seedDatabase(f.seed)
	f.start("serve")
	return f
}

// measureLargeReads queries pages of the default size, at random positions where the query takes
// one.
func measureLargeReads(t *trial) {
	const (
		eventFields   = `{ id type createdAt object { type id } data }`
		feedQuery     = `query($id: ID, $filter: EventFilter) { events(organizationId: $id, filter: $filter) { nodes ` + eventFields + ` pageInfo { endCursor } } }`
		lastPageQuery = `query($id: ID) { events(organizationId: $id, last: 100) { nodes ` + eventFields + ` } }`
		logQuery      = `query($id: ID!, $filter: DeliveryFilter) { deliveries(webhookId: $id, filter: $filter) {
			nodes { id eventId eventType status createdAt attempts { responseStatus durationMs } } pageInfo { endCursor } } }`
		statsQuery = `query($id: ID!, $since: Time!) { webhook(id: $id) { stats(since: $since) { succeeded failed p50Ms p95Ms } } }`
	)
	f := t.setUpLargeFixture()
	seed, organization, webhookID := f.seed, formatOrganizationID(0), f.webhookIDs[0]
	random := rand.New(rand.NewPCG(1, 2))
	randomPosition := func() int { return 1 + random.IntN(seed.eventCount) }
	randomTime := func() time.Time {
		return seed.start.Add(seed.eventInterval()*time.Duration(randomPosition()) - seed.eventInterval()/2)
	}
	constant := func(variables fields) func() fields { return func() fields { return variables } }
	feedVariables := func(filter fields) fields { return fields{"id": organization, "filter": filter} }
	logVariables := func(filter fields) func() fields {
		return func() fields {
			filter["until"] = randomTime().Add(seed.eventInterval())
			return fields{"id": webhookID, "filter": filter}
		}
	}

	f.beginMeasurement()
	f.measureQuery("feed, first page", feedQuery, `"evt_`, constant(feedVariables(nil)))
	f.measureQuery("feed, last page", lastPageQuery, formatSeededEventID(seed.eventCount), constant(fields{"id": organization}))
	f.measureQuery("feed by a rare type", feedQuery, "refund.created", func() fields {
		return feedVariables(fields{"types": []string{"refund.*"}, "since": seed.start.Add(randomTime().Sub(seed.start) / 2)})
	})
	f.measureQuery("feed by an object", feedQuery, `"evt_`, func() fields {
		return feedVariables(fields{"objectId": fmt.Sprint(randomPosition() % sameObjectInterval)})
	})
	f.measureQuery("feed from a time", feedQuery, `"evt_`, func() fields { return feedVariables(fields{"since": randomTime()}) })
	f.measureQuery("event by ID", `query($id: ID!) { event(id: $id) `+eventFields+` }`, `"evt_`, func() fields {
		return fields{"id": formatSeededEventID(randomPosition())}
	})
	f.measureQuery("log, first page", logQuery, formatSeededEventID(seed.eventCount), constant(fields{"id": webhookID}))
	f.measureQuery("log until a time", logQuery, `"evt_`, logVariables(fields{}))
	f.measureQuery("log, failures only", logQuery, "DEAD_LETTERED",
		logVariables(fields{"statuses": []string{"RETRYING", "FAILED", "DEAD_LETTERED"}}))
	f.measureQuery("log by a rare type", logQuery, "refund.created", logVariables(fields{"eventTypes": []string{"refund.created"}}))
	f.measureQuery("backlog", `query($id: ID!) { webhook(id: $id) { backlog { count capped oldestAt } } }`,
		`"oldestAt":"`, constant(fields{"id": f.pausedWebhookID}))
	f.measureQuery("stats of a day", statsQuery, `"p50Ms":4`, constant(fields{"id": webhookID, "since": time.Now().Add(-day)}))
	f.measureQuery("stats of a month", statsQuery, `"p50Ms":4`, constant(fields{"id": webhookID, "since": seed.start}))
}

// measureQuery reports the p99 latency of a query. Every response must contain expectedText.
// Sampling stops after 5 s, so the p99 of a slow query is its maximum.
func (f largeFixture) measureQuery(name, query, expectedText string, nextVariables func() fields) {
	var samples []time.Duration
	for start := time.Now(); len(samples) < 300 && time.Since(start) < 5*time.Second; {
		body, requestStart := f.encodeRequest(query, nextVariables()), time.Now()
		response := f.mustPost(body)
		samples = append(samples, time.Since(requestStart))
		if !bytes.Contains(response, []byte(expectedText)) {
			f.t.fatalf("%s: expected %s in response %.300s", name, expectedText, response)
		}
	}
	f.t.report(newDurationMeasurement(name+", p99", computePercentile(samples, 99)))
}

// serveLargeFixture keeps a server under load for an hour, for benchmarking other clients such as
// the console.
func serveLargeFixture(t *trial) {
	f := t.setUpLargeFixture()
	fmt.Printf("URL, operator key and webhook ID:\n%s %s %s\n", f.url, f.key, f.webhookIDs[0])
	f.workload.eventsPerSecond, f.workload.eventCount = 1000, 1000*3600
	f.runWorkload()
}

// measureRetention includes the server's startup time, because deletion begins at startup.
func measureRetention(t *trial) {
	f := t.setUpFixture(workload{organizationCount: 1, eventCount: 500_000})
	eventCount, webhookID := f.workload.eventCount, f.webhookIDs[0]
	f.seedDatabase(seedConfig{
		eventCount: eventCount, dataBytes: f.workload.dataBytes, start: time.Now().Add(-32 * day), duration: day, webhookID: webhookID,
	})

	start := time.Now()
	f.start("serve")
	f.beginMeasurement()
	waitUntilEmpty := func(query, id string) {
		t.waitForCount("deletion of expired rows", 1, 50*time.Millisecond, func() int {
			return 1 - len(f.client.mustQuery[page](query, fields{"id": id}).Nodes)
		})
	}
	waitUntilEmpty(`query($id: ID) { events(organizationId: $id, last: 1) { nodes { id } } }`, formatOrganizationID(0))
	waitUntilEmpty(`query($id: ID!) { deliveries(webhookId: $id, first: 1) { nodes { id } } }`, webhookID)
	t.report(newRateMeasurement("events removed, with deliveries", eventCount, time.Since(start)))
}
