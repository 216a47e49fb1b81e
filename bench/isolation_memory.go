package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const slowResponseDelay = 4 * time.Second

// A slowReceiverLoad is the events that 2,000 webhooks with slow receivers get.
type slowReceiverLoad struct {
	webhooksPerOrganization int
	eventCount, dataBytes   int // per organization
	batchSize               int
}

// newSlowReceiversScenario reports isolation while load is delivered, then restarts the server and
// waits until every event has arrived at every webhook.
func newSlowReceiversScenario(load slowReceiverLoad) func(*trial) {
	return func(t *trial) {
		webhookCount := t.scaleCount(2000)
		organizationCount := (webhookCount + load.webhooksPerOrganization - 1) / load.webhooksPerOrganization
		policy := fmt.Appendf(nil, "plans: {standard: {max_webhooks: %d}}", load.webhooksPerOrganization)
		f := t.setUpIsolationFixture("HOOKLINE_POLICY=" + t.writeTempFile(policy))
		receiverURL, arrivalCount := t.startSlowReceiver()

		t.runWorkerPool(setupConcurrency, organizationCount-1, func(_, i int) { f.createOrganization(greedyOrganization + 1 + i) })
		t.runWorkerPool(setupConcurrency, webhookCount, func(_, i int) {
			f.createWebhook(greedyOrganization+i%organizationCount, receiverURL+"/"+strconv.Itoa(i), fields{"batchSize": load.batchSize})
		})
		data := slices.Repeat([]string{buildPaddedData(load.dataBytes)}, load.eventCount)
		t.runWorkerPool(2, organizationCount, func(_, i int) { f.publish(greedyOrganization+i, data) })
		f.reportIsolation()

		f.start("serve")
		t.waitForCount("deliveries", webhookCount*load.eventCount, time.Second, func() int { return int(arrivalCount.Load()) })
		t.report(f.measureMemory("peak memory until all are delivered", peakResidentField))
	}
}

func buildPaddedData(size int) string { return `{"padding":"` + strings.Repeat("x", size) + `"}` }

// startSlowReceiver starts a receiver that responds after slowResponseDelay. It counts the events
// that arrive, and fails the trial if the sequence numbers of a path have a gap or a duplicate.
func (t *trial) startSlowReceiver() (url string, arrivalCount *atomic.Int64) {
	arrivalCount = new(atomic.Int64)
	var sequenceByPath sync.Map
	buffers := sync.Pool{New: func() any { return new(bytes.Buffer) }}
	readSlots := make(chan struct{}, 4) // Bounds the benchmark's own memory and CPU use.
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		readSlots <- struct{}{}
		body := buffers.Get().(*bytes.Buffer)
		body.Reset()
		_, err := body.ReadFrom(request.Body)
		for _, rest, found := bytes.Cut(body.Bytes(), sequenceField); found && err == nil; _, rest, found = bytes.Cut(rest, sequenceField) {
			sequence, _ := cutNumber(rest, ',')
			previous, _ := sequenceByPath.Swap(request.URL.Path, sequence)
			if last, _ := previous.(int64); sequence != last+1 {
				t.fail(fmt.Errorf("webhook %s got sequence number %d after %d", request.URL.Path, sequence, last))
			}
			arrivalCount.Add(1)
		}
		buffers.Put(body)
		<-readSlots
		time.Sleep(slowResponseDelay)
	}))
	t.addCleanup(server.Close)
	return server.URL, arrivalCount
}

var sequenceField = []byte(`,"sequence":`)

// measureStalledSubscriberIsolation opens 300 subscriptions that never read, behind a feed of 1 MB events.
func measureStalledSubscriberIsolation(t *trial) {
	f := t.setUpIsolationFixture()
	variables := fields{"id": formatOrganizationID(greedyOrganization)}
	variables["after"] = f.mustQuery[page](`query($id: ID) { events(organizationId: $id) { pageInfo { endCursor } } }`, variables).PageInfo.EndCursor
	for range 30 {
		f.publish(greedyOrganization, []string{buildPaddedData(1_000_000)})
	}
	body := f.encodeRequest(`subscription($id: ID, $after: String) { events(organizationId: $id, after: $after) { node { data } } }`, variables)
	subscribe := func(ctx context.Context) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, f.endpoint, strings.NewReader(body))
		t.failOnError(err)
		request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}, "Authorization": {"Bearer " + f.key}}
		response, err := transport.RoundTrip(request)
		t.failOnError(err)
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			t.fatalf("subscribe: status %d, expected 200", response.StatusCode)
		}
		<-ctx.Done()
	}
	f.reportIsolation(slices.Repeat([]func(context.Context){subscribe}, t.scaleCount(300))...)
}
