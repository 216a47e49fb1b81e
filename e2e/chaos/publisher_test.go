package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

// A publisher makes one call at a time. It retries a failed call with the same idempotency keys, on
// a random API node, until the call is accepted.
type publisher struct {
	t                         *testing.T
	organizationID, eventType string
	eventsPerCall             int
	eventsPerSecond           float64

	acceptedIDs []string
	calledAt    []time.Time // for each accepted event, the time of its first publish call
	retryCount  int
}

// run publishes at an average of eventsPerSecond, so it catches up after a fault.
func (p *publisher) run(stop <-chan struct{}, apis []*harness.Client) {
	for start := time.Now(); !isClosed(stop) && !p.t.Failed() && p.t.Context().Err() == nil; {
		time.Sleep(time.Until(start.Add(time.Duration(float64(len(p.acceptedIDs)) / p.eventsPerSecond * 1e9))))
		p.publishNext(apis)
	}
}

// publishNext makes one call until it is accepted, and returns the ID of its last event.
func (p *publisher) publishNext(apis []*harness.Client) (lastID string) {
	inputs := make([]harness.Vars, p.eventsPerCall)
	for i := range inputs {
		n := len(p.acceptedIDs) + i
		inputs[i] = harness.Vars{
			"organizationId": p.organizationID, "type": p.eventType, "data": harness.Vars{"n": n},
			"idempotencyKey": fmt.Sprint(p.eventType, n),
		}
	}
	callTime := time.Now()
	pollUntil(p.t, "a call is accepted", func() bool {
		events, err := publishEvents(apis[rand.IntN(len(apis))], inputs)
		if err != nil {
			p.retryCount++
			return !assertRetryable(p.t, err) || p.t.Context().Err() != nil
		}
		for _, e := range events {
			p.acceptedIDs, p.calledAt, lastID = append(p.acceptedIDs, e.ID), append(p.calledAt, callTime), e.ID
		}
		return true
	})
	return lastID
}

func publishEvents(api *harness.Client, inputs []harness.Vars) ([]feedEvent, error) {
	events := make([]feedEvent, len(inputs))
	if len(inputs) == 1 {
		return events, api.Execute(harness.PublishEvent, harness.Vars{"in": inputs[0]}, &events[0])
	}
	err := api.Execute(harness.PublishEvents, harness.Vars{"in": inputs}, &events)
	return events, err
}

// assertRetryable fails the test, and returns false, if err is a GraphQL error other than
// `unavailable`.
func assertRetryable(t *testing.T, err error) bool {
	graphQLErr, isGraphQLErr := errors.AsType[*harness.GraphQLError](err)
	if isGraphQLErr && graphQLErr.Extensions.Code != "unavailable" {
		t.Errorf("got error %v, expected code unavailable", err)
		return false
	}
	return true
}
