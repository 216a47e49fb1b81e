package service

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
)

// startStream runs stream until it fails or the test ends. The items are closed before the error is sent.
func startStream[T any](ctx context.Context, t *testing.T, stream *Stream[T]) (<-chan T, <-chan error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	items, result := make(chan T), make(chan error, 1)
	var group sync.WaitGroup
	group.Go(func() {
		written := make(chan struct{})
		close(written) // Every item counts as written immediately.
		err := stream.Run(ctx, items, written, func(item T) T { return item })
		close(items)
		result <- err
	})
	t.Cleanup(func() {
		cancel()
		group.Wait()
	})
	return items, result
}

func TestEventSubscriptionResumesAndEndsOnRevocation(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	reader := f.authenticateNewKey("acme", access.EventsRead, salesAdmin)
	cursor := FormatEventCursor(f.publishEvent("card.created", "sales"))
	stored := f.publishEvent("card.created", "sales")
	events, result := startStream(reader, t, must(f.Subscriptions.SubscribeToEvents(reader, nil, nil, &cursor)))
	assertEqual(t, "stored event", (<-events).ID, stored.ID)

	f.publishEvent("card.created", "legal")
	live := f.publishEvent("card.created", "sales")
	requireNoError(t, f.config.Hub.CheckHeads(t.Context())) // The NATS subscription may have started after the publish.
	assertEqual(t, "live event", (<-events).ID, live.ID)

	must(f.APIKeys.Revoke(f.operator, getPrincipal(reader).ID))
	assertCode(t, "stream", <-result, apierror.AuthRequired)
}

func newQueueStream(queue *updateQueue[int], load func(context.Context, ...int) ([]int, error)) *Stream[int] {
	return &Stream[int]{
		readable: queue.readable, close: func() {},
		reauthorize: func(context.Context) error { return nil },
		read:        func(ctx context.Context) ([]int, error) { return queue.loadBatch(ctx, load) },
	}
}

func TestStreamFailsWhenItsUpdateQueueOverflows(t *testing.T) {
	queue := newUpdateQueue[int]()
	items, result := startStream(t.Context(), t, newQueueStream(queue, func(_ context.Context, ids ...int) ([]int, error) { return ids, nil }))
	queue.push(7)
	assertEqual(t, "item", <-items, 7)

	queue.push(make([]int, maxQueuedUpdates+1)...)
	if err := <-result; !errors.Is(err, errQueueOverflow) || !apierror.Is(err, apierror.Unavailable) {
		t.Errorf("got error %v, expected %v", err, errQueueOverflow)
	}
}

func TestStreamReauthorizesBeforeResumingAfterAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls []string
		queue := newUpdateQueue[int]()
		stream := newQueueStream(queue, func(_ context.Context, ids ...int) ([]int, error) {
			if calls = append(calls, "load"); len(calls) == 1 {
				return nil, apierror.New(apierror.Unavailable, "database outage")
			}
			return ids, nil
		})
		stream.reauthorize = func(context.Context) error { calls = append(calls, "reauthorize"); return nil }
		queue.push(7)

		items, _ := startStream(t.Context(), t, stream)
		assertEqual(t, "item", <-items, 7)
		assertEqual(t, "calls", calls, []string{"load", "reauthorize", "load"})
	})
}
