package service

import (
	"context"
	"errors"
	"time"

	"github.com/hookline/hookline/internal/apierror"
)

// reauthorizeInterval is how often an open subscription is authorized again.
const reauthorizeInterval = 2 * time.Second

// A Stream is an open subscription. Its owner must call Run exactly once, which releases its resources.
type Stream[T any] struct {
	// reauthorize authorizes the principal again, and refreshes the permissions that read applies.
	reauthorize func(context.Context) error
	// read returns the available items without waiting for more.
	read func(context.Context) ([]T, error)
	// readable signals that read should be called again.
	readable <-chan struct{}
	close    func()
}

// Run sends each item to out, converted by convert, until ctx is done or the
// subscription fails. It always returns an error. The stream survives a database
// outage, but sends nothing afterwards until it has been reauthorized.
//
// The receiver signals written when it has dropped an item. Until then Run reads
// and sends no other, and the item's memory stays reserved.
func (s *Stream[T]) Run[R any](ctx context.Context, out chan<- R, written <-chan struct{}, convert func(T) R) error {
	defer s.close()
	ticker := time.NewTicker(reauthorizeInterval)
	defer ticker.Stop()
	var unsent []T
	var err error
	isWriting := false
	for err == nil || isRecoverable(err) {
		if err == nil && !isWriting && len(unsent) == 0 {
			if unsent, err = s.read(ctx); err != nil {
				continue
			}
		}
		// A nil channel disables its case.
		var send chan<- R
		var readable <-chan struct{}
		var next R
		var writeEnded <-chan struct{}
		switch {
		case isWriting:
			writeEnded = written
		case err != nil:
		case len(unsent) > 0:
			send, next = out, convert(unsent[0])
		default:
			readable = s.readable
		}

		select {
		case send <- next:
			clear(unsent[:1])
			unsent, isWriting = unsent[1:], true
		case <-writeEnded:
			isWriting = false
		case <-readable:
		case <-ticker.C:
			err = s.reauthorize(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}

func isRecoverable(err error) bool {
	return apierror.Is(err, apierror.Unavailable) && !errors.Is(err, errQueueOverflow)
}
