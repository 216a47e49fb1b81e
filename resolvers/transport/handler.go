// Package transport serves a gqlgen schema over HTTP, server-sent events and both GraphQL websocket
// subprotocols. It is the only package that formats errors for clients.
//
// It replaces gqlgen's transports, which decode variables into maps and so lose the key order and
// escapes of an event's data. It also enforces limits that they lack: a smaller request size for
// anonymous clients, a result size, an operation count per websocket and write timeouts. Package
// operation enforces the limits on queries.
package transport

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"golang.org/x/time/rate"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/resolvers/transport/operation"
)

// Options configure a Handler. Schema, Authenticate, GetTenantKey, Admit and Memory are required.
type Options struct {
	Schema graphql.ExecutableSchema

	// Authenticate is called once per HTTP request, before the body is read, and once per
	// websocket. It must reject invalid credentials, and return an anonymous context for empty
	// ones. If the returned context is canceled with an *apierror.Error as its cause, subscriptions
	// end with that error.
	Authenticate func(ctx context.Context, c Credentials) (context.Context, error)

	// GetTenantKey returns the key that selects an authenticated caller's share of the memory
	// budgets. It receives the context from Authenticate.
	GetTenantKey func(ctx context.Context) int64
	Memory       MemorySizes

	// BeginOperation is called once per valid operation and can reject it. It receives the context from
	// Authenticate, which on a websocket may be days old. op is shared between requests and must
	// not be modified.
	BeginOperation func(ctx context.Context, op *ast.OperationDefinition) (context.Context, error)

	// OnSerialized, if set, is called with the context from Admit after each result is serialized. It
	// must drop every reference to the data that was loaded for the result.
	OnSerialized func(ctx context.Context)

	// WrapMutation, if set, is called around the resolver of each root field of a mutation.
	WrapMutation graphql.FieldMiddleware

	// AllowedOrigins lists the origins that may make cross-origin requests. They can authenticate
	// with a bearer token, but not with the cookie. Each may contain one wildcard:
	// "https://*.example.com", or "*".
	AllowedOrigins []string

	// PublicURL is treated as same-origin, in addition to the origin in the Host header.
	PublicURL *url.URL

	CookieName string
	Log        *slog.Logger // nil disables logging
}

// timeouts limit how long the server waits for a peer, or for memory.
type timeouts struct {
	init      time.Duration // for a websocket's connection_init
	anonymous time.Duration // maximum lifetime of a websocket without credentials
	read      time.Duration // for a request's body or a websocket message
	write     time.Duration // for one response or message
	heartbeat time.Duration // interval between keepalives on a websocket or an event stream
	pong      time.Duration // for the response to a websocket ping
	memory    time.Duration // for a reservation for a request, or for the result of a query

	contendedWrite time.Duration // for a subscription's result whose memory another is waiting for
}

// A Handler serves the GraphQL endpoint.
type Handler struct {
	options  Options
	compiler *operation.Compiler
	origins  originPolicy
	timeouts timeouts

	pools, anonymousPools *memoryPools
	discardLimiter        *rate.Limiter

	mu       sync.Mutex      // orders streams.Add before streams.Wait
	streams  sync.WaitGroup  // websockets and event streams
	draining context.Context // canceled when Shutdown is called
	drain    context.CancelFunc
	aborted  context.Context // canceled when the context passed to Shutdown ends
	abort    context.CancelFunc
}

// New returns a Handler.
func New(options Options) *Handler {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	h := &Handler{
		options:  options,
		compiler: operation.NewCompiler(options.Schema.Schema()),
		origins:  newOriginPolicy(options.PublicURL, options.AllowedOrigins),
		timeouts: timeouts{
			init:      10 * time.Second,
			anonymous: 30 * time.Second,
			read:      time.Minute,
			write:     30 * time.Second,
			heartbeat: 15 * time.Second,
			pong:      30 * time.Second,
			memory:    5 * time.Second,

			contendedWrite: 3 * time.Second,
		},
		pools:          newMemoryPools(options.Memory, 1),
		anonymousPools: newMemoryPools(options.Memory, anonymousDivisor),
		discardLimiter: rate.NewLimiter(discardBytesPerSecond, discardChunkBytes),
	}
	h.draining, h.drain = context.WithCancel(context.Background())
	h.aborted, h.abort = context.WithCancel(context.Background())
	return h
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodGet && strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		h.serveSocket(w, r)
	case r.Header.Get("Origin") != "":
		h.origins.cors.ServeHTTP(w, r, h.serveRequest)
	default:
		h.serveRequest(w, r)
	}
}

var errShuttingDown = apierror.New(apierror.Unavailable, "The server is shutting down. Reconnect and resume from your last cursor.")

// Shutdown ends every subscription with an `unavailable` error, rejects new ones, and waits for the
// streams to close. If ctx ends first, it closes the remaining connections and returns
// ctx.Err(). Running queries and mutations may finish. Call it before http.Server.Shutdown, which
// would block on event streams and does not track websockets.
func (h *Handler) Shutdown(ctx context.Context) error {
	h.mu.Lock()
	h.drain()
	h.mu.Unlock()

	closed := make(chan struct{})
	go func() {
		h.streams.Wait()
		close(closed)
	}()
	select {
	case <-closed:
		return nil
	case <-ctx.Done():
		h.abort()
		return ctx.Err()
	}
}

// registerStream makes Shutdown wait until the caller calls h.streams.Done. It fails during
// shutdown.
func (h *Handler) registerStream() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.draining.Err() != nil {
		return errShuttingDown
	}
	h.streams.Add(1)
	return nil
}
