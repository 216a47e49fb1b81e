package db

import (
	"context"
	"sync"
	"testing"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/webhook"
)

func TestConcurrentCreateWebhookRespectsTheLimit(t *testing.T) {
	t.Parallel()
	f := newTxFixture(t)
	var group sync.WaitGroup
	for range 6 {
		group.Go(func() {
			err := f.db.InTransaction(t.Context(), func(ctx context.Context, tx *Tx) error {
				_, err := tx.CreateWebhook(ctx, f.newWebhook(), 2)
				return err
			})
			if err != nil && !apierror.Is(err, apierror.LimitReached) {
				t.Error(err)
			}
		})
	}
	group.Wait()
	f.assertEqual("webhook count", f.mustQuery[string](`SELECT count(*) FROM webhooks`), "2")
}

func TestUpdateWebhookStoresSettingsAndAppendsCommands(t *testing.T) {
	t.Parallel()
	f := newTxFixture(t)
	id := f.createWebhook().ID
	var updated *webhook.Webhook
	for _, action := range []webhook.Action{webhook.Resume, webhook.RetryNow} {
		f.commit(func(ctx context.Context, tx *Tx) (err error) {
			updated, _, err = tx.LockWebhook(ctx, id)
			f.requireNoError(err)
			updated.Name, updated.Tags, updated.Collections, updated.Condition = "renamed", []string{"urgent"}, []string{"legal"}, new("true")
			updated.RequestsPerSecond, updated.BatchSize, updated.Access.Collections = new(2.5), 7, []string{"sales"}
			return tx.UpdateWebhook(ctx, updated, []webhook.Command{{Action: action}})
		})
	}
	stored, err := f.db.ListWebhooksByID(t.Context(), id)
	f.requireNoError(err)
	updated.LoadedAt = stored[0].LoadedAt
	f.assertEqual("webhook", stored, []*webhook.Webhook{updated})
	f.assertEqual("commands", f.mustQuery[string](`SELECT array_to_string(commands, ' ') FROM webhooks`), `{"action":"resume"} {"action":"retry"}`)
	hasCommands, err := f.db.HasCommands(t.Context(), id)
	f.requireNoError(err)
	f.assertEqual("HasCommands", hasCommands, true)
}

func TestDeleteWebhookSchedulesItsDeliveriesForDeletion(t *testing.T) {
	t.Parallel()
	f := newTxFixture(t)
	id := f.createWebhook().ID
	deleteWebhook := func(ctx context.Context, tx *Tx) error {
		_, err := tx.DeleteWebhook(ctx, id)
		return err
	}
	f.commit(deleteWebhook)
	f.assertEqual("pending deletion", f.mustQuery[string](`SELECT kind FROM pending_deletions`), "deliveries")
	f.assertFails(apierror.NotFound, deleteWebhook)
}
