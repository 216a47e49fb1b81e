package ops

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/pgtest"
)

const highWebhookLimitPolicy = "plans: {standard: {max_webhooks: 1000}}\n"

func TestDispatchersRebalanceWebhooks(t *testing.T) {
	t.Parallel()
	const webhookCount = 30 // The probability that one dispatcher is assigned all of them is 2^-29.
	api, first := harness.ServeSeparately(t, newConfigWithMetrics(t, highWebhookLimitPolicy))
	organization := api.Operator.CreateOrganization()
	var receivers []*harness.Receiver
	for range webhookCount {
		r := harness.NewReceiver(t)
		r.SetHandler(func(http.ResponseWriter, *http.Request) { time.Sleep(20 * time.Millisecond) }) // Keeps requests in flight during rebalancing.
		api.Operator.CreateWebhook(organization, r.URL)
		receivers = append(receivers, r)
	}
	var published []string
	publishUntil := func(description string, condition func() bool) {
		t.Helper()
		harness.WaitUntil(t, description, func() bool {
			published = append(published, api.Operator.PublishNumberedEvents(organization, "order.paid", 2)...)
			return condition()
		})
	}
	countLeases := func(s *harness.Server) int { return int(scrapeMetrics(t, s)["hookline_leases"]) }

	publishUntil("one dispatcher has all leases", func() bool { return countLeases(first) == webhookCount })
	second := harness.Start(t, first.Config)
	publishUntil("the leases are rebalanced to a new dispatcher", func() bool {
		firstCount, secondCount := countLeases(first), countLeases(second)
		return firstCount > 0 && secondCount > 0 && firstCount+secondCount == webhookCount
	})
	go first.Stop()
	publishUntil("the stopping dispatcher has released its leases", func() bool { return countLeases(second) == webhookCount })

	for _, r := range receivers {
		if got := harness.CollectEventIDs(r.WaitForRequests(len(published))); !slices.Equal(got, published) || r.OverlapCount() > 0 {
			t.Fatalf("a receiver got %v with %d overlaps, expected %v", got, r.OverlapCount(), published)
		}
	}
}

func TestPublishOverloadBlocksNoOtherOrganization(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, "")
	noisy, quiet := newTenant(t, s.Operator), newTenant(t, s.Operator)
	noisy.receiver.SetHandler(func(http.ResponseWriter, *http.Request) { time.Sleep(100 * time.Millisecond) })

	batch := harness.Vars{"in": slices.Repeat([]harness.Vars{{"organizationId": noisy.organization, "type": "noise.made"}}, 200)}
	ctx, stop := context.WithTimeout(t.Context(), harness.WaitTimeout)
	var publishers sync.WaitGroup
	defer publishers.Wait()
	defer stop()
	for range 8 {
		publishers.Go(func() {
			for calls := 0; calls < 25 && ctx.Err() == nil; calls++ {
				s.Operator.Execute(harness.PublishEvents, batch, nil) // An overload error is acceptable.
			}
		})
	}
	noisy.receiver.WaitForMinRequests(1)
	for range 5 {
		quiet.publish(s.Operator, 1)
		quiet.expectAllDelivered()
	}
	if got := len(noisy.receiver.Requests()); got >= 200 {
		t.Errorf("the quiet organization waited for %d deliveries of the overloaded one", got)
	}
}

func TestLockedFeedBlocksNoOtherOrganization(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, "")
	locked, unlocked := newTenant(t, s.Operator), newTenant(t, s.Operator)
	lockTx := must(harness.OpenDatabase(t, s.Config.DatabaseURL).Begin())
	defer lockTx.Rollback()
	must(lockTx.Exec(`SELECT FROM feeds WHERE organization_key = (SELECT key FROM organizations WHERE id = $1) FOR UPDATE`, locked.organization))

	publishErr := make(chan error, 1)
	go func() {
		publishErr <- s.Operator.Execute(harness.PublishEvent, harness.Vars{"in": harness.Vars{"organizationId": locked.organization, "type": "order.paid"}}, nil)
	}()
	harness.WaitUntil(t, "the locked organization's call times out", func() bool {
		unlocked.publish(s.Operator, 1)
		unlocked.expectAllDelivered()
		return len(publishErr) > 0
	})
	if err := <-publishErr; err == nil || !strings.HasPrefix(err.Error(), "unavailable") {
		t.Errorf("the locked organization got %v", err)
	}
	if len(unlocked.published) < 3 { // If it were blocked too, one call would complete before the wait and one after it.
		t.Errorf("the unlocked organization published only %d events meanwhile", len(unlocked.published))
	}

	lockTx.Rollback()
	locked.publish(s.Operator, 1)
	locked.expectAllDelivered()
}

func TestHangingReceiversDoNotExhaustDescriptors(t *testing.T) {
	t.Parallel()
	const descriptorLimit, webhookCount = "150", 300
	policy := writeFile(t, []byte(highWebhookLimitPolicy+"delivery: {timeout: 1s, retry_schedule: [1ms, 1ms, 1ms, 1ms, 1ms, 1h]}"))
	command := harness.NewCommand(t, harness.BuildEnv(pgtest.URL(t), harness.StartNATS(t).ClientURL()), "serve", "--policy", policy)
	command.Path, command.Args = must(exec.LookPath("sh")), append([]string{"sh", "-c", `ulimit -n ` + descriptorLimit + ` && exec "$@"`, "sh"}, command.Args...)
	p := harness.Spawn(t, command)
	api := harness.NewClient(t, p.WaitForURL(t), harness.OperatorKey)

	var attempted sync.Map
	var count atomic.Int64
	hanging := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, isRetry := attempted.LoadOrStore(r.Header.Get("X-Hookline-Delivery"), true); !isRetry {
			count.Add(1)
		}
		io.Copy(io.Discard, r.Body)
		newBlockingHandler(t.Context().Done())(w, r)
	}))
	t.Cleanup(hanging.Close)
	organization, healthy := api.CreateOrganization(), newTenant(t, api)
	for range webhookCount {
		api.CreateWebhook(organization, hanging.URL)
	}
	api.PublishNumberedEvents(organization, "order.paid", 1)

	harness.WaitUntil(t, "each hanging receiver has received an attempt", func() bool {
		healthy.publish(api, 1)
		healthy.expectAllDelivered()
		waitForResponse(t, api.URL+"/healthz", http.StatusOK, "ok")
		return count.Load() == webhookCount
	})
	if output := p.Output.String(); strings.Contains(output, "too many open files") || strings.Contains(output, "cause=connection") {
		t.Error("the server ran out of file descriptors")
	}
}
