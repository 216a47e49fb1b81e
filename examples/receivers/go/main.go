// A webhook receiver that needs only the standard library:
//
//	WEBHOOK_SECRET=whsec_… go run ./examples/receivers/go
//
// PORT defaults to 9000, and WEBHOOK_HEADER_PREFIX to X-Hookline.
package main

import (
	"cmp"
	"encoding/json" // v2 would reject the duplicate names and lone surrogates that data may hold.
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

const (
	maxBodyBytes = 4 << 20
	maxSeen      = 100_000
)

// An envelope is an event in either envelope style, or a batch of them.
type envelope struct {
	ID     string          `json:"id"`
	Type   string          `json:"type"`
	Event  string          `json:"event"` // the type, in camel_case
	Data   json.RawMessage `json:"data"`
	Events []envelope      `json:"events"`
}

type receiver struct {
	verifier verifier

	// A real receiver keeps the IDs in its database, under a unique index.
	mu    sync.Mutex
	seen  map[string]bool
	order []string
}

func main() {
	log.SetFlags(0)
	v, err := newVerifier(os.Getenv("WEBHOOK_SECRET"), cmp.Or(os.Getenv("WEBHOOK_HEADER_PREFIX"), "X-Hookline"))
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+cmp.Or(os.Getenv("PORT"), "9000"))
	if err != nil {
		log.Fatalf("%v; choose another port with PORT", err)
	}
	fmt.Printf("The receiver is listening on http://%s\n", listener.Addr())
	mux := http.NewServeMux()
	mux.Handle("POST /", &receiver{verifier: v, seen: map[string]bool{}})
	log.Fatal((&http.Server{Handler: mux, ReadTimeout: 10 * time.Second}).Serve(listener))
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	// The signatures cover these exact bytes, so check them before parsing.
	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, maxBodyBytes))
	if err != nil {
		reject(w, http.StatusRequestEntityTooLarge, err)
		return
	}
	if err := r.verifier.verify(request.Header, body); err != nil {
		reject(w, http.StatusUnauthorized, err)
		return
	}
	var received envelope
	if err := json.Unmarshal(body, &received); err != nil {
		reject(w, http.StatusBadRequest, err)
		return
	}
	events := []envelope{received}
	if received.Type == "webhook.batch" {
		events = received.Events
	}
	for _, e := range events {
		r.storeEvent(e)
	}
	w.WriteHeader(http.StatusNoContent)
}

// storeEvent is where a real receiver stores the event, deferring slow work until after the response.
func (r *receiver) storeEvent(e envelope) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.seen[e.ID] {
		fmt.Println("repeat", cmp.Or(e.Type, e.Event), e.ID)
		return
	}
	r.seen[e.ID], r.order = true, append(r.order, e.ID)
	if len(r.order) > maxSeen {
		delete(r.seen, r.order[0])
		r.order = r.order[1:]
	}
	fmt.Println("verified", cmp.Or(e.Type, e.Event), e.ID)
}

func reject(w http.ResponseWriter, status int, reason error) {
	fmt.Println("rejected:", reason)
	http.Error(w, reason.Error(), status)
}
