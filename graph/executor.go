package graph

import (
	"bytes"
	"context"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
)

// maxRetainedBytes limits the buffer that a subscription keeps between results.
const maxRetainedBytes = 16 << 10

// NewExecutor is like [NewExecutableSchema], but an idle subscription does not retain a buffer as
// large as its largest result.
func NewExecutor(config Config) graphql.ExecutableSchema {
	return executor{NewExecutableSchema(config).(*executableSchema)}
}

type executor struct{ *executableSchema }

func (e executor) Exec(ctx context.Context) graphql.ResponseHandler {
	operation := graphql.GetOperationContext(ctx)
	if operation.Operation.Operation != ast.Subscription {
		return e.executableSchema.Exec(ctx)
	}
	ec := newExecutionContext(operation, e.executableSchema, make(chan graphql.DeferredResult))
	waitForResult := ec._Subscription(ctx, operation.Operation.SelectionSet)
	var out bytes.Buffer
	return func(ctx context.Context) *graphql.Response {
		if out.Reset(); out.Cap() > maxRetainedBytes {
			out = bytes.Buffer{}
		}
		result := waitForResult(ctx)
		if result == nil {
			return nil
		}
		result.MarshalGQL(&out)
		return &graphql.Response{Data: out.Bytes()}
	}
}
