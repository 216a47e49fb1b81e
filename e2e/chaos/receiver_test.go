package chaos

import (
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A receiver records the parts of each request that the checker needs.
type receiver struct {
	eventType       string
	failureInterval int // on average, one in this many requests fails; 0 disables failures
	url             string

	mu          sync.Mutex
	requests    []request
	deliveredAt map[string]time.Time // by event ID, the time of the first successful request
}

func startReceiver(t *testing.T, eventType string, failureInterval int) *receiver {
	r := &receiver{eventType: eventType, failureInterval: failureInterval, deliveredAt: map[string]time.Time{}}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, httpRequest *http.Request) {
	var body struct {
		ID       string
		Sequence int64
		Events   []sentEvent
	}
	if err := json.UnmarshalRead(httpRequest.Body, &body, json.MatchCaseInsensitiveNames(true)); err != nil {
		w.WriteHeader(http.StatusBadRequest) // The sender was killed while writing the body.
		return
	}
	received := request{events: body.Events, succeeded: r.failureInterval == 0 || rand.IntN(r.failureInterval) > 0}
	if received.events == nil {
		received.events = []sentEvent{{body.ID, body.Sequence}}
	}

	r.mu.Lock()
	received.start = time.Now()
	r.requests = append(r.requests, received)
	index := len(r.requests) - 1
	r.mu.Unlock()

	time.Sleep(time.Millisecond) // Keep the request open long enough to detect overlaps.

	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests[index].end, r.requests[index].abandoned = time.Now(), httpRequest.Context().Err() != nil
	if !received.succeeded {
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	for _, e := range received.events {
		if _, isDuplicate := r.deliveredAt[e.ID]; !isDuplicate {
			r.deliveredAt[e.ID] = received.start
		}
	}
}

func (r *receiver) getProgress(lastID string) (deliveredCount int, hasLastID bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, hasLastID = r.deliveredAt[lastID]
	return len(r.deliveredAt), hasLastID
}

func (r *receiver) getHistory() webhookHistory {
	r.mu.Lock()
	defer r.mu.Unlock()
	return webhookHistory{r.eventType, slices.Clone(r.requests)}
}

// reserveClosedPort returns the URL of a port that is bound but not listening, so connections to it
// are refused.
func reserveClosedPort(t *testing.T) string {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	syscall.CloseOnExec(socket)
	t.Cleanup(func() { syscall.Close(socket) })
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		t.Fatal(err)
	}
	address, err := syscall.Getsockname(socket)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint("http://127.0.0.1:", address.(*syscall.SockaddrInet4).Port)
}
