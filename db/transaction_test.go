package db

import (
	"context"
	"testing"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/pgtest"
	"github.com/hookline/hookline/internal/webhook"
)

// A txFixture is a migrated database with the organization "acme".
type txFixture struct {
	sqlFixture
	db           *DB
	organization *Organization
}

func newTxFixture(t *testing.T) *txFixture {
	t.Helper()
	f := &txFixture{sqlFixture: openSQLFixture(t, pgtest.URL(t)), organization: &Organization{ID: "acme", Name: "Acme"}}
	var err error
	f.db, err = Open(t.Context(), f.url, 8)
	f.requireNoError(err)
	t.Cleanup(func() { _ = f.db.Close() })
	f.commit(func(ctx context.Context, tx *Tx) error { return tx.CreateOrganization(ctx, f.organization) })
	return f
}

func (f *txFixture) commit(work func(context.Context, *Tx) error) {
	f.t.Helper()
	f.requireNoError(f.db.InTransaction(f.t.Context(), work))
}

func (f *txFixture) assertFails(expected apierror.Code, work func(context.Context, *Tx) error) {
	f.t.Helper()
	if err := f.db.InTransaction(f.t.Context(), work); !apierror.Is(err, expected) {
		f.t.Errorf("got error %v, expected code %q", err, expected)
	}
}

func (f *txFixture) newWebhook() *webhook.Webhook {
	return &webhook.Webhook{
		ID: webhook.ID(NewKey()), OrganizationKey: f.organization.Key, Name: "test", Origin: "http://127.0.0.1:9", EventTypes: []string{"*"},
		Access: access.Unrestricted(), PayloadMode: webhook.Full, HeaderNames: []string{}, BatchSize: 1, EncryptedSecrets: []byte{1}, Status: webhook.Active,
	}
}

func (f *txFixture) createWebhook() *webhook.Webhook {
	f.t.Helper()
	w := f.newWebhook()
	f.commit(func(ctx context.Context, tx *Tx) error {
		_, err := tx.CreateWebhook(ctx, w, 10)
		return err
	})
	return w
}

func TestTransactionCommitsOrRollsBackAllChanges(t *testing.T) {
	t.Parallel()
	f := newTxFixture(t)
	makeChanges := func(ctx context.Context, tx *Tx) error {
		if err := tx.CreateOrganization(ctx, &Organization{ID: "second", Name: "Second"}); err != nil {
			return err
		}
		_, err := tx.CreateWebhook(ctx, f.newWebhook(), 1)
		return err
	}
	const countsQuery = `SELECT concat_ws(' ', count(*), sum(version), (SELECT count(*) FROM webhooks)) FROM feeds`

	f.assertFails(apierror.NotFound, func(ctx context.Context, tx *Tx) error {
		f.requireNoError(makeChanges(ctx, tx))
		return tx.RevokeAPIKey(ctx, "unknown")
	})
	f.assertEqual("feeds, versions and webhooks after rollback", f.mustQuery[string](countsQuery), "1 0 0")
	f.commit(makeChanges)
	f.assertEqual("feeds, versions and webhooks after commit", f.mustQuery[string](countsQuery), "2 1 1")
}
