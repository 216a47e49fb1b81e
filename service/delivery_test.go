package service

import (
	"context"
	"testing"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

// insertDelivery stores a delivery of e, as a dispatcher would have.
func (f *fixture) insertDelivery(w *webhook.Webhook, e *event.Event, status webhook.DeliveryStatus) string {
	f.t.Helper()
	d := &webhook.Delivery{
		ID: webhook.NewDeliveryID(w.ID, e.Position), Kind: webhook.KindEvent, Status: status,
		EventID: e.ID, EventType: e.Type, Sequence: e.Position, CreatedAt: time.Now(),
	}
	requireNoError(f.t, f.config.DB.InTransaction(f.t.Context(), func(ctx context.Context, tx *db.Tx) error {
		_, _, err := tx.QueueDeliveries(ctx, w.ID, []*webhook.Delivery{d}, nil)
		return err
	}))
	return d.ID.String()
}

func TestRedeliverQueuesANewDelivery(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	e := f.publishEvent("card.created", "")
	id := f.insertDelivery(f.createWebhook("acme"), e, webhook.Succeeded)

	d := must(f.Deliveries.Redeliver(f.operator, id))
	assertEqual(t, "redelivery", []any{d.Kind, d.Status, d.EventID, d.Sequence}, []any{webhook.KindRedelivery, webhook.Pending, e.ID, e.Position})
	assertEqual(t, "redelivery of a pending delivery", must(f.Deliveries.Redeliver(f.operator, d.ID.String())).ID, d.ID)
	assertEqual(t, "deliveries of the event", len(must(f.Deliveries.LoadByEvent(f.operator, []*event.Event{e}))[e]), 2)
	assertCode(t, "skip of a finished delivery", getError(f.Deliveries.Skip(f.operator, id)), apierror.Conflict)
}

func TestRedeliverFailedQueuesEachEventOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	events := []*event.Event{f.publishEvent("card.created", ""), f.publishEvent("card.created", ""), f.publishEvent("card.created", "")}
	w := f.createWebhook("acme")
	for i, status := range []webhook.DeliveryStatus{webhook.DeadLettered, webhook.Succeeded, webhook.Skipped} {
		f.insertDelivery(w, events[i], status)
	}

	assertEqual(t, "first call", must(f.Deliveries.RedeliverFailed(f.operator, w.ID.String(), nil)), 2)
	assertEqual(t, "second call", must(f.Deliveries.RedeliverFailed(f.operator, w.ID.String(), nil)), 0)
	assertEqual(t, "queue", f.queryText(`SELECT array_agg(position ORDER BY created_at) FROM deliveries WHERE status = 'PENDING'`), "{1,3}")
}

func TestDeliveryLogHidesEventsOutsideThePrincipalsAccess(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	manager := f.authenticateNewKey("acme", access.WebhooksManage, salesAdmin)
	w := must(f.Webhooks.Create(manager, newWebhookInput("acme"))).Webhook
	visibleID := f.insertDelivery(w, f.publishEvent("card.created", "sales"), webhook.Succeeded)
	hiddenID := f.insertDelivery(w, f.publishEvent("card.created", "legal"), webhook.Succeeded)
	loadPage := func(after *string) *Page[*db.LogEntry] {
		return must(f.Deliveries.LoadPages(manager, []*webhook.Webhook{w}, nil, new(1), after))[w]
	}

	first := loadPage(nil)
	assertEqual(t, "first page's size and HasNextPage", []any{len(first.Items), first.Info.HasNextPage}, []any{0, true})
	assertEqual(t, "second page", mapSlice(loadPage(first.Info.EndCursor).Items, func(d *db.LogEntry) string { return d.ID.String() }), []string{visibleID})
	assertCode(t, "get", getError(f.Deliveries.Get(manager, hiddenID)), apierror.NotFound)
	assertCode(t, "redeliver", getError(f.Deliveries.Redeliver(manager, hiddenID)), apierror.NotFound)
}
