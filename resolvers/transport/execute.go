package transport

import (
	"context"
	"net/http"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/hookline/hookline/internal/budget"
	"github.com/hookline/hookline/resolvers/transport/operation"
)

// maxResultErrors limits the number of errors in one result.
const maxResultErrors = 100

// An execution runs one operation through gqlgen's generated executor.
type execution struct {
	handler    *Handler
	operation  graphql.OperationContext
	budget     ResultBudget
	errorCount atomic.Int32
}

// prepareOperation does not wait for the memory of the decoded request, which is already allocated.
func (h *Handler) prepareOperation(ctx context.Context, request operation.Request, account *budget.Account) (op operation.Operation, err error) {
	defer recoverPanic(ctx, &err)
	if op, err = h.compiler.Prepare(request); err == nil && !account.TryGrow(op.SizeBytes) {
		err = errRequestMemory
	}
	return op, err
}

// beginExecution calls Options.BeginOperation and returns the execution of op and the context to run it in.
// header is the HTTP request header, or nil on a websocket. The caller must call release.
func (h *Handler) beginExecution(
	ctx context.Context, c caller, op operation.Operation, header http.Header,
) (_ context.Context, _ *execution, err error) {
	defer recoverPanic(ctx, &err)
	e := &execution{handler: h}
	h.initBudget(&e.budget, c, op.Definition.Operation)
	operationCtx, err := h.options.BeginOperation(context.WithValue(ctx, budgetKey{}, &e.budget), op.Definition)
	if err != nil {
		return nil, nil, err
	}
	e.operation = graphql.OperationContext{
		Doc:                    op.Document,
		Operation:              op.Definition,
		OperationName:          op.Definition.Name,
		Variables:              op.Variables,
		Headers:                header,
		RecoverFunc:            newPanicError,
		ResolverMiddleware:     e.resolveField,
		RootResolverMiddleware: e.budget.resolveRootField,
	}
	return graphql.WithOperationContext(operationCtx, &e.operation), e, nil
}

// release frees the reservation of the last result, once it is written.
func (e *execution) release() { e.budget.account.Release() }

// resolveField is gqlgen's field middleware.
func (e *execution) resolveField(ctx context.Context, resolve graphql.Resolver) (any, error) {
	wrap := e.handler.options.WrapMutation
	if wrap == nil || e.operation.Operation.Operation != ast.Mutation || graphql.GetFieldContext(ctx).Object != "Mutation" {
		return e.budget.resolveField(ctx, resolve)
	}
	return e.budget.resolveField(ctx, func(ctx context.Context) (any, error) { return wrap(ctx, resolve) })
}

// execute runs a query or a mutation.
func (e *execution) execute(ctx context.Context) (result, error) {
	return e.readResult(ctx, func(ctx context.Context) *graphql.Response { return e.handler.options.Schema.Exec(ctx)(ctx) })
}

// readResult returns the next result from gqlgen. Its data is nil if there are no more results.
func (e *execution) readResult(ctx context.Context, respond graphql.ResponseHandler) (_ result, err error) {
	defer recoverPanic(ctx, &err)
	e.budget.reset()
	e.errorCount.Store(0)
	ctx = graphql.WithResponseContext(ctx, e.presentError, newPanicError)
	response := respond(ctx)
	if onSerialized := e.handler.options.OnSerialized; onSerialized != nil {
		onSerialized(ctx)
	}
	if err := e.budget.getError(); err != nil {
		return result{}, err
	}
	r := result{errors: graphql.GetErrors(ctx)}
	if response != nil {
		r.data = response.Data
	}
	e.budget.account.Shrink(max(cap(r.data), e.budget.copyCount*len(r.data)))
	return r, nil
}

// presentError is gqlgen's error presenter. Returning nil drops the error.
func (e *execution) presentError(ctx context.Context, err error) *gqlerror.Error {
	if e.budget.getError() != nil || e.errorCount.Add(1) > maxResultErrors {
		return nil
	}
	return e.handler.presentErrors(ctx, toArgumentError(err, graphql.GetPath(ctx)))[0]
}
