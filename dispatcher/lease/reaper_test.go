package lease

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookline/hookline/db"
)

type stubReaperStore struct{ renewal db.LeaseRenewal }

func (s *stubReaperStore) ListLeaseRenewals(context.Context) ([]*db.LeaseRenewal, error) {
	return []*db.LeaseRenewal{new(s.renewal)}, nil
}

func (*stubReaperStore) ReleaseLeases(context.Context, []*db.LeaseRenewal) error { return nil }

func TestLeaseExpiresAfterOneRenewalWasSeenForItsTTL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &stubReaperStore{db.LeaseRenewal{DispatcherID: 1, TTL: testTTL}}
		reaper := NewReaper(store, func() {}, slog.New(slog.DiscardHandler))
		assertRelease := func(description string, after time.Duration, expected bool) {
			t.Helper()
			time.Sleep(after)
			if got := reaper.Release(t.Context()); got != expected {
				t.Errorf("%s: Release() = %t, expected %t", description, got, expected)
			}
		}
		assertRelease("first observation", time.Hour, false)
		store.renewal.Token++
		assertRelease("after a renewal", time.Hour, false)
		store.renewal.Incarnation++
		assertRelease("after a failover", time.Hour, false)
		assertRelease("before the TTL", testTTL-1, false)
		assertRelease("at the TTL", 1, true)
	})
}
