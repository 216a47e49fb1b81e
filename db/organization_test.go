package db

import (
	"context"
	"testing"

	"github.com/hookline/hookline/internal/apierror"
)

func TestCreateOrganizationAssignsTheNextUnusedInteger(t *testing.T) {
	t.Parallel()
	f := newTxFixture(t)
	generated := &Organization{Name: "Generated", OwnPlan: "small", AdminEmails: []string{"a@example.com"}}
	for _, o := range []*Organization{{ID: "1", Name: "Explicit"}, generated} {
		f.commit(func(ctx context.Context, tx *Tx) error { return tx.CreateOrganization(ctx, o) })
	}
	stored, err := f.db.GetOrganization(t.Context(), "2")
	f.requireNoError(err)
	f.assertEqual("fields", []any{stored.Key, stored.Name, stored.OwnPlan, stored.AdminEmails}, []any{generated.Key, "Generated", "small", []string{"a@example.com"}})
	f.assertFails(apierror.Conflict, func(ctx context.Context, tx *Tx) error { return tx.CreateOrganization(ctx, &Organization{ID: "1"}) })
}

func TestSearchOrganizationsMatchesLiteralTextInAnyCase(t *testing.T) {
	t.Parallel()
	f := newTxFixture(t)
	f.commit(func(ctx context.Context, tx *Tx) error {
		return tx.CreateOrganization(ctx, &Organization{ID: "b", Name: "Émile (EU)"})
	})
	for search, expected := range map[string][]string{"": {"acme", "b"}, "ACM": {"acme"}, "émile (": {"b"}, ".": nil} {
		found, err := f.db.SearchOrganizations(t.Context(), search, "", 10)
		f.requireNoError(err)
		f.assertEqual("search for "+search, mapRows(found, func(o *Organization) string { return o.ID }), expected)
	}
}

func TestUpdateOrganizationMarksItsWebhooksDue(t *testing.T) {
	t.Parallel()
	f := newTxFixture(t)
	f.createWebhook()
	const stateQuery = `SELECT concat_ws(' ', o.name, f.version, w.due_at IS NOT NULL) FROM organizations o, feeds f, webhooks w`
	f.assertEqual("name, version and due before", f.mustQuery[string](stateQuery), "Acme 1 f")
	f.commit(func(ctx context.Context, tx *Tx) error {
		o, err := tx.LockOrganization(ctx, "acme")
		f.requireNoError(err)
		o.Name = "Renamed"
		_, err = tx.UpdateOrganization(ctx, o)
		return err
	})
	f.assertEqual("name, version and due after", f.mustQuery[string](stateQuery), "Renamed 2 t")
}

func TestDeleteOrganizationSchedulesItsDataForDeletion(t *testing.T) {
	t.Parallel()
	f := newTxFixture(t)
	f.createWebhook()
	deleteOrganization := func(ctx context.Context, tx *Tx) error {
		_, err := tx.DeleteOrganization(ctx, "acme")
		return err
	}
	f.commit(deleteOrganization)
	f.assertEqual("webhooks", f.mustQuery[string](`SELECT count(*) FROM webhooks`), "0")
	f.assertEqual("pending deletions", f.mustQuery[string](`SELECT array_agg(kind ORDER BY kind) FROM pending_deletions`), "{deliveries,feed}")
	f.assertFails(apierror.NotFound, deleteOrganization)
}
