package db

import (
	"context"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/access"
)

// createCredential stores a credential of "acme" whose ID and token hash are both id.
func (f *txFixture) createCredential(id string, kind CredentialKind, name string, granted access.Access, ttl time.Duration) {
	f.t.Helper()
	credential := &Credential{
		ID: id, Kind: kind, OrganizationKey: &f.organization.Key, Name: name,
		Scopes: []access.Scope{access.EventsRead}, Access: granted, ExpiresAt: new(time.Now().Add(ttl)),
	}
	f.commit(func(ctx context.Context, tx *Tx) error { return tx.CreateCredential(ctx, credential, []byte(id)) })
}

func (f *txFixture) getCredential(tokenHash string) *Credential {
	f.t.Helper()
	credential, err := f.db.GetCredential(f.t.Context(), []byte(tokenHash))
	f.requireNoError(err)
	return credential
}

func TestCredentialDistinguishesNilFromEmptyCollections(t *testing.T) {
	t.Parallel()
	f := newTxFixture(t)
	for id, granted := range map[string]access.Access{
		"all":  {Role: access.Admin},
		"none": {Role: access.Viewer, Collections: []string{}},
		"some": {Role: access.Editor, DataProfile: new("support"), Collections: []string{"sales"}},
	} {
		f.createCredential(id, APIKey, id, granted, time.Hour)
		stored := f.getCredential(id)
		f.assertEqual(id, []any{stored.Access, stored.Scopes, *stored.OrganizationID}, []any{granted, []access.Scope{access.EventsRead}, "acme"})
	}
}

func TestRedeemLinkAcceptsOnlyUnusedUnexpiredLinks(t *testing.T) {
	t.Parallel()
	f := newTxFixture(t)
	f.createCredential("link", Link, "Ada", access.Unrestricted(), time.Hour)
	f.createCredential("expired", Link, "Ada", access.Unrestricted(), -time.Hour)
	f.createCredential("key", APIKey, "Ada", access.Unrestricted(), time.Hour)
	var redeemed []bool
	for _, hash := range []string{"expired", "key", "link", "link"} {
		f.commit(func(ctx context.Context, tx *Tx) error {
			ok, err := tx.RedeemLink(ctx, []byte(hash), []byte("session"), time.Hour)
			redeemed = append(redeemed, ok)
			return err
		})
	}
	f.assertEqual("results", redeemed, []bool{false, false, true, false})
	f.assertEqual("kind", f.getCredential("session").Kind, Session)
	f.assertEqual("expired credential", f.getCredential("expired"), nil)

	f.commit(func(ctx context.Context, tx *Tx) error { return tx.DeleteSession(ctx, []byte("session")) })
	f.assertEqual("deleted session", f.getCredential("session"), nil)
}

func TestRevokeConsoleAccessDeletesOnlyOneUsersSessionsAndLinks(t *testing.T) {
	t.Parallel()
	f := newTxFixture(t)
	for _, kind := range []CredentialKind{APIKey, Link, Session} {
		f.createCredential(string(kind), kind, "Ada", access.Unrestricted(), time.Hour)
	}
	f.createCredential("other", Session, "Adam", access.Unrestricted(), time.Hour)
	f.commit(func(ctx context.Context, tx *Tx) error {
		sessionCount, err := tx.RevokeConsoleAccess(ctx, &f.organization.Key, "ADA")
		f.assertEqual("session count", sessionCount, 1)
		return err
	})
	f.assertEqual("remaining credentials", f.mustQuery[string](`SELECT array_agg(id ORDER BY id) FROM credentials`), "{key,other}")
}
