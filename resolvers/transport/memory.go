package transport

import (
	"context"
	"errors"
	"io"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/budget"
)

const (
	// requestCopyCount is the number of copies of a request in memory: as received, and as decoded.
	requestCopyCount = 2

	// An allowance is the memory that an operation may use without a reservation. Like a connection's
	// buffers it is overhead, so small operations never wait and take no lock.
	requestAllowance = 32 << 10
	resultAllowance  = 64 << 10
	// mutationAllowance covers the IDs of a full batch of events, so that acknowledging it never waits.
	mutationAllowance = 512 << 10

	// anonymousDivisor is the ratio of an authenticated pool's size to that of its anonymous counterpart.
	anonymousDivisor = 32
)

var (
	errRequestMemory = apierror.New(apierror.Unavailable,
		"Too many large requests are in progress, and this one was not executed. Retry it, and send fewer concurrently.")
	errResultMemory = apierror.New(apierror.Unavailable,
		"Too many large results are in progress. Retry the request, and request smaller pages or fewer concurrently.")
)

// MemorySizes holds the size in bytes of each of a Handler's memory budgets.
type MemorySizes struct {
	Requests            int // request bodies and websocket messages, until their operation ends
	Results             int // results of queries and mutations, from loading until they are written
	SubscriptionResults int // the same for subscriptions, so that stalled subscribers delay no query
}

// An operation acquires from requests before the other pools, which prevents deadlock.
type memoryPools struct{ requests, results, subscriptionResults *budget.Pool }

func newMemoryPools(sizes MemorySizes, divisor int) *memoryPools {
	return &memoryPools{
		requests:            budget.NewPool(sizes.Requests / divisor),
		results:             budget.NewPool(sizes.Results / divisor),
		subscriptionResults: budget.NewPool(sizes.SubscriptionResults / divisor),
	}
}

// A caller is an authenticated or anonymous client, with the pools that it may use.
type caller struct {
	*memoryPools
	tenantKey   int64
	isAnonymous bool
}

// identifyCaller takes the context that Authenticate returned for credentials.
func (h *Handler) identifyCaller(ctx context.Context, credentials Credentials) caller {
	if credentials == (Credentials{}) {
		return caller{memoryPools: h.anonymousPools, isAnonymous: true}
	}
	return caller{memoryPools: h.pools, tenantKey: h.options.GetTenantKey(ctx)}
}

func (h *Handler) newRequestAccount(c caller) *budget.Account {
	return &budget.Account{Pool: c.requests, OrganizationKey: c.tenantKey, Allowance: requestAllowance, Timeout: h.timeouts.memory}
}

// initBudget configures b for an operation. Only a query times out: a mutation has already taken
// effect when its result waits, and for a subscription the wait is backpressure.
func (h *Handler) initBudget(b *ResultBudget, c caller, kind ast.Operation) {
	b.account.Pool, b.account.OrganizationKey, b.account.Allowance = c.results, c.tenantKey, resultAllowance
	b.limit, b.copyCount = maxResultBytes, 1
	switch {
	case c.isAnonymous:
		b.limit, b.account.Timeout = maxAnonymousResultBytes, h.timeouts.memory
	case kind == ast.Query:
		b.account.Timeout = h.timeouts.memory
	case kind == ast.Mutation:
		b.account.Allowance = mutationAllowance
	default: // The second copy is the spare capacity of a buffer that grows by doubling.
		b.account.Pool, b.limit, b.copyCount = c.subscriptionResults, maxSubscriptionResultBytes, 2
	}
}

// reserveRequest waits until account covers a request of byteCount bytes.
func reserveRequest(ctx context.Context, account *budget.Account, byteCount int) error {
	if account.Grow(ctx, requestCopyCount*byteCount) != nil {
		return errRequestMemory
	}
	return nil
}

// readUnsized reads a request of unknown length, and reserves its memory as it arrives.
func readUnsized(ctx context.Context, account *budget.Account, source io.Reader) ([]byte, error) {
	return io.ReadAll(&reservingReader{ctx: ctx, account: account, source: source})
}

type reservingReader struct {
	ctx       context.Context
	account   *budget.Account
	source    io.Reader
	byteCount int
}

func (r *reservingReader) Read(p []byte) (int, error) {
	if err := reserveRequest(r.ctx, r.account, r.byteCount+len(p)); err != nil {
		return 0, err
	}
	n, err := r.source.Read(p)
	r.byteCount += n
	return n, err
}

// toResultError converts an error of a result's account.
func toResultError(err error) error {
	if errors.Is(err, budget.ErrTimeout) {
		return errResultMemory
	}
	return err
}
