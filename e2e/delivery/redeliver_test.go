package delivery_test

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

const redeliverFailedMutation = `mutation($id: ID!) { redeliverFailed(webhookId: $id) }`

// createDeadLetters creates a webhook with count dead-lettered deliveries, and then stops the dispatcher.
func createDeadLetters(t *testing.T, count int) (api *harness.Server, id string, receiver *harness.Receiver) {
	api, receiver = serveAPI(t, noRetryPolicy), harness.NewReceiver(t)
	receiver.SetStatuses(http.StatusInternalServerError)
	org := api.Operator.CreateOrganization()
	id, _ = api.Operator.CreateWebhook(org, receiver.URL)
	dispatcher := startDispatcher(t, api)
	api.Operator.PublishNumberedEvents(org, "order.paid", count)
	receiver.WaitForRequests(count)
	requireNoError(t, dispatcher.Stop())
	return api, id, receiver
}

func TestConcurrentRedeliverFailedQueuesEachDeliveryOnce(t *testing.T) {
	t.Parallel()
	api, id, _ := createDeadLetters(t, 20)
	var queued atomic.Int64
	var wg sync.WaitGroup
	for range 6 {
		wg.Go(func() {
			var count int64
			if err := api.Operator.Execute(redeliverFailedMutation, vars{"id": id}, &count); err != nil {
				t.Error(err)
			}
			queued.Add(count)
		})
	}
	wg.Wait()
	assertEqual(t, "reported and stored redelivery counts",
		[]int{int(queued.Load()), openDatabase(t, api).countRows("deliveries WHERE status = 'PENDING'")}, []int{20, 20})
}

func TestResumingFromNowDropsQueuedRedeliveries(t *testing.T) {
	t.Parallel()
	api, id, receiver := createDeadLetters(t, 5)
	api.Operator.MustExecute(redeliverFailedMutation, vars{"id": id})
	api.Operator.MustExecute(`mutation($id: ID!) { resumeWebhook(id: $id, from: NOW) { id } }`, vars{"id": id})
	startDispatcher(t, api)
	db := openDatabase(t, api)
	db.waitForNoRows("deliveries WHERE status = 'PENDING'")
	assertEqual(t, "skipped delivery and request counts", []int{db.countRows("deliveries WHERE status = 'SKIPPED'"), len(receiver.Requests())}, []int{5, 5})
}

func TestLogScanIsBoundedAndPaginationFindsRareType(t *testing.T) {
	t.Parallel()
	s, receiver := harness.Serve(t, ""), harness.NewReceiver(t)
	id, _ := s.Operator.CreateWebhook(s.Operator.CreateOrganization(), receiver.URL)
	s.Operator.MustExecute(`mutation($id: ID!) { testWebhook(id: $id) { id } }`, vars{"id": id})
	openDatabase(t, s).exec(`
		INSERT INTO deliveries SELECT webhook_id, n, n, n, created_at + n * interval '1 microsecond', event_id, thin, 'EVENT', status,
			'order.paid', style, note, '', '[]' FROM deliveries, generate_series(1, 60000) n`)

	var sizes []int
	for after, hasNextPage := any(nil), true; hasNextPage; {
		page := s.Operator.MustQuery[struct {
			Nodes    []struct{ ID string }
			PageInfo struct {
				HasNextPage bool
				EndCursor   string
			}
		}](`query($id: ID!, $after: String) {
			deliveries(webhookId: $id, filter: {eventTypes: ["webhook.ping"]}, after: $after) { nodes { id } pageInfo { hasNextPage endCursor } }
		}`, vars{"id": id, "after": after})
		sizes, after, hasNextPage = append(sizes, len(page.Nodes)), page.PageInfo.EndCursor, page.PageInfo.HasNextPage
	}
	assertEqual(t, "page sizes", sizes, []int{0, 1})
}
