package main

import (
	"bufio"
	"bytes"
	"database/sql"
	"os"
	"time"

	"github.com/lib/pq"
)

// measurePublishOnly measures the maximum publish rate, with no webhooks.
func measurePublishOnly(t *trial) {
	s := t.startServer()
	s.createOrganization(0)
	w := t.resolveWorkload(workload{eventCount: 200_000, organizationCount: 1, batchSize: 100, publisherCount: 8})
	s.beginMeasurement()
	t.report(newRateMeasurement("events", w.eventCount, time.Since(t.publishWorkload(w, s.publish))))
	s.checkFeed(w.eventCount)
}

// measurePublishCommand measures `hookline publish`. It verifies the feed afterwards, so that no
// reader competes with the command.
func measurePublishCommand(t *trial) {
	s := t.startServer()
	s.createOrganization(0)
	w := t.resolveWorkload(workload{eventCount: 1_000_000, dataBytes: 200, organizationCount: 1, publisherCount: 1})
	file, err := os.Create(t.writeTempFile(nil))
	t.failOnError(err)
	defer file.Close()
	lines := bufio.NewWriter(file)
	t.publishWorkload(w, func(organization int, data []string) {
		_, _ = lines.WriteString(buildEventInput(organization, data[0]) + "\n") // Flush reports a failure.
	})
	t.failOnError(lines.Flush())

	s.beginMeasurement()
	cmd := t.newCommand(t.ctx, []string{"HOOKLINE_URL=" + s.url, "HOOKLINE_TOKEN=" + s.key}, "publish", file.Name())
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	start := time.Now()
	t.failOnError(cmd.Start())
	peak := watchPeakMemory(cmd.Process.Pid)
	if err := cmd.Wait(); err != nil {
		t.fatalf("hookline publish: %v: %.500s", err, &stderr)
	}
	t.report(newRateMeasurement("lines", w.eventCount, time.Since(start)), measurement{"the command's peak memory", peak, mebibytes})
	s.checkFeed(w.eventCount)
}

// watchPeakMemory returns the peak resident memory in MiB once the process has exited. It polls
// /proc, because the peak that wait(2) reports is inherited from the parent.
func watchPeakMemory(pid int) (peak float64) {
	for {
		value, err := readMemoryMiB(pid, peakResidentField)
		if err != nil {
			return peak
		}
		peak = value
		time.Sleep(10 * time.Millisecond)
	}
}

// startOutboxDatabase starts a database with an outbox table. It also returns the environment
// variable that configures Hookline to read it.
func (t *trial) startOutboxDatabase() (db *sql.DB, envVariable string) {
	db, postgres := t.startPostgres(t.createTempDir())
	definition, err := t.newCommand(t.ctx, nil, "outbox-sql").Output()
	t.failOnError(err)
	t.execSQL(db, string(definition))
	return db, "HOOKLINE_OUTBOX_URL=" + postgres.URL()
}

// newOutboxPublisher returns a publishFunc that inserts each call's events in one transaction.
func (t *trial) newOutboxPublisher(db *sql.DB) publishFunc {
	return func(organization int, data []string) {
		inputs := make([]string, len(data))
		for i, d := range data {
			inputs[i] = buildEventInput(organization, d)
		}
		t.execSQL(db, `INSERT INTO hookline_outbox (event) SELECT unnest($1::json[])`, pq.Array(inputs))
	}
}

func measureOutboxThroughput(t *trial) {
	db, envVariable := t.startOutboxDatabase()
	s := t.startServer(envVariable)
	s.createOrganization(0)
	w := t.resolveWorkload(workload{eventCount: 100_000, organizationCount: 1})
	w.batchSize = w.eventCount
	t.publishWorkload(w, t.newOutboxPublisher(db))

	committed := time.Now()
	s.beginMeasurement()
	t.waitForCount("events accepted from the outbox", w.eventCount, 50*time.Millisecond, func() int {
		return s.readMetric("hookline_events_accepted_total")
	})
	t.waitForCount("an empty outbox", 1, 10*time.Millisecond, func() (empty int) {
		t.failOnError(db.QueryRowContext(t.ctx, `SELECT (NOT EXISTS (SELECT FROM hookline_outbox))::integer`).Scan(&empty))
		return empty
	})
	t.report(newRateMeasurement("rows", w.eventCount, time.Since(committed)))
	s.checkFeed(w.eventCount)
}

func measureOutboxLatency(t *trial) {
	db, envVariable := t.startOutboxDatabase()
	f := t.setUpFixture(workload{eventCount: 50, eventsPerSecond: 10, organizationCount: 1, publisherCount: 1}, envVariable)
	f.send = t.newOutboxPublisher(db)
	f.reportLatency()
}
