package chaos

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"sort"
	"sync"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

const (
	pollQuery = `query($organizationId: ID, $after: String, $first: Int) {
		events(organizationId: $organizationId, after: $after, first: $first) { edges { cursor node { id } } } }`
	subscriptionQuery = `subscription($organizationId: ID, $after: String) {
		events(organizationId: $organizationId, after: $after) { cursor node { id } } }`
)

type edge struct {
	Cursor string
	Node   struct{ ID string }
}

// A reader follows a feed by polling or over server-sent events. After a failure it resumes from its
// cursor on a random API node, and after feed.cursor_invalid from its last cursor that is valid.
type reader struct {
	t              *testing.T
	apis           []*harness.Client
	organizationID string
	isPolling      bool
	edges          []edge // the start of the feed, then each event received and not invalidated

	mu      sync.Mutex
	history readerHistory
}

func (r *reader) run(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		var err error
		if r.isPolling {
			err = r.poll()
		} else {
			err = r.subscribe(ctx)
		}
		if isCursorInvalid(err) {
			r.resynchronize(ctx)
		} else {
			assertRetryable(r.t, err)
		}
	}
}

func isCursorInvalid(err error) bool {
	graphQLErr, ok := errors.AsType[*harness.GraphQLError](err)
	return ok && graphQLErr.Extensions.Code == "feed.cursor_invalid"
}

func (r *reader) selectAPI() *harness.Client { return r.apis[rand.IntN(len(r.apis))] }

func (r *reader) getLastEdge() edge { return r.edges[len(r.edges)-1] }

func (r *reader) readPage(after edge, size int) ([]edge, error) {
	var page struct{ Edges []edge }
	err := r.selectAPI().Execute(pollQuery, harness.Vars{"organizationId": r.organizationID, "after": after.Cursor, "first": size}, &page)
	return page.Edges, err
}

func (r *reader) poll() error {
	edges, err := r.readPage(r.getLastEdge(), 1000)
	for _, e := range edges {
		r.record(e)
	}
	return err
}

func (r *reader) subscribe(ctx context.Context) error {
	body, _ := json.Marshal(harness.Vars{
		"query": subscriptionQuery, "variables": harness.Vars{"organizationId": r.organizationID, "after": r.getLastEdge().Cursor},
	})
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, r.selectAPI().URL+"/graphql", bytes.NewReader(body))
	request.Header = http.Header{
		"Authorization": {"Bearer " + harness.OperatorKey}, "Content-Type": {"application/json"}, "Accept": {"text/event-stream"},
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for lines := bufio.NewReader(response.Body); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return err
		}
		if !bytes.HasPrefix(line, []byte("data: {")) {
			continue
		}
		var result struct {
			Errors []*harness.GraphQLError
			Data   struct{ Events edge }
		}
		if err := json.Unmarshal(line[len("data: "):], &result, json.MatchCaseInsensitiveNames(true)); err != nil {
			r.t.Errorf("decode subscription result %q: %v", line, err)
			return err
		}
		if len(result.Errors) > 0 {
			return result.Errors[0]
		}
		r.record(result.Data.Events)
	}
}

func (r *reader) record(e edge) {
	r.edges = append(r.edges, e)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.receivedIDs = append(r.history.receivedIDs, e.Node.ID)
}

// resynchronize discards the events whose cursors are rejected.
func (r *reader) resynchronize(ctx context.Context) {
	invalidatedID, invalidatedAt := r.getLastEdge().Node.ID, time.Now()
	validCount := sort.Search(len(r.edges), func(i int) bool {
		var err error
		pollUntil(r.t, "a cursor is accepted or rejected", func() bool {
			_, err = r.readPage(r.edges[i], 1)
			return err == nil || isCursorInvalid(err) || !assertRetryable(r.t, err) || ctx.Err() != nil
		})
		return isCursorInvalid(err)
	})
	if validCount == 0 {
		r.t.Error("the cursor of the start of the feed was rejected")
	}
	r.edges = r.edges[:max(validCount, 1)]
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.invalidations = append(r.history.invalidations, invalidation{len(r.history.receivedIDs), invalidatedID, invalidatedAt})
}

func (r *reader) getProgress(lastID string) (receivedCount int, hasLastID bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.history.receivedIDs), slices.Contains(r.history.receivedIDs, lastID)
}

func (r *reader) getHistory() readerHistory {
	r.mu.Lock()
	defer r.mu.Unlock()
	return readerHistory{slices.Clip(r.history.receivedIDs), slices.Clip(r.history.invalidations)}
}
