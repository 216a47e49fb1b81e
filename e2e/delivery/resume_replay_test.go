package delivery_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

var distantPast = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

func TestResume(t *testing.T) {
	t.Parallel()
	api := serveSeparately(t, `delivery: {retry_schedule: [1h, 20h]}`)

	runParallel(t, "on an active webhook retries immediately and restarts the retry schedule", func(t *testing.T) {
		hook := newWebhook(t, api)
		hook.publishAndBlock(1)
		hook.resume("BACKLOG")
		assertRetryDelay(t, hook.waitForDeliveries("RETRYING:2")[0], 54*time.Minute, 66*time.Minute)
		assertEqual(t, "consecutive failures", hook.getState().ConsecutiveFailures, 1)
	})

	runParallel(t, "from NOW leaves one log entry and skips one sequence number", func(t *testing.T) {
		hook := newWebhook(t, api)
		hook.expectEvents(0, hook.publish(1)...)
		hook.update(vars{"status": "PAUSED"})
		hook.publish(20)
		hook.resume("NOW")
		assertEqual(t, "next sequence number", hook.expectEvents(1, hook.publish(1)...)[0].Sequence, 3)
		lossEntry := hook.waitForDeliveries("SUCCEEDED:1 SKIPPED:0 SUCCEEDED:1")[1]
		assertEqual(t, "log entry", []any{lossEntry.EventID, lossEntry.Sequence}, []any{"", int64(2)})
		assertContains(t, "log entry note", lossEntry.Note, "The events recorded from 2")
	})

	runParallel(t, "from NOW also drops the blocking delivery", func(t *testing.T) {
		hook := newWebhook(t, api)
		hook.publishAndBlock(5)
		hook.SetStatuses(200)
		hook.resume("NOW")
		hook.expectEvents(1, hook.publish(1)...)
		hook.waitForDeliveries("SKIPPED:1 SKIPPED:0 SUCCEEDED:1")
	})

	runParallel(t, "from NOW with an empty backlog skips no sequence number", func(t *testing.T) {
		hook := newWebhook(t, api, vars{"eventTypes": []string{"order.*"}})
		hook.update(vars{"status": "PAUSED"})
		hook.api.Publish(hook.org, "user.created", `{}`)
		hook.resume("NOW")
		assertEqual(t, "next sequence number", hook.expectEvents(0, hook.publish(1)...)[0].Sequence, 1)
	})
}

func TestReplay(t *testing.T) {
	t.Parallel()
	api := serveSeparately(t, slowRetryPolicy)

	runParallel(t, "resends the events since a time with new sequence numbers", func(t *testing.T) {
		hook := newWebhook(t, api)
		hook.publish(2)
		since := time.Now()
		ids := hook.publish(2)
		hook.WaitForRequests(4)
		hook.replay(since)
		requests := hook.expectEvents(4, ids...)
		assertEqual(t, "sequence numbers", collectSequences(requests), []int64{5, 6})
		assertEqual(t, "the delivery ID is reused", getDeliveryID(requests[0]) == getDeliveryID(hook.Requests()[2]), false)
	})

	runParallel(t, "never advances the cursor, and waits for resumeWebhook", func(t *testing.T) {
		hook := newWebhook(t, api)
		ids := hook.publish(2)
		hook.WaitForRequests(2)
		hook.update(vars{"status": "PAUSED"})
		ids = append(ids, hook.publish(2)...)
		hook.replay(time.Now())
		assertEqual(t, "backlog count", hook.getState().Backlog.Count, 2)
		hook.replay(distantPast)
		hook.expectEvents(2, hook.mutateDelivery(testWebhookMutation, hook.id).EventID)
		hook.resume("BACKLOG")
		hook.expectEvents(3, ids...)
	})

	runParallel(t, "resends a blocking delivery in feed order", func(t *testing.T) {
		hook := newWebhook(t, api)
		first := hook.publish(1)
		hook.waitForDeliveries("SUCCEEDED:1")
		ids, _ := hook.publishAndBlock(2)
		hook.SetStatuses(200)
		hook.replay(distantPast)
		assertEqual(t, "sequence numbers", collectSequences(hook.expectEvents(2, append(first, ids...)...)), []int64{3, 4, 5})
	})
}

func TestCommandsConcurrentWithDeliveriesPreserveOrderAndLog(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t, serveSeparately(t, `delivery: {retry_schedule: [5ms, 5ms, 5ms, 5ms], pause_after_failed_attempts: 0}`))
	hook.SetHandler(func(w http.ResponseWriter, _ *http.Request) {
		if len(hook.Requests())%17 < 3 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	var ids []string
	replayCount := 0
	for round := range 12 {
		since := time.Now()
		ids = append(ids, hook.publish(25)...)
		switch round % 3 {
		case 0:
			hook.update(vars{"status": "PAUSED"})
			hook.resume("BACKLOG")
		case 1:
			hook.waitForEvent(ids[len(ids)-20])
			hook.replay(since)
			replayCount++
		case 2:
			if blocking := hook.getState().Backlog.BlockedBy; blocking != nil {
				hook.api.Execute(skipDeliveryMutation, vars{"id": blocking.ID}, nil) // The delivery may already have succeeded.
			}
			hook.resume("BACKLOG")
		}
	}
	hook.waitForEmptyBacklog()

	requests := hook.Requests()
	assertEqual(t, "event IDs in order of first arrival", collectDistinctEventIDs(t, requests), ids)
	attempts, indexByID := map[int64]int{}, map[string]int{}
	for i, id := range ids {
		indexByID[id] = i
	}
	for i, r := range requests {
		attempts[r.Sequence]++
		if i == 0 || r.Sequence == requests[i-1].Sequence {
			continue
		}
		assertEqual(t, "next sequence number", r.Sequence, requests[i-1].Sequence+1)
		if offset := indexByID[r.ID] - indexByID[requests[i-1].ID]; offset != 1 {
			assertEqual(t, "an out-of-order event is a rewind by a replay", offset <= 0 && replayCount > 0, true)
			replayCount--
		}
	}
	loggedAttempts := map[int64]int{}
	for _, e := range hook.listDeliveries() {
		loggedAttempts[e.Sequence] += len(e.Attempts)
	}
	assertEqual(t, "logged attempts by sequence number", loggedAttempts, attempts)
	assertEqual(t, "overlapping requests", hook.OverlapCount(), 0)
}

func TestReplayFromZeroTimeResendsAllEvents(t *testing.T) {
	t.Parallel()
	s, receiver := harness.Serve(t, ""), harness.NewReceiver(t)
	org := s.Operator.CreateOrganization()
	id, _ := s.Operator.CreateWebhook(org, receiver.URL)
	ids := s.Operator.PublishNumberedEvents(org, "order.paid", 3)
	receiver.WaitForRequests(3)
	s.Operator.MustExecute(`mutation($id: ID!) { replayEvents(webhookId: $id, since: "0001-01-01T00:00:00Z") { id } }`, vars{"id": id})
	assertEqual(t, "replayed event IDs", harness.CollectEventIDs(receiver.WaitForRequests(6)[3:]), ids)
}
