package committer

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/webhook"
)

// A stubStore keeps the groups that it commits.
type stubStore struct {
	mu       sync.Mutex
	groups   [][]db.Checkpoint
	err      error      // fails every commit
	rejected webhook.ID // fails each group that holds it
	locked   webhook.ID
}

func (s *stubStore) CommitCheckpoints(_ context.Context, group []*db.Checkpoint) ([]webhook.ID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var committed []db.Checkpoint
	for _, checkpoint := range group {
		if checkpoint.WebhookID == s.rejected {
			return nil, errors.New("constraint violation")
		} else if checkpoint.WebhookID != s.locked {
			committed = append(committed, *checkpoint)
		}
	}
	if s.err == nil {
		s.groups = append(s.groups, committed)
	}
	return []webhook.ID{s.locked}, s.err
}

func (s *stubStore) clearFaults() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err, s.rejected, s.locked = nil, 0, 0
}

// listSequences returns the sequence number of each committed checkpoint of a webhook.
func (s *stubStore) listSequences(id webhook.ID) (sequences []int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, checkpoint := range slices.Concat(s.groups...) {
		if checkpoint.WebhookID == id {
			sequences = append(sequences, checkpoint.State.Sequence)
		}
	}
	return sequences
}

func newQueues(store Store, count int) (*Committer, []*Queue) {
	c := New(store, func([]*db.Checkpoint) {}, slog.New(slog.DiscardHandler))
	queues := make([]*Queue, count)
	for i := range queues {
		queues[i] = c.NewQueue(db.Lease{WebhookID: webhook.ID(i + 1)})
	}
	return c, queues
}

func newCheckpoint(sequence int64) db.Checkpoint {
	return db.Checkpoint{State: webhook.State{Sequence: sequence}, Deliveries: []webhook.Delivery{{Sequence: sequence}}}
}

func TestCheckpointsAreMergedIntoOneGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := new(stubStore)
		c, queues := newQueues(store, 2)
		queues[0].Submit(newCheckpoint(1))
		queues[1].Submit(newCheckpoint(1))
		queues[0].Submit(newCheckpoint(2))
		go c.Run(t.Context())
		synctest.Wait()
		if len(store.groups) != 1 || len(store.groups[0]) != 2 || len(store.groups[0][0].Deliveries) != 2 || store.groups[0][0].State.Sequence != 2 {
			t.Errorf("got groups %+v", store.groups)
		}
	})
}

func TestFlushDoesNotWaitForTheInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, start := new(stubStore), time.Now()
		c, queues := newQueues(store, 1)
		go c.Run(t.Context())
		for sequence := range int64(3) {
			queues[0].Submit(newCheckpoint(sequence))
			queues[0].Flush(t.Context())
		}
		if sequences := store.listSequences(1); len(sequences) != 3 || time.Since(start) != 0 {
			t.Errorf("committed %v after %v", sequences, time.Since(start))
		}
	})
}

func TestAFailedCheckpointIsRetriedUnchangedAndBlocksNoOther(t *testing.T) {
	for name, store := range map[string]*stubStore{"rejected": {rejected: 2}, "locked": {locked: 2}} {
		synctest.Test(t, func(t *testing.T) {
			c, queues := newQueues(store, 3)
			for _, q := range queues {
				q.Submit(newCheckpoint(1))
			}
			go c.Run(t.Context())
			queues[0].Flush(t.Context())
			queues[2].Flush(t.Context())
			synctest.Wait()
			queues[1].Submit(newCheckpoint(2))
			store.clearFaults()
			queues[1].Flush(t.Context())
			if sequences := store.listSequences(2); !slices.Equal(sequences, []int64{1, 2}) {
				t.Errorf("%s: committed %v, expected 1 and then 2", name, sequences)
			}
		})
	}
}

func TestCommitLagIsBoundedInTimeAndSequenceNumbers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &stubStore{err: apierror.New(apierror.Unavailable, "The database is unavailable.")}
		c, queues := newQueues(store, 1)
		q := queues[0]
		go c.Run(t.Context())
		q.SetCommittedSequence(10)
		q.Submit(newCheckpoint(11))
		if limit := int64(10 + webhook.MaxUncommittedSequences); q.ExceedsCommitLag(time.Now(), limit) || !q.ExceedsCommitLag(time.Now(), limit+1) {
			t.Errorf("expected sequence %d to be the last that may be sent", limit)
		}
		time.Sleep(maxCommitLag + 1)
		if !q.ExceedsCommitLag(time.Now(), 12) {
			t.Error("a request may start while the database is unavailable")
		}
		store.clearFaults()
		q.Flush(t.Context())
		if q.ExceedsCommitLag(time.Now(), 12) {
			t.Error("the lag is exceeded after a flush")
		}
	})
}
