package main

import "time"

// settleTime is the wait for background work to finish after startup or a scenario's setup.
const settleTime = 3 * time.Second

// vacuumTime is the wait for autovacuum to process the tables that the setup filled.
const vacuumTime = 25 * time.Second

func measureIdleServer(t *trial) {
	s := t.startServer()
	t.sleep(settleTime)
	t.report(s.measureMemory("memory", residentField), newDurationMeasurement("warm start", s.measureWarmStart()))
}

// measureIdleWebhooks publishes each event to a different organization, so that every event wakes
// an idle webhook.
func measureIdleWebhooks(t *trial) {
	const window = 10 * time.Second
	f := t.setUpFixture(workload{organizationCount: t.scaleCount(5000), idleWebhooks: 19, eventsPerSecond: 40})
	f.workload.eventCount = min(200, f.workload.organizationCount) // -scale applies to the webhook count, not to the sample size.
	t.sleep(vacuumTime)
	hooklineCPU, postgresCPU := f.measureCPU(func() { t.sleep(window) })
	t.report(f.measureMemory("memory", residentField),
		measurement{"Hookline's CPU", 100 * hooklineCPU.Seconds() / window.Seconds(), percent},
		measurement{"PostgreSQL's CPU", 100 * postgresCPU.Seconds() / window.Seconds(), percent},
		newDurationMeasurement("warm start", f.measureWarmStart()))
	t.sleep(settleTime)
	f.reportLatency()
}
