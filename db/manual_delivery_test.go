package db

import (
	"context"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/webhook"
)

// queueDelivery queues one pending delivery, and reports whether it was inserted.
func (f *txFixture) queueDelivery(id webhook.ID, kind webhook.Kind, position int64, deduplicateSince *time.Time) bool {
	f.t.Helper()
	queued := []*webhook.Delivery{{ID: webhook.NewDeliveryID(id, position), Kind: kind, Status: webhook.Pending, CreatedAt: time.Now()}}
	f.commit(func(ctx context.Context, tx *Tx) (err error) {
		queued, _, err = tx.QueueDeliveries(ctx, id, queued, deduplicateSince)
		return err
	})
	return len(queued) == 1
}

func (f *txFixture) skipRedeliveries(id webhook.ID) {
	f.commit(func(ctx context.Context, tx *Tx) error {
		_, _, err := tx.SkipRedeliveries(ctx, id, "dropped", 10)
		return err
	})
}

func TestQueueDeliveriesDeduplicatesOnRequest(t *testing.T) {
	t.Parallel()
	f := newTxFixture(t)
	id, past, future := f.createWebhook().ID, new(time.Now().Add(-time.Hour)), new(time.Now().Add(time.Hour))
	f.assertEqual("first", f.queueDelivery(id, webhook.KindRedelivery, 1, future), true)
	f.assertEqual("while one is pending", f.queueDelivery(id, webhook.KindRedelivery, 1, future), false)
	f.assertEqual("without deduplication", f.queueDelivery(id, webhook.KindRedelivery, 1, nil), true)
	f.skipRedeliveries(id)
	f.assertEqual("finished, created after the time", f.queueDelivery(id, webhook.KindRedelivery, 1, past), false)
	f.assertEqual("finished, created before the time", f.queueDelivery(id, webhook.KindRedelivery, 1, future), true)
}

func TestTestDeliveriesHavePriorityAndAreNotSkipped(t *testing.T) {
	t.Parallel()
	f := newTxFixture(t)
	id := f.createWebhook().ID
	assertNextKind := func(expected webhook.Kind) {
		t.Helper()
		next, err := f.db.GetNextManualDelivery(t.Context(), id)
		f.requireNoError(err)
		f.assertEqual("next kind", next.Kind, expected)
	}
	f.queueDelivery(id, webhook.KindRedelivery, 1, nil)
	assertNextKind(webhook.KindRedelivery)
	f.queueDelivery(id, webhook.KindTest, 0, nil)
	assertNextKind(webhook.KindTest)
	f.skipRedeliveries(id)
	assertNextKind(webhook.KindTest)
}
