package transport

import (
	"bytes"
	"context"
	"io"
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/budget"
	"github.com/hookline/hookline/internal/cpu"
)

const (
	// maxResultBytes is large enough for a full page of events with both data and envelope selected.
	maxResultBytes             = 64 << 20
	maxSubscriptionResultBytes = 16 << 20
	maxAnonymousResultBytes    = 8 << 20 // enough for introspection

	fieldOverheadBytes = 128 // the estimated memory that gqlgen retains for a resolved field
	scalarBytes        = 40  // the estimated serialized size of a value that is not text
)

// A ResultBudget limits the size of one result, and reserves its memory while its fields resolve,
// before it is serialized. The static query cost cannot account for an aliased field whose value is
// 1 MiB, nor for the length of an unpaginated list. After any error the whole result is rejected.
type ResultBudget struct {
	account   budget.Account
	limit     int64 // for each counter; they are separate because they may count the same content
	copyCount int   // of the serialized result, until it is written

	loadedBytes, allocatedBytes, serializedBytes atomic.Int64
	failure                                      atomic.Pointer[error]
	cpu                                          cpu.Budget
}

type budgetKey struct{}

// GetBudget returns the budget of the current result.
func GetBudget(ctx context.Context) *ResultBudget { return ctx.Value(budgetKey{}).(*ResultBudget) }

// ChargeLoadedBytes calls [ResultBudget.Charge] on the budget of the current result.
func ChargeLoadedBytes(ctx context.Context, byteCount int) error {
	return GetBudget(ctx).Charge(ctx, byteCount)
}

// GetCPUBudget returns the CPU budget of the current result.
func GetCPUBudget(ctx context.Context) *cpu.Budget { return &GetBudget(ctx).cpu }

// Charge adds the bytes that a resolver loads, whether or not they appear in the result. It waits
// for their memory.
func (b *ResultBudget) Charge(ctx context.Context, byteCount int) error {
	return b.reserve(ctx, b.loadedBytes.Add(int64(byteCount)))
}

// TryCharge is like Charge, but adds nothing and reports false if it would wait or fail.
func (b *ResultBudget) TryCharge(byteCount int) bool {
	if b.loadedBytes.Add(int64(byteCount)) <= b.limit && b.account.TryGrow(b.getSize()) {
		return true
	}
	b.Refund(byteCount)
	return false
}

// Refund subtracts loaded bytes. Their memory stays reserved for the result's next charges.
func (b *ResultBudget) Refund(byteCount int) { b.loadedBytes.Add(-int64(byteCount)) }

// ChargeCopy is like Charge, for a value that a resolver is about to build from loaded bytes.
func (b *ResultBudget) ChargeCopy(ctx context.Context, byteCount int) error {
	return b.reserve(ctx, b.allocatedBytes.Add(int64(byteCount)))
}

// reserve checks the counter value that a caller has just raised, and waits for the memory.
func (b *ResultBudget) reserve(ctx context.Context, counterValue int64) error {
	if err := b.getError(); err != nil {
		return err
	}
	if counterValue > b.limit {
		return b.fail(apierror.New(apierror.TooLarge,
			"The result, or the event data loaded for it, is larger than %d MiB. Request a smaller page, or select large fields only once.", b.limit>>20))
	}
	if err := b.account.Grow(ctx, b.getSize()); err != nil {
		return b.fail(toResultError(err))
	}
	return nil
}

func (b *ResultBudget) getSize() int {
	return int(b.loadedBytes.Load()+b.allocatedBytes.Load()) + b.copyCount*int(b.serializedBytes.Load())
}

func (b *ResultBudget) fail(err error) error {
	b.failure.CompareAndSwap(nil, &err)
	return b.getError()
}

func (b *ResultBudget) getError() error {
	if failure := b.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// reset releases the memory of the previous result.
func (b *ResultBudget) reset() {
	b.account.Release()
	b.cpu.Reset()
	b.loadedBytes.Store(0)
	b.allocatedBytes.Store(0)
	b.serializedBytes.Store(0)
	b.failure.Store(nil)
}

// resolveField is gqlgen's field middleware. It adds the size of each resolved value to the budget.
func (b *ResultBudget) resolveField(ctx context.Context, next graphql.Resolver) (any, error) {
	if err := b.getError(); err != nil {
		return nil, err
	}
	value, err := next(ctx)
	size := len(graphql.GetFieldContext(ctx).Field.Alias) + len(`"":,`) + estimateSerializedSize(reflect.ValueOf(value))
	if err := b.reserve(ctx, max(b.serializedBytes.Add(int64(size)), b.allocatedBytes.Add(fieldOverheadBytes))); err != nil {
		return nil, err
	}
	return value, err
}

// resolveRootField is gqlgen's root field middleware. It sizes the buffer of a large result in
// advance, because growing it by doubling would allocate up to four times the result.
func (b *ResultBudget) resolveRootField(ctx context.Context, next graphql.RootResolver) graphql.Marshaler {
	switch value := next(ctx); {
	case b.getError() != nil:
		return graphql.Null
	case b.serializedBytes.Load() <= resultAllowance, value == graphql.Null, value == graphql.RequiredNull:
		return value
	default:
		return graphql.WriterFunc(func(w io.Writer) {
			if out, ok := w.(*bytes.Buffer); ok {
				out.Grow(max(int(b.serializedBytes.Load())-out.Len(), 0))
			}
			value.MarshalGQL(w)
		})
	}
}

// estimateSerializedSize excludes the fields of an object, which are measured as they resolve.
func estimateSerializedSize(value reflect.Value) int {
	switch value = reflect.Indirect(value); {
	case value.Kind() == reflect.String:
		text := value.String()
		return len(`"",`) + len(text) + strings.Count(text, `"`) + strings.Count(text, `\`)
	case value.Kind() != reflect.Slice:
		return scalarBytes
	case value.Type().Elem().Kind() == reflect.Uint8:
		return value.Len()
	}
	total := len(`[]`)
	for i := range value.Len() {
		total += estimateSerializedSize(value.Index(i))
	}
	return total
}
