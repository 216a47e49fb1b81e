package executor

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/policy"
	"github.com/hookline/hookline/internal/signing"
	"github.com/hookline/hookline/internal/telemetry"
	"github.com/hookline/hookline/internal/webhook"
)

type stubLease struct{ err error }

func (l stubLease) Check() error { return l.err }

func newExecutor(t *testing.T, lease Lease, maxRequests int) *Executor {
	client := egress.NewClient(egress.Options{Guard: egress.Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}})
	t.Cleanup(client.Close)
	return New(client, lease, maxRequests, telemetry.NewMetrics(), slog.New(slog.DiscardHandler))
}

// newRequest returns a request with one delivery, for a receiver that runs handler.
func newRequest(t *testing.T, handler http.HandlerFunc) Request {
	receiver := httptest.NewServer(handler)
	t.Cleanup(receiver.Close)
	keys, err := keyring.Parse(keyring.GenerateKey())
	if err != nil {
		t.Fatal(err)
	}
	hook := &webhook.Webhook{ID: 1, BatchSize: 1}
	hook.EncryptSecrets(keys, webhook.Secrets{URL: receiver.URL, Current: signing.NewSecret(), Headers: []webhook.Header{{Name: "X-Token", Value: "secret-token"}}})
	target, err := NewTarget(hook, policy.Default(), keys)
	if err != nil {
		t.Fatal(err)
	}
	return Request{Target: target, Deliveries: []*webhook.OpenDelivery{{Kind: webhook.KindEvent, Event: &event.Event{Type: "a.b"}}}}
}

func TestResultIsRedactedAndRequestIsUnchanged(t *testing.T) {
	t.Parallel()
	request := newRequest(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		io.WriteString(w, "unknown token "+r.Header.Get("X-Token"))
	})
	result, err := newExecutor(t, stubLease{}, 2).Execute(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	if len(result.Attempts) != 1 || result.Attempts[0].ResponseExcerpt != "unknown token ***" || result.Response.Failure != egress.HTTPStatus {
		t.Errorf("got %+v", result)
	}
	if attempts := request.Deliveries[0].Attempts; attempts != nil {
		t.Errorf("the request's delivery gained attempts %+v", attempts)
	}
}

func TestRequestIsResentOnceAfterAReusedConnectionCloses(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var attemptHeaders []string
	request := newRequest(t, func(_ http.ResponseWriter, r *http.Request) {
		io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		if attemptHeaders = append(attemptHeaders, r.Header.Get("X-Hookline-Attempt")); len(attemptHeaders)%2 == 0 || len(attemptHeaders) > 3 {
			panic(http.ErrAbortHandler)
		}
	})
	e := newExecutor(t, stubLease{}, 2)
	for i, expected := range [][]egress.Failure{{""}, {egress.Connection, ""}, {egress.Connection, egress.Connection}} {
		result, err := e.Execute(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		var failures []egress.Failure
		for _, attempt := range result.Attempts {
			failures = append(failures, attempt.Error)
		}
		isMarkedResent := strings.Contains(result.Attempts[0].ErrorMessage, "resent")
		if !slices.Equal(failures, expected) || result.Response.Failure != expected[len(expected)-1] || isMarkedResent != (i > 0) {
			t.Errorf("request %d: got %+v, expected failures %q", i, result.Attempts, expected)
		}
	}
	mu.Lock()
	defer mu.Unlock()
	if expected := []string{"1", "1", "2", "1", "2"}; !slices.Equal(attemptHeaders, expected) {
		t.Errorf("attempt headers: got %v, expected %v", attemptHeaders, expected)
	}
}

// An expiringLease passes a fixed number of checks.
type expiringLease struct{ remainingChecks int }

func (l *expiringLease) Check() error {
	if l.remainingChecks--; l.remainingChecks < 0 {
		return db.ErrLeaseLost
	}
	return nil
}

func TestFirstAttemptIsTheResultIfTheResendCannotStart(t *testing.T) {
	t.Parallel()
	var requestCount atomic.Int64
	request := newRequest(t, func(_ http.ResponseWriter, r *http.Request) {
		if io.ReadAll(r.Body); requestCount.Add(1) > 1 {
			panic(http.ErrAbortHandler)
		}
	})
	e := newExecutor(t, &expiringLease{remainingChecks: 2}, 2)
	e.Execute(t.Context(), request)
	result, err := e.Execute(t.Context(), request)
	if err != nil || len(result.Attempts) != 1 || result.Response.Failure != egress.Connection || strings.Contains(result.Attempts[0].ErrorMessage, "resent") {
		t.Errorf("got %+v, %v; expected one failed attempt", result, err)
	}
}

func TestNothingIsSentWithoutTheLease(t *testing.T) {
	t.Parallel()
	request := newRequest(t, func(http.ResponseWriter, *http.Request) { t.Error("the receiver got a request") })
	if _, err := newExecutor(t, stubLease{db.ErrLeaseLost}, 2).Execute(t.Context(), request); !errors.Is(err, db.ErrLeaseLost) {
		t.Errorf("got %v, expected ErrLeaseLost", err)
	}
}

func TestFailingReceiversGetHalfOfTheRequestLimit(t *testing.T) {
	t.Parallel()
	arrived, respond := make(chan struct{}), make(chan struct{})
	request := newRequest(t, func(http.ResponseWriter, *http.Request) {
		arrived <- struct{}{}
		<-respond
	})
	e := newExecutor(t, stubLease{}, 2)
	var running sync.WaitGroup
	defer running.Wait()
	defer close(respond)
	for _, isFailing := range []bool{true, false} {
		request := Request{Target: request.Target, Deliveries: request.Deliveries, IsFailing: isFailing}
		running.Go(func() { e.Execute(t.Context(), request) })
		<-arrived
		if _, err := e.Execute(t.Context(), request); !errors.Is(err, ErrRequestLimit) {
			t.Errorf("IsFailing %v: got %v, expected ErrRequestLimit", isFailing, err)
		}
	}
}
