package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// costlyCondition is false after 10,000 iterations over ten items.
const costlyCondition = `data.l.exists(a, data.l.exists(b, data.l.exists(c, data.l.exists(d, a + b + c + d < 0))))`

// measureConditionIsolation replays a feed to webhooks with a costly condition, and concurrently
// filters pages of that feed by one of them.
func measureConditionIsolation(t *trial) {
	const eventsPerCall = 500
	webhookCount := t.scaleCount(20)
	policy := fmt.Appendf(nil, "plans: {standard: {max_webhooks: %d}}", webhookCount)
	f := t.setUpIsolationFixture("HOOKLINE_POLICY=" + t.writeTempFile(policy))
	since := time.Now().Add(-time.Minute)
	for range t.scaleCount(5000 / eventsPerCall) {
		f.publish(greedyOrganization, slices.Repeat([]string{`{"l":[0,1,2,3,4,5,6,7,8,9]}`}, eventsPerCall))
	}
	webhookIDs := make([]string, webhookCount)
	for i := range webhookIDs {
		webhookIDs[i] = f.createWebhook(greedyOrganization, f.receiver.URL+"/failing", fields{"condition": costlyCondition})
	}

	var aliases strings.Builder
	for i := range 40 {
		fmt.Fprintf(&aliases, ` page%d: events(organizationId: $id, filter: {webhookId: $webhook}) { pageInfo { endCursor } }`, i)
	}
	readPages := f.newRepeatedRequestLoad(f.encodeRequest(`query($id: ID, $webhook: ID) {`+aliases.String()+` }`,
		fields{"id": formatOrganizationID(greedyOrganization), "webhook": webhookIDs[0]}))

	t.runWorkerPool(webhookCount, webhookCount, func(_, i int) {
		f.mustExecute(`mutation($id: ID!, $since: Time!) { replayEvents(webhookId: $id, since: $since) { id } }`,
			fields{"id": webhookIDs[i], "since": since})
	})
	f.reportIsolation(slices.Repeat([]func(context.Context){readPages}, t.scaleCount(1))...)
}
