package main

import (
	"cmp"
	"time"
)

// A workload configures a scenario's publishers, webhooks and receiver. resolveWorkload sets the
// defaults.
type workload struct {
	organizationCount int
	healthyWebhooks   int // per organization, with a healthy receiver
	hangingWebhooks   int // per organization, with a receiver that never responds
	idleWebhooks      int // per organization, subscribed to a type that is never published
	webhookSettings   fields

	eventCount          int
	dataBytes           int // size of each event's data
	batchSize           int // events per publish call
	publisherCount      int
	eventsPerSecond     int // 0 means unlimited
	useOrganizationKeys bool

	responseDelay time.Duration // before the receiver responds
	https         bool
	allowOverlap  bool // allow concurrent requests to one webhook

	policy            string
	separateProcesses bool // run api and dispatch as separate processes
}

// setupConcurrency is the number of concurrent calls that create organizations, webhooks and
// subscriptions.
const setupConcurrency = 16

// resolveWorkload sets the defaults of w and scales its event count.
func (t *trial) resolveWorkload(w workload) workload {
	w.organizationCount, w.healthyWebhooks = cmp.Or(w.organizationCount, 50), cmp.Or(w.healthyWebhooks, 1)
	w.dataBytes, w.batchSize, w.publisherCount = cmp.Or(w.dataBytes, 1024), cmp.Or(w.batchSize, 1), cmp.Or(w.publisherCount, 64)
	w.eventCount = t.scaleCount(w.eventCount)
	return w
}

// A publishFunc publishes an event for each JSON object in data, and returns once they are
// accepted.
type publishFunc func(organization int, data []string)

// publishWorkload publishes the workload's events round-robin over its organizations, and returns
// the start time.
func (t *trial) publishWorkload(w workload, send publishFunc) (start time.Time) {
	padding := buildFiller(w.dataBytes)
	start = time.Now()
	t.runWorkerPool(w.publisherCount, (w.eventCount+w.batchSize-1)/w.batchSize, func(publisher, callIndex int) {
		firstNumber, sentAt := callIndex*w.batchSize, time.Now()
		if w.eventsPerSecond > 0 {
			scheduledAt := start.Add(time.Duration(firstNumber) * time.Second / time.Duration(w.eventsPerSecond))
			if sentAt.After(scheduledAt) {
				sentAt = scheduledAt // Count the delay of a publisher that is behind schedule as latency.
			} else {
				t.sleep(time.Until(scheduledAt))
				sentAt = time.Now()
			}
		}
		data := make([]string, min(w.batchSize, w.eventCount-firstNumber))
		for i := range data {
			data[i] = buildEventData(publisher, firstNumber+i, sentAt, padding)
		}
		send(callIndex%w.organizationCount, data)
	})
	return start
}

// A fixture is a server with a workload's organizations and webhooks, and their receiver.
type fixture struct {
	*server
	workload   workload
	receiver   *receiver
	webhookIDs []string // of the healthy webhooks
	send       publishFunc
}

// setUpFixture resolves w and starts its fixture. env holds additional variables for the server.
func (t *trial) setUpFixture(w workload, env ...string) *fixture {
	w = t.resolveWorkload(w)
	f := &fixture{workload: w, receiver: t.startReceiver(w), webhookIDs: make([]string, w.organizationCount*w.healthyWebhooks)}
	if w.https {
		env = append(env, "SSL_CERT_FILE="+t.writeTempFile(f.receiver.certificatePEM()))
	}
	if w.policy != "" {
		env = append(env, "HOOKLINE_POLICY="+t.writeTempFile([]byte(w.policy)))
	}
	if w.separateProcesses {
		f.server = t.startSeparateProcesses(env...)
	} else {
		f.server = t.startServer(env...)
	}
	t.runWorkerPool(setupConcurrency, w.organizationCount, func(_, organization int) { f.populateOrganization(organization) })

	// Not a method value: a restart changes the endpoint.
	f.send = func(organization int, data []string) { f.publish(organization, data) }
	if w.useOrganizationKeys {
		clients := make([]client, w.organizationCount)
		for i := range clients {
			clients[i] = f.withOrganizationKey(i)
		}
		f.send = func(organization int, data []string) { clients[organization].publish(organization, data) }
	}
	return f
}

func (f *fixture) populateOrganization(organization int) {
	w := f.workload
	f.createOrganization(organization)
	for i := organization * w.healthyWebhooks; i < (organization+1)*w.healthyWebhooks; i++ {
		f.webhookIDs[i] = f.createWebhook(organization, f.receiver.healthyURL(i), w.webhookSettings)
	}
	for range w.hangingWebhooks {
		f.createWebhook(organization, f.receiver.URL+"/hanging", nil)
	}
	for range w.idleWebhooks {
		f.createWebhook(organization, f.receiver.URL+"/failing", fields{"eventTypes": []string{"invoice.*"}})
	}
}

// runWorkload publishes the workload and returns the time until its last delivery arrived.
func (f *fixture) runWorkload() time.Duration {
	start := f.t.publishWorkload(f.workload, f.send)
	f.t.waitForArrivals(f.receiver.deliveryTracker, f.workload.eventCount*f.workload.healthyWebhooks)
	return f.receiver.timeToLastArrival(start)
}
