package db

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

// claimAndFail claims all due webhooks, and returns for each the checkpoint of an attempt that disables it.
func (f dbFixture) claimAndFail(dispatcher int64) map[webhook.ID]*Checkpoint {
	f.t.Helper()
	f.registerDispatchers(dispatcher)
	checkpoints := map[webhook.ID]*Checkpoint{}
	for id, lease := range f.claimWebhooks(dispatcher) {
		leased, err := f.GetLeasedWebhook(f.t.Context(), lease)
		f.requireNoError(err)
		c := &Checkpoint{Lease: lease, BaseStateVersion: leased.StateVersion, State: leased.State, StopReason: webhook.Gone, Deliveries: []webhook.Delivery{{
			ID: webhook.NewDeliveryID(id, 0), Kind: webhook.KindEvent, Status: webhook.Retrying, CreatedAt: time.Now().Truncate(time.Second),
		}}}
		c.State.StateVersion++
		c.State.Stats.Record(time.Now().Add(-2*time.Hour), time.Millisecond, false)
		c.ClosedStatsBuckets = c.State.Stats.Record(time.Now(), time.Millisecond, false)
		checkpoints[id] = c
	}
	return checkpoints
}

func (f dbFixture) commitCheckpoints(checkpoints ...*Checkpoint) (locked []webhook.ID) {
	f.t.Helper()
	locked, err := f.CommitCheckpoints(f.t.Context(), checkpoints)
	f.requireNoError(err)
	return locked
}

func TestCommitIgnoresDeletedAndFencedWebhooksAndIsIdempotent(t *testing.T) {
	f := newDBFixture(t)
	const valid, deleted, released, reclaimed = 1, 2, 3, 4
	f.insertWebhooks(4)
	stale := f.claimAndFail(1)
	f.requireNoError(f.ReleaseLeases(t.Context(), f.listLeaseRenewals()))
	f.mustExec(`UPDATE webhooks SET due_at = NULL WHERE id = $1`, released)
	current := f.claimAndFail(2)
	f.mustExec(`DELETE FROM webhooks WHERE id = $1`, deleted)

	for range 2 {
		f.assertEqual("locked webhooks", len(f.commitCheckpoints(stale[released], current[deleted], current[valid], stale[reclaimed])), 0)
		f.assertEqual("deliveries, stats buckets, alerts and stopped webhooks",
			[]int{f.countRows(`deliveries`), f.countRows(`attempt_stats`), f.countRows(`alerts`), f.countRows(`webhooks WHERE status <> 'ACTIVE'`)},
			[]int{1, 2, 1, 1})
	}
	f.assertEqual("status", f.mustQuery[string](`SELECT status || ' ' || status_reason FROM webhooks WHERE id = $1`, valid), "DISABLED GONE")

	var failureCounts []int
	f.requireNoError(f.ForEachStatsBucket(t.Context(), []webhook.ID{valid}, time.Minute, time.Now().Add(-3*time.Hour),
		func(_ webhook.ID, bucket *webhook.StatsBucket) { failureCounts = append(failureCounts, bucket.Failed) }))
	f.assertEqual("failures in the open and the closed bucket", failureCounts, []int{1, 1})
}

func TestCommitIgnoresCheckpointThatBuildsOnLostCommits(t *testing.T) {
	f := newDBFixture(t)
	f.insertWebhooks(6)
	stored, checkpoints := f.appendEvents(1, 1)[0], f.claimAndFail(1)
	for _, c := range checkpoints {
		c.State.Cursor, c.State.CursorAt = stored.Position, stored.RecordedAt
	}
	checkpoints[2].State.Cursor++
	checkpoints[3].State.CursorAt = stored.RecordedAt.Add(-time.Microsecond)
	checkpoints[4].BaseStateVersion++
	checkpoints[5].CommandsApplied++
	checkpoints[6].DispatcherID++

	f.commitCheckpoints(slices.Collect(maps.Values(checkpoints))...)
	for id, c := range checkpoints {
		f.assertEqual("IsIgnored of "+id.String(), c.IsIgnored, id != 1)
	}
	f.assertEqual("updated webhooks", f.countRows(`webhooks WHERE cursor > 0`), 1)
}

func TestCommitSkipsOnlyTheLockedWebhook(t *testing.T) {
	f := newDBFixture(t)
	f.insertWebhooks(5)
	checkpoints := slices.Collect(maps.Values(f.claimAndFail(1)))

	release := f.holdLocks(`SELECT FROM webhooks WHERE id = 3 FOR UPDATE`)
	f.assertEqual("locked webhooks", f.commitCheckpoints(checkpoints...), []webhook.ID{3})
	f.assertEqual("deliveries", f.countRows(`deliveries`), 4)

	release()
	f.commitCheckpoints(checkpoints...)
	f.assertEqual("deliveries", f.countRows(`deliveries`), 5)
}

