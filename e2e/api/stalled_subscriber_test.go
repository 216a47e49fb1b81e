package api

import (
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

// This test measures the heap of the whole process, so it is not parallel.
func TestStalledSubscribersShareBoundedMemory(t *testing.T) {
	const subscriberCount, eventCount, maxGrowthBytes = 40, 12, 32 << 20
	const subscription = `subscription($org: ID, $after: String) { events(organizationId: $org, after: $after) { cursor node { id data } } }`
	config := harness.NewConfig(t, "")
	config.Memory = 128 << 20
	operator := harness.Start(t, config).Operator
	org, otherOrg := operator.CreateOrganization(), operator.CreateOrganization()
	v := vars{"org": org, "after": readPage(operator, vars{"org": org}).PageInfo.EndCursor}
	for range eventCount { // Their total exceeds the socket buffers.
		operator.MustExecute(harness.PublishEvents, vars{"in": []vars{newEventInput(org, vars{"data": newDataOfSize(1_000_000)})}})
	}
	greedyReader, _ := operator.CreateKey(org, []string{"EVENTS_READ"})
	otherReader, _ := operator.CreateKey(otherOrg, []string{"EVENTS_READ"})

	before := measureHeapBytes()
	for range subscriberCount {
		subscribeSSE(t, greedyReader, subscription, v)
	}
	bystander := subscribeSSE(t, otherReader, subscription, vars{"org": otherOrg})
	for _, size := range []int{100, 1_000_000, 100} {
		bystander.expectEvents(collectIDs(operator.MustQuery[[]node](harness.PublishEvents,
			vars{"in": []vars{newEventInput(otherOrg, vars{"data": newDataOfSize(size)})}}))...)
	}
	if growth := measureHeapBytes() - before; growth > maxGrowthBytes {
		t.Errorf("the heap grew by %d MiB, expected at most %d MiB", growth>>20, maxGrowthBytes>>20)
	}
}

func TestStalledSubscriberIsDisconnectedWhenAnotherNeedsItsMemory(t *testing.T) {
	t.Parallel()
	const subscription = `subscription($org: ID) { events(organizationId: $org) { cursor node { id data } } }`
	config := harness.NewConfig(t, "")
	config.Memory = 64 << 20 // One large result fills the organization's share.
	operator := harness.Start(t, config).Operator
	org := operator.CreateOrganization()
	stalled, active := subscribeSSE(t, operator, subscription, vars{"org": org}), subscribeSSE(t, operator, subscription, vars{"org": org})
	const eventCount = 12
	for range eventCount {
		active.expectEvents(collectIDs(operator.MustQuery[[]node](harness.PublishEvents,
			vars{"in": []vars{newEventInput(org, vars{"data": newDataOfSize(1_000_000)})}}))...)
	}
	for range eventCount {
		if stalled.decodeNext(new(any)) != nil {
			return
		}
	}
	t.Errorf("the stalled subscriber received all %d events, expected a disconnect", eventCount)
}
