// Package executor sends requests to receivers: one immutable request in, one
// result out. Every request of every kind goes through [Executor.Execute].
package executor

import (
	"context"
	"log/slog"
	"net/http"
	"runtime"
	"time"

	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/telemetry"
	"github.com/hookline/hookline/internal/webhook"
)

// A Lease returns an error from Check once requests may no longer start.
type Lease interface{ Check() error }

// A Request carries one or more deliveries to a target. Execute modifies none of it.
type Request struct {
	Target      *Target
	Deliveries  []*webhook.OpenDelivery
	ClockOffset time.Duration // how far the clock of the events' RecordedAt is ahead
	IsFailing   bool          // the receiver failed its last attempt

	OnBufferFreed func() // see [egress.Request]
}

// EstimateBodySize returns the approximate size of the request's body in bytes.
func (r Request) EstimateBodySize() (size int) {
	for _, d := range r.Deliveries {
		size += payload.EstimateSize(d.Event, r.Target.builder.Format.IsThin)
	}
	return size
}

// An Executor is safe for concurrent use.
type Executor struct {
	client   *egress.Client
	lease    Lease
	limiter  requestLimiter
	observer observer
	// signingSlots limits the large bodies that are signed concurrently, so that a small request
	// does not wait for a CPU behind them.
	signingSlots chan struct{}
}

// New returns an Executor that has at most maxRequests in flight.
func New(client *egress.Client, lease Lease, maxRequests int, metrics *telemetry.Metrics, log *slog.Logger) *Executor {
	return &Executor{
		client: client, lease: lease, limiter: requestLimiter{limit: maxRequests}, observer: observer{metrics: metrics, log: log},
		signingSlots: make(chan struct{}, max(runtime.GOMAXPROCS(0)/2, 1)),
	}
}

// Execute sends request within its target's timeout. Whatever the receiver
// does is a result. An error is Hookline's own fault, and is not an attempt.
//
// If the receiver closes a reused connection without a response, Execute
// resends once on a new connection, and the result holds both attempts.
func (e *Executor) Execute(ctx context.Context, request Request) (*webhook.RequestResult, error) {
	if !e.limiter.tryAcquire(request.IsFailing) {
		return nil, ErrRequestLimit
	}
	defer e.limiter.release(request.IsFailing)

	result := new(webhook.RequestResult)
	if err := e.send(ctx, request, request.Target.timeout, result); err != nil {
		return nil, err
	}
	e.observer.observeLatency(request, result.StartedAt)
	remaining := (request.Target.timeout - result.EndedAt.Sub(result.StartedAt)).Round(time.Millisecond)
	if result.Response.StaleConnection && remaining > 0 {
		// After a local error the first attempt is the result: the receiver has seen its sequence numbers.
		if err := e.send(ctx, request, remaining, result); err == nil {
			result.Attempts[0].ErrorMessage += " The request was resent at once on a new connection, so this is not counted as a failure."
		} else if ctx.Err() != nil {
			return nil, err
		}
	}
	e.observer.observeResult(ctx, request, result)
	return result, nil
}

// send makes one attempt, and adds it to result.
func (e *Executor) send(ctx context.Context, request Request, timeout time.Duration, result *webhook.RequestResult) error {
	target := request.Target
	header, body := e.buildRequest(request, getAttemptCount(request, result)+1)
	if err := e.lease.Check(); err != nil {
		return err
	}
	startedAt := time.Now()
	response, err := e.client.Post(ctx, egress.Request{
		Endpoint: target.endpoint, Header: header, Body: body.Head, BodyTail: body.Tail, OnBufferFreed: request.OnBufferFreed, Timeout: timeout,
		OrganizationKey: target.hook.OrganizationKey, NewConnection: len(result.Attempts) > 0,
	})
	if err != nil {
		return err
	}
	endedAt := time.Now()
	response.Excerpt, response.Message = target.redactor.Redact(response.Excerpt), target.redactor.Redact(response.Message)
	*result = webhook.RequestResult{
		Response: response, StartedAt: startedAt, EndedAt: endedAt, Format: target.builder.Format, Body: body.Head,
		Attempts: append(result.Attempts, webhook.Attempt{
			URL: target.url, StartedMicros: startedAt.UnixMicro(), DurationMicros: endedAt.Sub(startedAt).Microseconds(),
			ResponseStatus: response.Status, ResponseExcerpt: response.Excerpt, Error: response.Failure, ErrorMessage: response.Message,
		}),
	}
	return nil
}

func (e *Executor) buildRequest(request Request, attemptNumber int) (http.Header, payload.Body) {
	if request.EstimateBodySize() > event.MaxInlineBytes {
		e.signingSlots <- struct{}{}
		defer func() { <-e.signingSlots }()
	}
	return request.Target.build(request.Deliveries, attemptNumber, time.Now())
}

// getAttemptCount returns how many attempts the request's first delivery has had, those in result included.
func getAttemptCount(request Request, result *webhook.RequestResult) int {
	return len(request.Deliveries[0].Attempts) + len(result.Attempts)
}
