//go:build long

package chaos

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
)

const soakSamples = 120

var soakDuration = flag.Duration("soak", 10*time.Minute, "duration of the soak test")

// A gauge is a measurement that must not grow by more than its tolerance.
type gauge struct {
	name      string
	tolerance float64
}

// TestSoak checks that memory, goroutine counts and table sizes do not grow under steady load.
func TestSoak(t *testing.T) {
	c := startCluster(t, fastRetryPolicy+fmt.Sprintf("retention: %v\n", max(*soakDuration/20, 5*time.Second)))
	w := startWorkload(c, loadConfig{singlesPerSecond: 100, bulkPerSecond: 1000, bulkPerCall: 50, failureInterval: 50})
	database := sqlx.NewDb(c.postgres.Primary.DB, "postgres")

	series := map[gauge][]float64{}
	recordSample := func(name string, value, tolerance float64) {
		series[gauge{name, tolerance}] = append(series[gauge{name, tolerance}], value)
	}
	for tick, sampleCount := time.Tick(*soakDuration/soakSamples), 0; sampleCount < soakSamples; sampleCount++ {
		<-tick
		for _, n := range c.listHooklineNodes() {
			samples := n.scrapeMetrics()
			recordSample(n.name+" resident MiB", samples["process_resident_memory_bytes"]/(1<<20), 4)
			recordSample(n.name+" goroutines", samples["go_goroutines"], 10)
		}
		var tables []struct {
			Name  string
			Bytes float64
		}
		const query = `SELECT relname AS name, pg_total_relation_size(relid) AS bytes FROM pg_stat_user_tables`
		if err := database.Select(&tables, query); err != nil {
			t.Fatal(err)
		}
		for _, table := range tables {
			recordSample("table "+table.Name+" MiB", table.Bytes/(1<<20), 1)
		}
	}
	if pendingCount := w.drain(); pendingCount > 0 {
		t.Errorf("%d receivers and readers never got their last event", pendingCount)
	}

	// The first quarter is warm-up. Linear growth would double a value between the second and the
	// last quarter.
	for _, g := range slices.SortedFunc(maps.Keys(series), func(a, b gauge) int { return strings.Compare(a.name, b.name) }) {
		earlyPeak, latePeak := slices.Max(series[g][soakSamples/4:soakSamples/2]), slices.Max(series[g][soakSamples*3/4:])
		t.Logf("%-32s peak %7.1f in the second quarter, %7.1f in the last", g.name, earlyPeak, latePeak)
		if latePeak > 1.2*earlyPeak+g.tolerance {
			t.Errorf("%s grew from %.1f to %.1f", g.name, earlyPeak, latePeak)
		}
	}
}
