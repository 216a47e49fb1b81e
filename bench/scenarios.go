package main

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"
)

// A scenario is one benchmark. It reports the same measurements, in the same order, on every run.
type scenario struct {
	name string
	// baseline is the name of an earlier scenario, or "". The first measurements of the two are
	// compared.
	baseline    string
	description string
	run         func(*trial)
}

func listScenarios() []scenario {
	const receiverDelay = 50 * time.Millisecond
	return []scenario{
		{"core/bare", "", "100,000 events of 1 KiB posted directly to the receivers", measureBareHTTP},
		{"core/one-to-one", "core/bare", "50,000 events, 50 organizations with a webhook each",
			newThroughputScenario(workload{eventCount: 50_000})},
		{"core/fan-out", "core/bare", "10,000 events, each to 10 webhooks",
			newThroughputScenario(workload{eventCount: 10_000, healthyWebhooks: 10})},
		{"core/one-webhook", "core/bare", "30,000 events to a single webhook",
			newThroughputScenario(workload{eventCount: 30_000, organizationCount: 1})},
		{"core/batch-publish", "core/bare", "200,000 events, published 100 per call",
			newThroughputScenario(workload{eventCount: 200_000, batchSize: 100, publisherCount: 8})},
		{"core/latency", "", "2,000 events at 200 per second",
			newLatencyScenario(workload{eventCount: 2000, eventsPerSecond: 200})},
		{"core/dead-neighbours", "core/latency", "core/latency, with additional webhooks whose receivers never respond",
			newLatencyScenario(workload{eventCount: 2000, eventsPerSecond: 200, hangingWebhooks: 1})},

		{"wide/100B", "core/one-to-one", "50,000 events of 100 bytes",
			newThroughputScenario(workload{eventCount: 50_000, dataBytes: 100})},
		{"wide/20KB", "core/one-to-one", "10,000 events of 20 KB",
			newThroughputScenario(workload{eventCount: 10_000, dataBytes: 20_000})},
		{"wide/1MiB", "core/one-to-one", "300 events of 1 MiB",
			newThroughputScenario(workload{eventCount: 300, dataBytes: 1 << 20, publisherCount: 8})},
		{"wide/https", "core/one-to-one", "one to one with HTTPS receivers",
			newThroughputScenario(workload{eventCount: 50_000, https: true})},
		{"wide/organization-key", "core/one-to-one", "one to one, each organization publishing with its own key",
			newThroughputScenario(workload{eventCount: 50_000, useOrganizationKeys: true})},
		{"wide/catalog", "core/one-to-one", "one to one, with every field checked against a schema",
			newThroughputScenario(workload{eventCount: 50_000, policy: catalogPolicy})},
		{"wide/condition", "core/one-to-one", "one to one, with a condition on each webhook",
			newThroughputScenario(workload{eventCount: 50_000, webhookSettings: fields{"condition": "data.item_0.cents > 1000"}})},
		{"wide/separate-processes", "core/one-to-one", "one to one, with api, dispatch, NATS and PostgreSQL in separate processes",
			newThroughputScenario(workload{eventCount: 50_000, separateProcesses: true})},

		{"batching/off", "", "100 events to a receiver that takes 50 ms",
			newThroughputScenario(workload{eventCount: 100, organizationCount: 1, responseDelay: receiverDelay})},
		{"batching/500", "batching/off", "30,000 events to the same receiver, with batchSize 500",
			newThroughputScenario(workload{
				eventCount: 30_000, organizationCount: 1, responseDelay: receiverDelay, webhookSettings: fields{"batchSize": 500},
			})},
		{"batching/lone-event", "", "50 events, 100 ms apart, with batchSize 500",
			newLatencyScenario(workload{
				eventCount: 50, organizationCount: 1, eventsPerSecond: 10, webhookSettings: fields{"batchSize": 500},
			})},

		{"outbox/drain", "", "100,000 rows of 1 KiB committed in one transaction", measureOutboxThroughput},
		{"outbox/quiet", "", "50 rows, 100 ms apart, from insert to receiver", measureOutboxLatency},

		{"subscriptions/idle", "", "5,000 subscriptions, each on its own websocket", measureIdleSubscriptions},
		{"subscriptions/fan-out", "", "50 events, each to 1,000 subscribers", measureSubscriberFanOut},
		{"subscriptions/catch-up", "", "one subscriber, 100,000 events of 1 KiB behind", measureSubscriberCatchUp},

		{"server/idle", "", "idle memory, and a warm start", measureIdleServer},
		{"server/limits", "", "the time to reject requests that exceed each limit", measureRejections},
		{"server/reactions", "", "the time from a resume, a URL change and a test to the resulting request", measureControlLatency},

		{"isolation/conditions", "", "5,000 events under a costly condition: replayed to 20 webhooks, and paged with 40 aliases",
			measureConditionIsolation},
		{"isolation/slow-receivers", "", "2,000 webhooks, 20 to an organization, get three 1 MB events and respond in 4 s",
			newSlowReceiversScenario(slowReceiverLoad{webhooksPerOrganization: 20, eventCount: 3, dataBytes: 1_000_000, batchSize: 1})},
		{"isolation/slow-receivers-shared", "", "as slow-receivers, in one organization",
			newSlowReceiversScenario(slowReceiverLoad{webhooksPerOrganization: math.MaxInt16, eventCount: 3, dataBytes: 1_000_000, batchSize: 1})},
		{"isolation/slow-receivers-distinct", "", "as slow-receivers, with an organization and one event for each webhook",
			newSlowReceiversScenario(slowReceiverLoad{webhooksPerOrganization: 1, eventCount: 1, dataBytes: 1_000_000, batchSize: 1})},
		{"isolation/slow-receivers-batches", "", "as slow-receivers, with 200 events of 1 KB in batches",
			newSlowReceiversScenario(slowReceiverLoad{webhooksPerOrganization: 20, eventCount: 200, dataBytes: 1000, batchSize: 1000})},
		{"isolation/large-pages", "", "80 concurrent readers of a page of fifteen 1 MB events", measureLargePageIsolation},
		{"isolation/large-publishes", "", "100 concurrent publishers of 15 MB", measureLargePublishIsolation},
		{"isolation/stalled-subscribers", "", "300 subscribers that never read, behind 30 events of 1 MB", measureStalledSubscriberIsolation},

		{"size/busy-webhooks", "core/one-to-one", "100,000 events, 5,000 organizations with a webhook each",
			newBusyWebhooksScenario(1)},
		{"size/busy-fan-out", "core/fan-out", "10,000 events, 500 organizations with 10 webhooks each", newBusyWebhooksScenario(10)},
		{"size/idle-webhooks", "", "100,000 idle webhooks, then an event for one at a time", measureIdleWebhooks},
		{"size/publish-only", "", "200,000 events of 1 KiB, published 100 per call, with no webhook", measurePublishOnly},
		{"size/retention", "size/publish-only", "500,000 expired events of 1 KiB, with their deliveries", measureRetention},
		{"size/publish-command", "", "hookline publish of 1,000,000 lines with 200 bytes of data", measurePublishCommand},
		{"size/backlog", "", "resuming a webhook that is 1,000,000 events behind", measureBacklogResume},
		{"size/large", "", "reads among 5,000,000 events and as many deliveries", measureLargeReads},
	}
}

// selectScenarios returns the scenarios whose names match pattern, and their baselines.
func selectScenarios(all []scenario, pattern string) ([]scenario, error) {
	expression, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	selected := map[string]bool{}
	for _, s := range slices.Backward(all) {
		if selected[s.name] || expression.MatchString(s.name) {
			selected[s.name], selected[s.baseline] = true, true
		}
	}
	if len(selected) == 0 {
		return nil, fmt.Errorf("no scenario matches %q; -list shows them all", pattern)
	}
	return slices.DeleteFunc(all, func(s scenario) bool { return !selected[s.name] }), nil
}
