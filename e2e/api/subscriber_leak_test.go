package api

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/hookline/hookline/e2e/harness"
)

// These tests measure the goroutines and memory of the whole process, so they are not parallel.

func measureHeapBytes() int64 {
	runtime.GC()
	runtime.GC() // A sync.Pool releases its items only in the second cycle.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// waitForNoSubscriptions waits until no goroutine serves a subscriber.
func waitForNoSubscriptions(t *testing.T) {
	t.Helper()
	harness.WaitUntil(t, "the subscriptions' goroutines have exited", func() bool { return !hasResolverGoroutines() })
}

func hasResolverGoroutines() bool {
	stacks := make([]byte, 4<<20)
	return strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "hookline/resolvers")
}

// runWithLeakCheck runs test and its cleanup functions, and then checks for leaked goroutines.
func runWithLeakCheck(t *testing.T, test func(*testing.T)) {
	before := goleak.IgnoreCurrent()
	t.Run("test", test)
	var leaked error
	defer func() {
		if leaked != nil {
			t.Error(leaked)
		}
	}()
	harness.WaitUntil(t, "no goroutine is leaked", func() bool {
		leaked = goleak.Find(before, goleak.IgnoreAnyFunction("database/sql.(*DB).connectionOpener"))
		return leaked == nil
	})
}

func TestStalledSubscriberBlocksNoOtherAndLosesNoEvent(t *testing.T) {
	runWithLeakCheck(t, func(t *testing.T) {
		config := harness.NewConfig(t, "")
		config.Dispatch, config.NATSURL = false, harness.StartNATS(t).ClientURL()
		operator := harness.Start(t, config).Operator
		org := operator.CreateOrganization()
		v := vars{"org": org, "after": readPage(operator, vars{"org": org}).PageInfo.EndCursor}
		// With the aliases, 10,000 events far exceed the socket buffers.
		const largeSubscription = `subscription($org: ID, $after: String) { events(organizationId: $org, after: $after) {
			cursor node { id a: envelope b: envelope c: envelope d: envelope e: envelope } } }`
		const smallSubscription = `subscription($org: ID, $after: String) { events(organizationId: $org, after: $after) { cursor node { id } } }`
		stalled := []*subscriber{subscribeSSE(t, operator, largeSubscription, v), subscribeWebSocket(t, operator, largeSubscription, v)}
		active := subscribeSSE(t, operator, smallSubscription, v)
		first := operator.Publish(org, "card.created", `{}`)
		active.expectEvents(first)
		for _, s := range stalled {
			_, v["after"] = s.readEvents(1)
		}

		before := measureHeapBytes()
		var ids []string
		for range 10 {
			batch := collectIDs(operator.MustQuery[[]node](harness.PublishEvents,
				vars{"in": slices.Repeat([]vars{newEventInput(org, vars{"data": newDataOfSize(1000)})}, 1000)}))
			active.expectEvents(batch...)
			ids = append(ids, batch...)
		}
		// Buffering the events would take 13 MiB.
		if growth := measureHeapBytes() - before; growth > 8<<20 {
			t.Errorf("the heap grew by %d KiB, expected at most 8 MiB", growth>>10)
		}

		for _, s := range append(stalled, active) {
			s.close()
		}
		resumed := subscribeWebSocket(t, operator, smallSubscription, v)
		resumed.expectEvents(ids...)
		resumed.close()
		waitForNoSubscriptions(t)
	})
}

func TestAbruptDisconnectLeaksNoGoroutine(t *testing.T) {
	runWithLeakCheck(t, func(t *testing.T) {
		operator := harness.Serve(t, "").Operator
		org := operator.CreateOrganization()
		webhook, _ := operator.CreateWebhook(org, harness.NewReceiver(t).URL)
		var subscribers []*subscriber
		for _, subscribe := range transports {
			for _, query := range []string{eventsSubscription, webhookUpdatedSubscription} {
				subscribers = append(subscribers, subscribe(t, operator, query, vars{"org": org}))
			}
			subscribers = append(subscribers, subscribe(t, operator, deliveryUpdatedSubscription, vars{"id": webhook}))
		}
		assertEqual(t, "resolver goroutines are running", hasResolverGoroutines(), true)
		for _, s := range subscribers {
			s.close() // Closes the connection without a protocol-level message.
		}
		waitForNoSubscriptions(t)
	})
}
