package chaos

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/pgcluster"
)

// longRoundCount is how many times the long run injects each kind of fault.
const longRoundCount = 9

func TestChaos(t *testing.T) {
	c := startCluster(t, fastRetryPolicy)
	kindPattern := regexp.MustCompile(*faultPattern)
	faultKinds := slices.DeleteFunc(c.listFaults(), func(faults []fault) bool { return !kindPattern.MatchString(faults[0].String()) })
	faultCount, interval := len(faultKinds), 800*time.Millisecond
	config := loadConfig{singlesPerSecond: 80, bulkPerSecond: 200, bulkPerCall: 20, failureInterval: 20}
	if *long {
		faultCount, interval = int(float64(longRoundCount*len(faultKinds))**scale), 1400*time.Millisecond
		config = loadConfig{singlesPerSecond: 100, bulkPerSecond: 1100, bulkPerCall: 100, failureInterval: 50}
	}

	w := startWorkload(c, config)
	c.waitForNATSDelivery()
	c.injectFaults(buildSchedule(faultKinds, faultCount, interval, rand.New(rand.NewPCG(*seed, 0))), interval)
	faults := c.getFaultHistory()
	result := w.checkGuarantees(faults)
	c.assertNoSecretsLeaked()

	laggingCount := len(slices.DeleteFunc(slices.Clone(faults.failovers), func(f failover) bool { return !f.isLagging }))
	t.Logf("seed %d: %d faults of %d kinds, including %d failovers to a synchronous standby and %d to a lagging one",
		*seed, c.faultLog.count, len(faultKinds), len(faults.failovers)-laggingCount, laggingCount)
	t.Logf("%d events, %d deliveries, %d publish retries", result.eventCount, result.deliveryCount, w.countPublishRetries())
	for _, kind := range allViolations {
		t.Logf("%6d %s", len(result.violations[kind]), kind)
	}
	t.Logf("allowed: %d accepted events lost by lagging standbys, %d cursors invalidated", result.rolledBackCount, result.invalidationCount)
	t.Logf("allowed: %d duplicates (%.3f%% of deliveries) after %d rewinds, the longest of %v (limit %v); %d overlaps with a late request",
		result.duplicateCount, 100*float64(result.duplicateCount)/float64(result.deliveryCount), result.rewindCount,
		result.longestResendWindow.Round(time.Millisecond), resendWindow, result.lateOverlapCount)
}

// assertNoSecretsLeaked fails the test if a log line or metric contains urlToken or the database
// password.
func (c *cluster) assertNoSecretsLeaked() {
	var output strings.Builder
	for _, n := range c.listHooklineNodes() {
		output.WriteString(n.output.String())
		for series := range n.scrapeMetrics() {
			output.WriteString(series + "\n")
		}
	}
	if !strings.Contains(output.String(), "an attempt failed") {
		c.t.Error("no failed attempt was logged")
	}
	for line := range strings.Lines(output.String()) {
		if strings.Contains(line, urlToken) || strings.Contains(line, pgcluster.Password) {
			c.t.Fatalf("found the URL token or the database password in %s", line)
		}
	}
}
