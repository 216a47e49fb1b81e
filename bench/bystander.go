package main

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"
)

// The organizations of an isolation scenario, by index.
const (
	bystanderOrganization = 0
	greedyOrganization    = 1
)

const (
	bystanderEventsPerSecond = 50
	bystanderEventCount      = 500
)

// An isolationFixture is a server with two organizations: a bystander with one healthy webhook,
// and a greedy one that the scenario populates and loads.
type isolationFixture struct{ *fixture }

// setUpIsolationFixture starts the server with the given "NAME=value" variables.
func (t *trial) setUpIsolationFixture(env ...string) isolationFixture {
	f := t.setUpFixture(workload{organizationCount: 1, publisherCount: 8, eventsPerSecond: bystanderEventsPerSecond}, env...)
	f.workload.eventCount = bystanderEventCount // -scale applies to the greedy organization only.
	f.createOrganization(greedyOrganization)
	return isolationFixture{f}
}

// reportIsolation runs each load in its own goroutine while the bystander publishes for 10 s, and
// then sends SIGTERM with the loads still running. It reports the bystander's median latency, the
// server's peak memory and the time to exit.
//
// A load may return early. It must return when its context ends, which is after the server has
// exited, and so must tolerate failed requests.
func (f isolationFixture) reportIsolation(loads ...func(context.Context)) {
	ctx, cancel := context.WithCancel(f.t.ctx)
	tasks := []func(){func() {
		defer cancel()
		f.runWorkload()
		median := f.receiver.summarizeLatency()[1]
		median.name = "bystander's " + median.name
		f.t.report(median, f.measureMemory("peak memory", peakResidentField))
		start := time.Now()
		f.stop()
		f.t.report(newDurationMeasurement("exit after SIGTERM", time.Since(start)))
	}}
	for _, load := range loads {
		tasks = append(tasks, func() { load(ctx) })
	}
	f.beginMeasurement()
	f.t.runConcurrently(tasks...)
}

// newRepeatedRequestLoad returns a load that posts body again after each response. It discards
// responses and errors, since the server may reject a greedy client.
func (c client) newRepeatedRequestLoad(body string) func(context.Context) {
	const retryDelay = 10 * time.Millisecond
	return func(ctx context.Context) {
		for ; ctx.Err() == nil; time.Sleep(retryDelay) {
			request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, strings.NewReader(body))
			c.t.failOnError(err)
			request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + c.key}}
			if response, err := transport.RoundTrip(request); err == nil {
				_, _ = io.Copy(io.Discard, response.Body)
				_ = response.Body.Close()
			}
		}
	}
}
