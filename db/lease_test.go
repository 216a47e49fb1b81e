package db

import (
	"testing"
	"time"

	"github.com/hookline/hookline/internal/webhook"
)

func (f dbFixture) listLeaseRenewals() []*LeaseRenewal {
	f.t.Helper()
	renewals, err := f.ListLeaseRenewals(f.t.Context())
	f.requireNoError(err)
	return renewals
}

func TestDispatchersClaimDisjointSetsOfWebhooks(t *testing.T) {
	f := newDBFixture(t)
	f.insertWebhooks(40)
	f.registerDispatchers(1, 2)

	first, second := f.claimWebhooks(1), f.claimWebhooks(2)
	if len(first) == 0 || len(second) == 0 || len(first)+len(second) != 40 {
		t.Errorf("the dispatchers claimed %d and %d of 40 webhooks", len(first), len(second))
	}
	f.assertEqual("leased webhooks", f.countRows(`webhooks WHERE dispatcher_id IS NOT NULL AND lease_epoch = 1 AND due_at IS NULL`), 40)
	f.assertEqual("leases from a repeated claim", len(f.claimWebhooks(1, 1)), 0)
}

func TestDrainingDispatcherKeepsLeasesButLosesAssignment(t *testing.T) {
	f := newDBFixture(t)
	f.insertWebhooks(2)
	f.registerDispatchers(1)
	_, err := f.ClaimWebhooks(t.Context(), 1, nil, 1)
	f.requireNoError(err)
	f.requireNoError(f.MarkDispatcherDraining(t.Context(), 1))
	f.registerDispatchers(2)

	leases, err := f.ListLeases(t.Context(), 1)
	if err != nil || len(leases) != 1 || leases[0].IsAssigned {
		t.Errorf("got leases %+v and error %v, expected one unassigned lease", leases, err)
	}
	f.assertEqual("claims of the draining dispatcher", len(f.claimWebhooks(1)), 0)
	f.assertEqual("claims of the other dispatcher", len(f.claimWebhooks(2)), 1)
}

func TestClaimSelectsWebhooksThatAreDueOrBehindARequestedFeed(t *testing.T) {
	f := newDBFixture(t)
	f.insertWebhooks(5)
	f.appendEvents(1, 1)
	f.registerDispatchers(1)
	f.mustExec(`
		UPDATE webhooks SET due_at = NULL WHERE id > 1;
		UPDATE webhooks SET cursor = 1 WHERE id = 3;
		UPDATE webhooks SET due_at = now() + interval '1 hour' WHERE id = 4;
		UPDATE webhooks SET status = 'PAUSED', status_reason = 'MANUAL' WHERE id = 5`)

	f.assertEqual("due", f.claimWebhooks(1), map[webhook.ID]Lease{1: {DispatcherID: 1, WebhookID: 1, Epoch: 1, OrganizationKey: 1}})
	f.assertEqual("behind", f.claimWebhooks(1, 1), map[webhook.ID]Lease{2: {DispatcherID: 1, WebhookID: 2, Epoch: 1, OrganizationKey: 1}})
}

func TestExpiredLeaseIsReleasedAndCannotBeUsed(t *testing.T) {
	f := newDBFixture(t)
	f.insertWebhooks(2)
	f.registerDispatchers(1)
	lease := f.claimWebhooks(1)[1]
	f.mustExec(`UPDATE feeds SET head = 100000; UPDATE webhooks SET sequence = 7; UPDATE webhooks SET cursor = 99997 WHERE id = 1`)
	outdated := f.listLeaseRenewals()
	f.requireNoError(f.RenewLease(t.Context(), 1, time.Hour))
	f.requireNoError(f.ReleaseLeases(t.Context(), outdated))
	f.assertEqual("TTL after a release that a renewal preceded", f.listLeaseRenewals()[0].TTL, time.Hour)

	f.requireNoError(f.ReleaseLeases(t.Context(), f.listLeaseRenewals()))
	f.assertEqual("renewal after the release", f.RenewLease(t.Context(), 1, time.Hour), ErrLeaseLost)
	f.assertEqual("dispatchers", f.countRows(`dispatchers`), 0)

	f.registerDispatchers(2)
	leases := f.claimWebhooks(2)
	_, err := f.GetLeasedWebhook(t.Context(), lease)
	f.assertEqual("load with the old lease", err, ErrLeaseLost)
	for id, expected := range map[webhook.ID]int64{1: 7 + 3, 2: 7 + webhook.MaxUncommittedSequences} {
		leased, err := f.GetLeasedWebhook(t.Context(), leases[id])
		f.requireNoError(err)
		f.assertEqual("epoch", leases[id].Epoch, 2)
		f.assertEqual("MaxUnconfirmedSequence", leased.MaxUnconfirmedSequence, expected)
	}
}

func TestFeedNeedsDispatchUntilItsWebhooksCatchUp(t *testing.T) {
	f := newDBFixture(t)
	f.insertWebhooks(1)
	f.appendEvents(1, 1)
	f.mustExec(`UPDATE webhooks SET due_at = NULL; UPDATE feeds SET head_at = now() - interval '1 minute'`)
	assertFeeds := func(description string, expectedKeys []int64, expectedFlagCount int) {
		t.Helper()
		keys, err := f.ListFeedsNeedingDispatch(t.Context())
		f.requireNoError(err)
		f.assertEqual(description+": keys", keys, expectedKeys)
		f.assertEqual(description+": flags", f.countRows(`feeds WHERE needs_dispatch`), expectedFlagCount)
	}

	assertFeeds("behind without a lease", []int64{1}, 1)
	f.registerDispatchers(1)
	f.claimWebhooks(1, 1)
	assertFeeds("behind with a lease", nil, 1)
	f.mustExec(`UPDATE webhooks SET cursor = 1`)
	assertFeeds("caught up", nil, 0)
}
