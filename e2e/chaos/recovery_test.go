//go:build long

package chaos

import (
	"slices"
	"syscall"
	"testing"
	"time"
)

// TestRecoveryTimes asserts time limits, so it requires an otherwise idle machine.
func TestRecoveryTimes(t *testing.T) {
	t.Run("a killed dispatcher's webhooks fail over", testDispatcherFailover)
	t.Run("a rolling restart causes no duplicates", testRollingRestart)
	t.Run("deliveries continue while NATS is down", testNATSOutage)
	t.Run("NATS is used again while any one server stays down", testNATSServerLoss)
}

// startSteadyWorkload publishes an event to each webhook every 20 ms, and waits for the leases to
// rebalance.
func startSteadyWorkload(t *testing.T) (*cluster, *workload) {
	c := startCluster(t, fastRetryPolicy)
	w := startWorkload(c, loadConfig{singlesPerSecond: 50 * organizationCount, bulkPerSecond: 200, bulkPerCall: 10})
	c.waitForNATSDelivery()
	time.Sleep(3 * time.Second)
	return c, w
}

func testDispatcherFailover(t *testing.T) {
	c, w := startSteadyWorkload(t)
	busiest := slices.MaxFunc(c.dispatchers, func(a, b *hooklineNode) int { return a.countLeases() - b.countLeases() })
	leaseCount, killedAt := busiest.countLeases(), time.Now()
	busiest.stop(syscall.SIGKILL)
	time.Sleep(time.Second)
	result := w.checkGuarantees(faultHistory{disruptions: []period{{killedAt, time.Now()}}})
	assertWithinLimit(t, "the longest gap between requests at a receiver", w.findLongestRequestGap(killedAt), 15*time.Second)
	t.Logf("%d webhooks failed over, with %d duplicates", leaseCount, result.duplicateCount)
}

func (n *hooklineNode) countLeases() int { return int(n.scrapeMetrics()["hookline_leases"]) }

func testRollingRestart(t *testing.T) {
	c, w := startSteadyWorkload(t)
	start := time.Now()
	for _, n := range c.listHooklineNodes() {
		n.stop(syscall.SIGTERM)
		n.start()
		time.Sleep(3 * time.Second)
	}
	result := w.checkGuarantees(faultHistory{})
	assertWithinLimit(t, "the longest gap between requests at a receiver", w.findLongestRequestGap(start), time.Second)
	if t.Logf("%d duplicates in %d deliveries", result.duplicateCount, result.deliveryCount); result.duplicateCount > 0 {
		t.Fail()
	}
}

func testNATSOutage(t *testing.T) {
	c, w := startSteadyWorkload(t)
	outage := period{start: time.Now()}
	for _, n := range c.nats {
		n.stop(syscall.SIGKILL)
		n.deleteStore()
	}
	time.Sleep(time.Duration(*scale * float64(time.Minute)))
	outage.end = time.Now()
	startAll(c.nats)
	c.waitForNATSDelivery()
	t.Logf("delivery through NATS resumed %v after it restarted with empty stores", time.Since(outage.end).Round(time.Millisecond))
	w.checkGuarantees(faultHistory{})

	if retryCount := w.countPublishRetries(); retryCount > 0 {
		t.Errorf("%d publish calls failed, expected 0", retryCount)
	}
	var delays []time.Duration
	for _, o := range w.organizations {
		for i, callTime := range o.single.calledAt {
			if callTime.After(outage.start) && callTime.Before(outage.end) {
				delays = append(delays, o.receivers[0].deliveredAt[o.single.acceptedIDs[i]].Sub(callTime))
			}
		}
	}
	slices.Sort(delays)
	t.Logf("the median of %d delays from publishing to arrival: %v", len(delays), delays[len(delays)/2].Round(time.Millisecond))
	assertWithinLimit(t, "the longest delay", delays[len(delays)-1], 5*time.Second)
}

// testNATSServerLoss kills each server in sequence, so that one of them is the stream's host.
func testNATSServerLoss(t *testing.T) {
	c, w := startSteadyWorkload(t)
	for _, n := range c.nats {
		n.stop(syscall.SIGKILL)
		killedAt := time.Now()
		if c.waitForNATSDelivery(); t.Failed() {
			return
		}
		t.Logf("without %s, delivery through NATS resumed after %v", n.name, time.Since(killedAt).Round(time.Millisecond))
		n.start()
		time.Sleep(3 * time.Second)
	}
	w.checkGuarantees(faultHistory{})
}

// findLongestRequestGap returns the longest time, at any receiver, between the end of one request
// and the start of the next.
func (w *workload) findLongestRequestGap(since time.Time) (longest time.Duration) {
	for _, o := range w.organizations {
		for _, r := range o.receivers {
			requests := r.getHistory().requests
			for i, next := range requests[1:] {
				if next.start.After(since) {
					longest = max(longest, next.start.Sub(requests[i].end))
				}
			}
		}
	}
	return longest
}

func assertWithinLimit(t *testing.T, description string, elapsed, limit time.Duration) {
	t.Helper()
	if t.Logf("%s: %v (limit %v)", description, elapsed.Round(time.Millisecond), limit); elapsed > limit {
		t.Fail()
	}
}
