package harness

import (
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A Request is an HTTP request that a [Receiver] recorded.
type Request struct {
	Path       string
	Header     http.Header
	Body       []byte
	ReceivedAt time.Time
	Envelope
}

// An Envelope is a request body in the snake_case format: one event or a batch.
type Envelope struct {
	ID, Type string
	Sequence int64
	Test     bool
	Data     jsontext.Value
	Events   []Envelope
}

// A Receiver is the HTTP endpoint of a webhook. It records every request, and
// responds with status 200 by default.
type Receiver struct {
	URL string

	t                      testing.TB
	inFlight, overlapCount atomic.Int32
	mu                     sync.Mutex
	requests               []Request
	handler                http.HandlerFunc
	// requestLimit is the count of the last WaitForRequests call, or math.MaxInt if there is no limit.
	requestLimit int
}

// NewReceiver listens on loopback until the test ends.
func NewReceiver(t testing.TB) *Receiver {
	r := &Receiver{t: t, requestLimit: math.MaxInt}
	r.SetStatuses(http.StatusOK)
	server := httptest.NewServer(r)
	t.Cleanup(func() {
		r.checkRequestLimit() // Closing the connections first could cause a retry.
		server.CloseClientConnections()
		server.Close()
	})
	r.URL = server.URL
	return r
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if r.inFlight.Add(1) > 1 {
		r.overlapCount.Add(1)
	}
	defer r.inFlight.Add(-1)
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	received := Request{Path: request.URL.RequestURI(), Header: request.Header, Body: body, ReceivedAt: time.Now()}
	if err := json.Unmarshal(body, &received.Envelope); err != nil {
		r.t.Errorf("decode the body of a webhook request: %v", err)
	}
	r.mu.Lock()
	r.requests = append(r.requests, received)
	handler := r.handler
	r.mu.Unlock()
	handler(w, request)
}

// SetHandler sets the handler of subsequent requests. Their bodies are consumed before it runs.
func (r *Receiver) SetHandler(handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handler = handler
}

// SetStatuses responds to subsequent requests with statuses in order, and then repeats the last status.
func (r *Receiver) SetStatuses(statuses ...int) {
	var responseCount atomic.Int64
	r.SetHandler(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(statuses[min(int(responseCount.Add(1)), len(statuses))-1])
	})
}

// Requests returns the recorded requests in order of arrival.
func (r *Receiver) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.requests)
}

// WaitForRequests waits for a total of count requests and returns them. An extra
// request fails the test, whether it has already arrived or arrives before the
// test ends. A later call raises the limit, and [Receiver.AllowExtraRequests] removes it.
func (r *Receiver) WaitForRequests(count int) []Request {
	r.t.Helper()
	requests := r.WaitForMinRequests(count)
	if len(requests) > count {
		r.AllowExtraRequests() // Report the failure only once.
		r.t.Fatal(describeExtraRequests(requests, count))
	}
	r.setRequestLimit(count)
	return requests
}

// WaitForMinRequests waits for a total of at least count requests and returns
// all of them. Use it to synchronize with deliveries that are still in progress.
func (r *Receiver) WaitForMinRequests(count int) []Request {
	r.t.Helper()
	WaitUntil(r.t, fmt.Sprintf("the receiver has %d requests", count), func() bool { return len(r.Requests()) >= count })
	return r.Requests()
}

// AllowExtraRequests removes the limit that the last [Receiver.WaitForRequests] call set.
func (r *Receiver) AllowExtraRequests() { r.setRequestLimit(math.MaxInt) }

func (r *Receiver) setRequestLimit(limit int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requestLimit = limit
}

func (r *Receiver) checkRequestLimit() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.requests) > r.requestLimit {
		r.t.Error("at the end of the test, " + describeExtraRequests(r.requests, r.requestLimit))
	}
}

func describeExtraRequests(requests []Request, expectedCount int) string {
	return fmt.Sprintf("the receiver has %d requests, expected %d; the first extra request has the body %.300s",
		len(requests), expectedCount, requests[expectedCount].Body)
}

// OverlapCount returns the number of requests that arrived while another was in flight.
func (r *Receiver) OverlapCount() int { return int(r.overlapCount.Load()) }

// CollectEventIDs returns the event IDs in requests, including those of batch members.
func CollectEventIDs(requests []Request) (ids []string) {
	for _, r := range requests {
		if r.Events == nil {
			ids = append(ids, r.ID)
		}
		for _, member := range r.Events {
			ids = append(ids, member.ID)
		}
	}
	return ids
}
