package feed

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/singleflight"

	"github.com/hookline/hookline/db"
)

// A SharedStore merges concurrent reads of the same range into one query, which happens when an
// event wakes all of an organization's webhooks. Followers request only committed positions, so a
// query that is already in flight returns the correct result.
//
// Merged callers share the first caller's context and error, so their contexts should have the
// same lifetime.
type SharedStore struct {
	Store
	reads singleflight.Group
}

// ListEventEntries returns a new slice. The events in it are shared and must not be modified.
func (s *SharedStore) ListEventEntries(ctx context.Context, r db.Range) ([]db.EventEntry, error) {
	entries, err, _ := s.reads.Do(fmt.Sprintf("%#v", r), func() (any, error) { return s.Store.ListEventEntries(ctx, r) })
	return slices.Clone(entries.([]db.EventEntry)), err
}
