package feed

import (
	"context"
	"errors"
	"time"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
)

// A publishRequest holds one caller's drafts, which are committed atomically.
type publishRequest struct {
	drafts    []*event.Draft
	byteCount int
	queuedAt  time.Time
	cancelled <-chan struct{} // closed when the caller's context is done
	// mayBeStored is set once the drafts are sent to the database. Even an append that reports the
	// feed as locked may be the driver's retry of one that committed.
	mayBeStored bool

	events []*event.Event
	err    error
	done   chan struct{}
}

func newPublishRequest(ctx context.Context, drafts []*event.Draft) *publishRequest {
	r := &publishRequest{drafts: drafts, queuedAt: time.Now(), cancelled: ctx.Done(), done: make(chan struct{})}
	for _, d := range drafts {
		r.byteCount += d.EstimateSize()
	}
	return r
}

// finish sets the request's result and unblocks its caller. Later calls have no effect.
func (r *publishRequest) finish(err error) {
	if r.isFinished() {
		return
	}
	if r.err = r.addOutcome(err); err != nil {
		r.events = nil
	}
	close(r.done)
}

// addOutcome extends the message of an Unavailable error with whether the events were published.
func (r *publishRequest) addOutcome(err error) error {
	apiErr, ok := errors.AsType[*apierror.Error](err)
	if !ok || apiErr.Code != apierror.Unavailable {
		return err
	}
	extended := *apiErr
	if r.mayBeStored {
		extended.Message += " The events may have been published; an idempotencyKey makes a retry safe."
	} else {
		extended.Message += " Nothing was published."
	}
	return &extended
}

func finishAll(requests []*publishRequest, err error) {
	for _, r := range requests {
		r.finish(err)
	}
}

func (r *publishRequest) isFinished() bool  { return isClosed(r.done) }
func (r *publishRequest) isCancelled() bool { return isClosed(r.cancelled) }

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
