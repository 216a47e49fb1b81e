package chaos

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

const (
	organizationCount = 4
	// Events of singleType are published one per call. Events of bulkType, which are the majority,
	// are published and delivered only in batches.
	singleType, bulkType = "single.published", "bulk.published"
	// urlToken is in every webhook's path and query.
	urlToken = "T0KEN-in-a-URL"
)

// A loadConfig sets the publish rates, summed over all organizations.
type loadConfig struct {
	singlesPerSecond, bulkPerSecond float64
	bulkPerCall                     int
	failureInterval                 int // for the flaky receivers
}

type workload struct {
	t             *testing.T
	apis          []*harness.Client
	organizations []*organization
	stop          chan struct{}
	publishing    sync.WaitGroup
}

type organization struct {
	id           string
	single, bulk *publisher
	receivers    []*receiver
	readers      []*reader
	lastID       string // of the last event; set by drain
}

func startWorkload(c *cluster, config loadConfig) *workload {
	t := c.t
	w := &workload{t: t, stop: make(chan struct{})}
	for _, api := range c.apis {
		w.apis = append(w.apis, harness.NewClient(t, "http://"+api.address, harness.OperatorKey))
	}
	for range organizationCount {
		w.organizations = append(w.organizations, w.newOrganization(config))
	}
	w.createWebhook(w.organizations[0], reserveClosedPort(t), singleType, 1)

	ctx, cancel := context.WithCancel(t.Context())
	var reading sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		w.publishing.Wait()
		reading.Wait()
	})
	for _, o := range w.organizations {
		w.publishing.Go(func() { o.single.run(w.stop, w.apis) })
		w.publishing.Go(func() { o.bulk.run(w.stop, w.apis) })
		for _, r := range o.readers {
			reading.Go(func() { r.run(ctx) })
		}
	}
	return w
}

func (w *workload) newOrganization(config loadConfig) *organization {
	id := w.apis[0].CreateOrganization()
	_, cursor := w.readFeed(id)
	o := &organization{
		id: id,
		single: &publisher{
			t: w.t, organizationID: id, eventType: singleType, eventsPerCall: 1,
			eventsPerSecond: config.singlesPerSecond / organizationCount,
		},
		bulk: &publisher{
			t: w.t, organizationID: id, eventType: bulkType, eventsPerCall: config.bulkPerCall,
			eventsPerSecond: config.bulkPerSecond / organizationCount,
		},
	}
	for _, isPolling := range []bool{false, true} {
		o.readers = append(o.readers, &reader{t: w.t, apis: w.apis, organizationID: id, isPolling: isPolling, edges: []edge{{Cursor: cursor}}})
	}
	for _, webhook := range []struct {
		eventType                  string
		batchSize, failureInterval int
	}{{singleType, 1, 0}, {singleType, 1, config.failureInterval}, {singleType, 10, 0}, {"*", 100, config.failureInterval}} {
		r := startReceiver(w.t, webhook.eventType, webhook.failureInterval)
		w.createWebhook(o, r.url, webhook.eventType, webhook.batchSize)
		o.receivers = append(o.receivers, r)
	}
	return o
}

func (w *workload) createWebhook(o *organization, url, eventType string, batchSize int) {
	w.apis[0].CreateWebhook(o.id, url+"/hook/"+urlToken+"?key="+urlToken,
		harness.Vars{"eventTypes": []string{eventType}, "batchSize": batchSize})
}

func (w *workload) readFeed(organization string) (events []feedEvent, cursor string) {
	for vars := (harness.Vars{"organizationId": organization}); ; vars["after"] = cursor {
		page := w.apis[0].MustQuery[struct {
			Nodes    []feedEvent
			PageInfo struct{ EndCursor string }
		}](`query($organizationId: ID, $after: String) { events(organizationId: $organizationId, after: $after, first: 1000) { nodes { id type } pageInfo { endCursor } } }`, vars)
		if events, cursor = append(events, page.Nodes...), page.PageInfo.EndCursor; len(page.Nodes) == 0 {
			return events, cursor
		}
	}
}

// drain stops the publishers, and waits while receivers and readers make progress. It returns how
// many of them have not received the last event.
func (w *workload) drain() (pendingCount int) {
	close(w.stop)
	w.publishing.Wait()
	for _, o := range w.organizations {
		// Every receiver and reader gets this event, and gets it last.
		o.lastID = o.single.publishNext(w.apis)
	}
	for previousCount, lastProgress := 0, time.Now(); time.Since(lastProgress) < harness.WaitTimeout; time.Sleep(100 * time.Millisecond) {
		var receivedCount int
		if receivedCount, pendingCount = w.getProgress(); pendingCount == 0 {
			break
		} else if receivedCount != previousCount {
			previousCount, lastProgress = receivedCount, time.Now()
		}
	}
	return pendingCount
}

func (w *workload) getProgress() (receivedCount, pendingCount int) {
	addClient := func(count int, hasLastID bool) {
		if receivedCount += count; !hasLastID {
			pendingCount++
		}
	}
	for _, o := range w.organizations {
		for _, r := range o.receivers {
			addClient(r.getProgress(o.lastID))
		}
		for _, r := range o.readers {
			addClient(r.getProgress(o.lastID))
		}
	}
	return receivedCount, pendingCount
}

func (w *workload) countPublishRetries() (retryCount int) {
	for _, o := range w.organizations {
		retryCount += o.single.retryCount + o.bulk.retryCount
	}
	return retryCount
}

// checkGuarantees drains the workload and fails the test for each kind of violation.
func (w *workload) checkGuarantees(faults faultHistory) (result checkResult) {
	w.drain()
	for _, o := range w.organizations {
		h := history{faultHistory: faults, publishers: [][]string{o.single.acceptedIDs, o.bulk.acceptedIDs}}
		h.feed, _ = w.readFeed(o.id)
		for _, r := range o.receivers {
			h.webhooks = append(h.webhooks, r.getHistory())
		}
		for _, r := range o.readers {
			h.readers = append(h.readers, r.getHistory())
		}
		result.checkHistory(h)
	}
	for kind, details := range result.violations {
		w.t.Errorf("%s: %d occurrences, such as %q", kind, len(details), details[:min(len(details), 3)])
	}
	return result
}
