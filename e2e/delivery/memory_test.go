package delivery_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

// These tests are serial: under the race detector they would starve the others of CPU.

// These tests measure the heap of the whole process, so they are not parallel.

const (
	largeDataBytes = 1_000_000
	// smallMemory leaves room for three large events in flight.
	smallMemory        = 64 << 20
	maxHeapGrowthBytes = 16 << 20
)

// A memoryFixture is a server with smallMemory, and a receiver that keeps no request.
type memoryFixture struct {
	t                        *testing.T
	server                   *harness.Server
	api                      *harness.Client
	url                      string
	initialHeapBytes         int64
	status                   atomic.Int32
	requestCount, totalBytes atomic.Int64
	gate                     sync.RWMutex // responses wait while it is locked
}

func newMemoryFixture(t *testing.T) *memoryFixture {
	config := harness.NewConfig(t, `{plans: {standard: {max_webhooks: 200}}, delivery: {retry_schedule: [25s, 25s, 25s, 25s], timeout: 30s}}`)
	config.Memory = smallMemory
	f := &memoryFixture{t: t, server: harness.Start(t, config)}
	f.api = f.server.Operator
	f.status.Store(http.StatusOK)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		status := f.status.Load()
		f.totalBytes.Add(size)
		f.requestCount.Add(1)
		f.gate.RLock()
		defer f.gate.RUnlock()
		w.WriteHeader(int(status))
	}))
	t.Cleanup(receiver.Close)
	f.url, f.initialHeapBytes = receiver.URL, measureHeapBytes()
	return f
}

func measureHeapBytes() int64 {
	runtime.GC()
	runtime.GC() // A sync.Pool releases its items only in the second cycle.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func (f *memoryFixture) stallResponses() (release func()) {
	f.gate.Lock()
	release = sync.OnceFunc(f.gate.Unlock)
	f.t.Cleanup(release)
	return release
}

func (f *memoryFixture) addWebhooks(org string, count int, fields ...vars) (hooks []*webhookFixture) {
	for range count {
		hook := &webhookFixture{t: f.t, api: f.api, org: org}
		hook.id, _ = f.api.CreateWebhook(org, f.url, fields...)
		hooks = append(hooks, hook)
	}
	return hooks
}

func (f *memoryFixture) publishEvents(org string, count, dataBytes int) {
	input := vars{"organizationId": org, "type": "order.paid", "data": vars{"padding": strings.Repeat("x", dataBytes)}}
	f.api.MustExecute(harness.PublishEvents, vars{"in": slices.Repeat([]vars{input}, count)})
}

// publishDistinctEvents creates count organizations, each with a webhook and a large event.
func (f *memoryFixture) publishDistinctEvents(count int) (hooks []*webhookFixture) {
	for range count {
		org := f.api.CreateOrganization()
		hooks = append(hooks, f.addWebhooks(org, 1)...)
		f.publishEvents(org, 1, largeDataBytes)
	}
	return hooks
}

func (f *memoryFixture) waitForRequestCount(expected int64) {
	f.t.Helper()
	harness.WaitUntil(f.t, "the receiver has every request", func() bool { return f.requestCount.Load() >= expected })
}

// assertIsolated checks that another organization's event is delivered, and then that the heap is bounded.
func (f *memoryFixture) assertIsolated() {
	f.t.Helper()
	bystander := newWebhook(f.t, f.server)
	bystander.expectEvents(0, bystander.publish(1)...)
	if growth := measureHeapBytes() - f.initialHeapBytes; growth > maxHeapGrowthBytes {
		f.t.Errorf("the heap grew by %d MiB, expected at most %d MiB", growth>>20, maxHeapGrowthBytes>>20)
	}
}

func TestWebhooksShareOneCopyOfLargeEvent(t *testing.T) {
	const webhookCount = 50
	f := newMemoryFixture(t)
	org := f.api.CreateOrganization()
	f.addWebhooks(org, webhookCount)
	f.stallResponses()
	f.publishEvents(org, 1, largeDataBytes)
	f.waitForRequestCount(webhookCount)
	f.assertIsolated()
}

func TestDistinctLargeEventsWaitForMemoryButNotAtShutdown(t *testing.T) {
	const webhookCount = 20
	f := newMemoryFixture(t)
	release := f.stallResponses()
	f.publishDistinctEvents(webhookCount)
	f.waitForRequestCount(1)
	f.assertIsolated()

	db, stopped := openDatabase(t, f.server), make(chan error)
	go func() { stopped <- f.server.Stop() }()
	harness.WaitUntil(t, "only the webhooks with a request in flight are leased", func() bool {
		return int64(db.countRows("webhooks WHERE dispatcher_id IS NOT NULL")) == f.requestCount.Load()
	})
	release()
	requireNoError(t, <-stopped)

	harness.Start(t, f.server.Config)
	db.waitForNoRows("webhooks WHERE cursor = 0")
	assertEqual(t, "request count", f.requestCount.Load(), webhookCount)
}

func TestBatchesShrinkToFitMemory(t *testing.T) {
	const webhookCount, eventCount, dataBytes = 30, 300, 3000
	f := newMemoryFixture(t)
	org := f.api.CreateOrganization()
	f.addWebhooks(org, webhookCount, vars{"batchSize": 1000})
	release := f.stallResponses()
	f.publishEvents(org, eventCount, dataBytes)
	f.waitForRequestCount(webhookCount)
	f.assertIsolated()

	release()
	db := openDatabase(t, f.server)
	harness.WaitUntil(t, "every delivery, and the bystander's, has succeeded", func() bool {
		return db.countRows("deliveries WHERE status = 'SUCCEEDED'") == webhookCount*eventCount+1
	})
}

func TestRetriesAndRedeliveriesHoldNoMemoryWhileTheyWait(t *testing.T) {
	const webhookCount = 20
	f := newMemoryFixture(t)
	f.status.Store(http.StatusInternalServerError)
	hooks := f.publishDistinctEvents(webhookCount)
	var deliveryIDs []string
	for _, hook := range hooks {
		state := hook.waitForState("a delivery blocks the backlog", func(s webhookState) bool { return s.Backlog.BlockedBy != nil })
		deliveryIDs = append(deliveryIDs, state.Backlog.BlockedBy.ID)
	}
	f.assertIsolated()

	f.status.Store(http.StatusOK)
	db := openDatabase(t, f.server)
	for range 2 { // The first call retries a delivery, and the second redelivers it.
		release := f.stallResponses()
		var calls sync.WaitGroup
		for _, id := range deliveryIDs { // Concurrently, since a retry waits briefly for its worker.
			calls.Go(func() {
				if err := f.api.Execute(`mutation($id: ID!) { redeliver(deliveryId: $id) { id } }`, vars{"id": id}, new(any)); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
		f.assertIsolated()
		release()
		db.waitForNoRows("deliveries WHERE status <> 'SUCCEEDED'")
	}
	assertEqual(t, "each event was sent, retried and redelivered", f.requestCount.Load() >= 3*webhookCount, true)
	assertEqual(t, "every request had the data", f.totalBytes.Load() > f.requestCount.Load()*largeDataBytes, true)
}
