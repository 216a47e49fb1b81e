package delivery_test

import (
	"math"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

type statsTotal struct {
	Succeeded, Failed int
	P50Ms, P95Ms      float64
}

// getStatsTotal returns the statistics of the last hour as one bucket.
func (f *webhookFixture) getStatsTotal() statsTotal {
	f.t.Helper()
	return f.api.MustQuery[struct{ Stats []statsTotal }](
		`query($id: ID!, $since: Time!) { webhook(id: $id) { stats(since: $since, buckets: 1) { succeeded failed p50Ms p95Ms } } }`,
		vars{"id": f.id, "since": time.Now().Add(-time.Hour)}).Stats[0]
}

func (f *webhookFixture) assertStatsCounts(succeeded, failed int) {
	f.t.Helper()
	total := f.getStatsTotal()
	assertEqual(f.t, "success and failure counts", []int{total.Succeeded, total.Failed}, []int{succeeded, failed})
}

func TestStatsQuantilesMatchTheLoggedDurations(t *testing.T) {
	t.Parallel()
	f := newWebhook(t, harness.Serve(t, ""))
	f.SetHandler(func(http.ResponseWriter, *http.Request) { time.Sleep(33 * time.Millisecond) })
	f.publish(20)
	var durations []float64
	for _, entry := range f.waitForDeliveries(repeatText(20, "SUCCEEDED:1")) {
		durations = append(durations, entry.Attempts[0].DurationMs)
	}
	slices.Sort(durations)

	total := f.getStatsTotal()
	for name, quantile := range map[string]struct{ got, expected float64 }{"p50Ms": {total.P50Ms, durations[9]}, "p95Ms": {total.P95Ms, durations[18]}} {
		if math.Abs(quantile.got/quantile.expected-1) > 0.02 || quantile.got < durations[0] || quantile.got > durations[19] {
			t.Errorf("%s is %v, expected it within 2%% of %v and from %v to %v", name, quantile.got, quantile.expected, durations[0], durations[19])
		}
	}
}

func TestStatsExcludeTests(t *testing.T) {
	t.Parallel()
	f := newWebhook(t, harness.Serve(t, ""))
	for _, status := range []int{500, 500, 500, 200} {
		f.SetStatuses(status)
		f.mutateDelivery(testWebhookMutation, f.id)
	}
	assertEqual(t, "statistics after tests only", f.getStatsTotal(), statsTotal{})
	f.publish(1)
	f.waitForDeliveries(repeatText(3, "FAILED:1") + repeatText(2, "SUCCEEDED:1"))
	f.assertStatsCounts(1, 0)
}

func TestStatsExcludeDeferralsUpToThePolicyLimit(t *testing.T) {
	t.Parallel()
	f := newWebhook(t, harness.Serve(t, `delivery: {retry_schedule: [20ms], deferrals: 1}`))
	var requestCount atomic.Int64
	f.SetHandler(func(w http.ResponseWriter, _ *http.Request) {
		if requestCount.Add(1) <= 2 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	f.publish(1)
	f.waitForDeliveries("SUCCEEDED:3")
	f.assertStatsCounts(1, 1)
}

func TestStatsCountABatchAsOneRequest(t *testing.T) {
	t.Parallel()
	f := newWebhook(t, harness.Serve(t, slowRetryPolicy), vars{"batchSize": 30})
	f.update(vars{"status": "PAUSED"})
	f.SetStatuses(http.StatusInternalServerError)
	f.publish(30)
	f.resume("BACKLOG")
	f.waitForDeliveries(repeatText(30, "RETRYING:1"))
	f.assertStatsCounts(0, 1)
}
