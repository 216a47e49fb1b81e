package main

import "time"

// measureControlLatency measures the time from a test, a resume and a URL change to the resulting
// request. Each sample uses a different webhook, which has been idle briefly.
func measureControlLatency(t *trial) {
	f := t.setUpFixture(workload{organizationCount: t.scaleCount(20)})
	f.beginMeasurement()
	var resumeSamples, urlChangeSamples, testSamples []time.Duration
	for organization, id := range f.webhookIDs {
		publish := func() { f.send(organization, []string{buildEventData(0, f.receiver.arrivalCount(), time.Now(), "")}) }

		testSamples = append(testSamples, f.timeUntilRequest(0, func() {
			f.mustExecute(`mutation($id: ID!) { testWebhook(id: $id) { status } }`, fields{"id": id})
		}))

		f.pauseWebhook(id)
		publish()
		resumeSamples = append(resumeSamples, f.timeUntilRequest(1, func() { f.resumeWebhook(id) }))

		f.updateWebhook(id, fields{"url": f.receiver.URL + "/failing"})
		publish()
		t.waitForCount("a failed attempt", 1, 5*time.Millisecond, func() int {
			return f.client.mustQuery[struct{ ConsecutiveFailures int }](
				`query($id: ID!) { webhook(id: $id) { consecutiveFailures } }`, fields{"id": id}).ConsecutiveFailures
		})
		urlChangeSamples = append(urlChangeSamples, f.timeUntilRequest(1, func() {
			f.updateWebhook(id, fields{"url": f.receiver.healthyURL(organization)})
		}))
	}
	report := func(name string, samples []time.Duration) {
		t.report(newDurationMeasurement(name+", median", computePercentile(samples, 50)),
			newDurationMeasurement(name+", maximum", computePercentile(samples, 100)))
	}
	report("resume", resumeSamples)
	report("changed URL", urlChangeSamples)
	report("test", testSamples)
}

// timeUntilRequest returns the time from the start of action to the request that it causes, which
// must contain eventCount probes.
func (f *fixture) timeUntilRequest(eventCount int, action func()) time.Duration {
	expectedCount := f.receiver.arrivalCount() + eventCount
	f.t.sleep(100 * time.Millisecond)
	start := time.Now()
	action()
	f.t.waitForArrivals(f.receiver.deliveryTracker, expectedCount)
	elapsed := f.receiver.timeToLastArrival(start)
	if elapsed < 0 {
		f.t.fatalf("the receiver got no request after the action started")
	}
	return elapsed
}

func measureBacklogResume(t *trial) {
	f := t.setUpFixture(workload{organizationCount: 1, eventCount: 1_000_000})
	id, eventCount := f.webhookIDs[0], f.workload.eventCount
	f.pauseWebhook(id)
	f.seedDatabase(seedConfig{eventCount: eventCount, dataBytes: 200, start: time.Now().Add(-day), duration: day})
	f.start("serve")

	f.beginMeasurement()
	start := time.Now()
	f.resumeWebhook(id)
	t.waitForArrivals(f.receiver.deliveryTracker, eventCount)
	t.report(f.measureMemory("peak memory", peakResidentField),
		newRateMeasurement("deliveries", eventCount, f.receiver.timeToLastArrival(start)))
}
