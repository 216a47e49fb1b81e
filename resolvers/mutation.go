package resolvers

import (
	"context"

	"github.com/99designs/gqlgen/graphql"

	"github.com/hookline/hookline/service"
)

// newMutationMiddleware returns the middleware that makes the result of each mutation
// durable. It skips publishing, which does that itself without the additional statements.
func newMutationMiddleware(useCases *service.Service) graphql.FieldMiddleware {
	return func(ctx context.Context, resolve graphql.Resolver) (result any, err error) {
		if isPublishField(graphql.GetFieldContext(ctx).Field.Name) {
			return resolve(ctx)
		}
		err = useCases.RunDurably(ctx, func() (err error) {
			result, err = resolve(ctx)
			return err
		})
		return result, err
	}
}

func isPublishField(name string) bool { return name == "publishEvent" || name == "publishEvents" }