func TestCommitPreservesAConcurrentCommand(t *testing.T) {
	f := newDBFixture(t)
	f.insertWebhooks(1)
	c := f.claimAndFail(1)[1]
	c.CommandsApplied, c.ShouldRelease, c.DueAt = 1, true, time.Now().Add(time.Hour)
	f.mustExec(`UPDATE webhooks SET commands = $1, due_at = now()`, []string{`{"action":"retry"}`, `{"action":"resume"}`})
	f.commitCheckpoints(c)

	leased, err := f.GetLeasedWebhook(t.Context(), f.claimWebhooks(1)[1])
	f.requireNoError(err)
	f.assertEqual("commands", leased.Commands, []webhook.Command{{Action: webhook.Resume}})
	f.assertEqual("status", leased.Status, webhook.Active)
	f.assertEqual("alerts", f.countRows(`alerts`), 0)
}

func TestCommittedDeliveryIsReadBackAndUpdated(t *testing.T) {
	f := newDBFixture(t)
	f.insertWebhooks(1)
	published := f.appendEvents(1, 1)[0]
	c := f.claimAndFail(1)[1]
	delivery := &c.Deliveries[0]
	delivery.ID.Position, delivery.EventID, delivery.EventType, delivery.Sequence = 1, published.ID, published.Type, 9
	delivery.Thin, delivery.Note, delivery.Attempts = true, "note", []webhook.Attempt{{Number: 1, ResponseStatus: 410}}
	f.commitCheckpoints(c)

	retrying, err := f.ListRetryingDeliveries(t.Context(), 1)
	f.requireNoError(err)
	f.assertEqual("CreatedAt", retrying[0].CreatedAt.UnixMicro(), delivery.CreatedAt.UnixMicro())
	delivery.IsStored, delivery.CreatedAt = true, retrying[0].CreatedAt
	f.assertEqual("retrying deliveries", retrying, []*webhook.Delivery{delivery})

	blocking, err := f.ListBlockingDeliveries(t.Context(), []webhook.ID{1})
	f.requireNoError(err)
	f.assertEqual("blocking deliveries", blocking, []*BlockingDelivery{{ID: delivery.ID, Count: 1, RecordedAt: published.RecordedAt}})

	delivery.Status, c.ClosedStatsBuckets = webhook.Succeeded, nil
	c.BaseStateVersion++
	c.State.StateVersion++
	f.commitCheckpoints(c)
	entries, err := f.ListDeliveries(t.Context(), []webhook.ID{1}, LogQuery{Limit: 10})
	f.requireNoError(err)
	expected := &LogEntry{Delivery: *delivery, OrganizationKey: 1, InFeed: true, EventMetadata: event.Event{Type: published.Type}, DataBytes: len(published.Data)}
	expected.WebhookAccess.Role = "ADMIN"
	f.assertEqual("log entries", entries, []*LogEntry{expected})
}

func TestAlertIsClaimedOnceAndKeepsItsProgress(t *testing.T) {
	f := newDBFixture(t)
	f.insertWebhooks(1)
	f.commitCheckpoints(f.claimAndFail(1)[1])
	claimAlerts := func() []*Alert {
		alerts, err := f.ClaimAlerts(t.Context(), 10, time.Hour)
		f.requireNoError(err)
		return alerts
	}

	alert := claimAlerts()[0]
	f.assertEqual("webhook, organization and reason", []any{alert.WebhookName, alert.Organization.Name, alert.Reason}, []any{"webhook 1", "One", webhook.Gone})
	f.assertEqual("recipients", alert.Recipients, []string{"admin@example.com"})
	f.assertEqual("alerts during the claim", len(claimAlerts()), 0)

	alert.Published, alert.Recipients = true, []string{}
	f.requireNoError(f.PostponeAlert(t.Context(), alert, 0))
	alert.AttemptCount++
	f.assertEqual("alerts after the delay", claimAlerts(), []*Alert{alert})
	f.requireNoError(f.DeleteAlert(t.Context(), alert))
	f.assertEqual("stored alerts", f.countRows(`alerts`), 0)
}

func TestStatsPeriodCanCloseRepeatedly(t *testing.T) {
	f := newDBFixture(t)
	f.insertWebhooks(1)
	c := f.claimAndFail(1)[1]
	c.ClosedStatsBuckets = append(c.ClosedStatsBuckets, c.ClosedStatsBuckets...)
	f.commitCheckpoints(c)
	c.BaseStateVersion, c.State.StateVersion, c.Deliveries = c.State.StateVersion, c.State.StateVersion+1, nil
	f.commitCheckpoints(c)

	failedCount := 0
	f.requireNoError(f.ForEachStatsBucket(t.Context(), []webhook.ID{1}, time.Minute, time.Unix(0, 0),
		func(_ webhook.ID, b *webhook.StatsBucket) { failedCount += b.Failed }))
	if failedCount != 5 {
		t.Errorf("got %d failures, expected 4 in the closed period and 1 in the open one", failedCount)
	}
}
