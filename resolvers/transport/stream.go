package transport

import (
	"context"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/hookline/hookline/internal/wait"
)

type (
	failureKey struct{}
	writtenKey struct{}
)

// GetWrittenSignal returns a channel that is signalled when a result of ctx's subscription has been
// written, so that the resolver may free its value.
func GetWrittenSignal(ctx context.Context) <-chan struct{} {
	return ctx.Value(writtenKey{}).(wait.Signal)
}

// FailSubscription makes the subscription of ctx end with err instead of completing normally. The resolver
// calls Fail before closing its channel; buffered results are sent first. Only the first call has
// an effect.
func FailSubscription(ctx context.Context, err error) {
	if failure, ok := ctx.Value(failureKey{}).(*atomic.Pointer[error]); ok && err != nil {
		failure.CompareAndSwap(nil, &err)
	}
}

// A resultSink sends the results of one operation over a streaming transport.
type resultSink interface {
	// onSubscribed is called once the subscription is guaranteed to receive newly published events.
	onSubscribed()
	// sendResult blocks until r is written. It must not retain r.
	sendResult(r result) error
	// abortWrite makes a concurrent sendResult fail, and closes the connection.
	abortWrite()
}

// streamResults sends each result of a query, mutation or subscription to sink. It returns the
// errors that end the operation, or nil if it completed or a write failed. A slow client applies
// backpressure to the resolver, so no results are buffered here.
func (e *execution) streamResults(ctx context.Context, sink resultSink) gqlerror.List {
	e.budget.copyCount++ // A sink copies each result into a message.
	if e.operation.Operation.Operation == ast.Subscription {
		return e.streamSubscription(ctx, sink)
	}
	r, err := e.execute(ctx)
	if err != nil {
		return e.handler.presentErrors(ctx, err)
	}
	_ = sink.sendResult(r) // the transport handles its own write errors
	return nil
}

func (e *execution) streamSubscription(ctx context.Context, sink resultSink) gqlerror.List {
	h := e.handler
	var failure atomic.Pointer[error]
	written := wait.NewSignal()
	ctx = context.WithValue(ctx, writtenKey{}, written)
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, failureKey{}, &failure))
	defer cancel(nil)
	defer context.AfterFunc(h.draining, func() { cancel(errShuttingDown) })()

	var nextResponse graphql.ResponseHandler
	r, err := e.readResult(ctx, func(ctx context.Context) *graphql.Response {
		nextResponse = h.options.Schema.Exec(ctx)
		return nil
	})
	if err == nil && len(r.errors) == 0 {
		sink.onSubscribed()
		for ctx.Err() == nil {
			if r, err = e.readResult(ctx, nextResponse); r.data == nil || ctx.Err() != nil {
				break
			}
			if e.sendSubscriptionResult(sink, r) != nil {
				return nil
			}
			written.Notify()
		}
	}

	switch {
	case ctx.Err() != nil:
		return h.presentErrors(ctx, context.Cause(ctx))
	case err != nil:
		return h.presentErrors(ctx, err)
	case failure.Load() != nil:
		return h.presentErrors(ctx, *failure.Load())
	default:
		return r.errors
	}
}
