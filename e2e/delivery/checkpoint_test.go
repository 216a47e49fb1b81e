package delivery_test

import (
	"testing"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/e2e/harness"
)

func TestCheckpointFailureBlocksNoOtherWebhook(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, "")
	org, database := s.Operator.CreateOrganization(), openDatabase(t, s)
	rejected, healthy := harness.NewReceiver(t), harness.NewReceiver(t)
	s.Operator.CreateWebhook(org, rejected.URL, vars{"name": "rejected"})
	s.Operator.CreateWebhook(org, healthy.URL)
	database.exec(`ALTER TABLE webhooks ADD CONSTRAINT reject_checkpoint CHECK (name <> 'rejected' OR sequence = 0)`)

	ids := s.Operator.PublishNumberedEvents(org, "order.paid", 50)
	harness.WaitUntil(t, "the healthy webhook's deliveries are stored", func() bool { return database.countRows("deliveries") == len(ids) })
	database.exec(`ALTER TABLE webhooks DROP CONSTRAINT reject_checkpoint`)
	harness.WaitUntil(t, "both webhooks' deliveries are stored", func() bool { return database.countRows("deliveries") == 2*len(ids) })
	assertEqual(t, "events sent while checkpoints failed", harness.CollectEventIDs(rejected.Requests()), ids)
}

func TestStatsIncludeClosedAndOpenBuckets(t *testing.T) {
	t.Parallel()
	api := serveAPI(t, "")
	f := newWebhook(t, api)
	f.update(vars{"name": "due"})
	requireNoError(t, api.DB.RegisterDispatcher(t.Context(), 1, time.Hour))
	leases, err := api.DB.ClaimWebhooks(t.Context(), 1, nil, 1)
	requireNoError(t, err)
	leased, err := api.DB.GetLeasedWebhook(t.Context(), *leases[0])
	requireNoError(t, err)

	c := &db.Checkpoint{Lease: *leases[0], State: leased.State}
	c.State.StateVersion++
	c.State.Stats.Record(time.Now().Add(-2*time.Hour), time.Millisecond, false)
	c.ClosedStatsBuckets = c.State.Stats.Record(time.Now(), time.Millisecond, false)
	_, err = api.DB.CommitCheckpoints(t.Context(), []*db.Checkpoint{c})
	requireNoError(t, err)

	stats := api.Operator.MustQuery[struct{ Stats []struct{ Failed int } }](
		`query($id: ID!, $since: Time!) { webhook(id: $id) { stats(since: $since, buckets: 3) { failed } } }`,
		vars{"id": f.id, "since": time.Now().Add(-150 * time.Minute)}).Stats
	assertEqual(t, "failures per bucket", stats, []struct{ Failed int }{{1}, {0}, {1}})
}
