package main

import (
	"net/http"
	"time"
)

// catalogPolicy has a schema for every field that buildFiller writes.
const catalogPolicy = `
catalog:
  order.created:
    schema:
      type: object
      required: [probe, item_0]
      properties: {probe: {type: string}, note: {type: string}}
      additionalProperties:
        type: object
        required: [sku, cents]
        properties:
          sku: {type: string, maxLength: 32}
          title: {type: string}
          cents: {type: integer, minimum: 0}
          taxed: {type: boolean}
`

// measureBareHTTP measures the machine's maximum HTTP request rate, without storage, signing or
// ordering.
func measureBareHTTP(t *trial) {
	w := t.resolveWorkload(workload{eventCount: 100_000, allowOverlap: true})
	r := t.startReceiver(w)
	start := t.publishWorkload(w, func(organization int, data []string) {
		t.sendRequest(http.MethodPost, r.healthyURL(organization), "", data[0])
	})
	t.waitForArrivals(r.deliveryTracker, w.eventCount)
	t.report(newRateMeasurement("requests", w.eventCount, r.timeToLastArrival(start)))
}

func newThroughputScenario(w workload) func(*trial) {
	return func(t *trial) { t.setUpFixture(w).reportThroughput() }
}

func (f *fixture) reportThroughput() {
	f.beginMeasurement()
	var elapsed time.Duration
	hooklineCPU, postgresCPU := f.measureCPU(func() { elapsed = f.runWorkload() })
	deliveries := f.receiver.arrivalCount()
	f.t.report(newRateMeasurement("deliveries", deliveries, elapsed))
	if f.dispatcher == nil { // getCPUTime does not include a separate dispatcher or PostgreSQL.
		perDelivery := func(d time.Duration) float64 { return float64(d.Microseconds()) / float64(deliveries) }
		f.t.report(measurement{"Hookline's CPU per delivery", perDelivery(hooklineCPU), microseconds},
			measurement{"PostgreSQL's CPU per delivery", perDelivery(postgresCPU), microseconds})
	}
}

func newLatencyScenario(w workload) func(*trial) {
	return func(t *trial) { t.setUpFixture(w).reportLatency() }
}

func (f *fixture) reportLatency() {
	f.beginMeasurement()
	f.runWorkload()
	f.t.report(f.receiver.summarizeLatency()...)
}

// newBusyWebhooksScenario sends 20 deliveries to each of 5,000 webhooks.
func newBusyWebhooksScenario(webhooksPerOrganization int) func(*trial) {
	return func(t *trial) {
		f := t.setUpFixture(workload{
			eventCount:        100_000 / webhooksPerOrganization,
			organizationCount: t.scaleCount(5000 / webhooksPerOrganization),
			healthyWebhooks:   webhooksPerOrganization,
		})
		f.reportThroughput()
		t.report(f.measureMemory("peak memory", peakResidentField))
	}
}
