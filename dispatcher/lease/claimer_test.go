package lease

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookline/hookline/db"
)

type stubClaimStore struct {
	claimableCount  int
	needingDispatch []int64
	lastKeys        []int64
}

func (s *stubClaimStore) ClaimWebhooks(_ context.Context, _ int64, organizationKeys []int64, limit int) ([]*db.Lease, error) {
	count := min(limit, s.claimableCount)
	s.claimableCount, s.lastKeys = s.claimableCount-count, slices.Sorted(slices.Values(organizationKeys))
	return slices.Repeat([]*db.Lease{{}}, count), nil
}

func (s *stubClaimStore) ListFeedsNeedingDispatch(context.Context) ([]int64, error) {
	return s.needingDispatch, nil
}

func TestClaimerDebouncesNewEventsOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const debounce = 10 * time.Second
		store, heads := new(stubClaimStore), []db.Head{{OrganizationKey: 1}}
		c := NewClaimer(store, 1, debounce)
		expectClaim := func(step string, expected ...int64) {
			t.Helper()
			c.Claim(t.Context(), func(db.Lease) {})
			if !slices.Equal(store.lastKeys, expected) {
				t.Errorf("%s: claimed for feeds %v, expected %v", step, store.lastKeys, expected)
			}
		}
		c.OnEvents(heads)
		expectClaim("first event", 1)
		c.OnEvents(heads)
		expectClaim("second event")
		c.OnDue(heads)
		c.OnEvents(heads)
		expectClaim("event after a change", 1)
		time.Sleep(debounce + 1)
		store.needingDispatch = []int64{2}
		c.Sweep(t.Context())
		c.OnEvents(heads)
		expectClaim("event after the debounce period, and a lost notification", 1, 2)
		c.OnRelease(1)
		expectClaim("release", 1)
	})
}

func TestClaimContinuesPastTheStatementLimit(t *testing.T) {
	const expected = 2*claimLimit + 1
	claimedCount := 0
	err := NewClaimer(&stubClaimStore{claimableCount: expected}, 1, time.Second).Claim(t.Context(), func(db.Lease) { claimedCount++ })
	if err != nil || claimedCount != expected {
		t.Errorf("claimed %d webhooks, expected %d: %v", claimedCount, expected, err)
	}
}
