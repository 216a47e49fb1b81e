// Package resolvers maps the GraphQL schema to the use cases in package
// service, and mounts the API's HTTP handlers. It contains no business rules.
package resolvers

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/graph"
	"github.com/hookline/hookline/resolvers/transport"
	"github.com/hookline/hookline/service"
)

// Config holds the dependencies of an API. Only AllowedOrigins is optional.
type Config struct {
	Service        *service.Service
	PublicURL      *url.URL
	AllowedOrigins []string
	Memory         transport.MemorySizes
	Log            *slog.Logger
}

// An API serves the GraphQL endpoint and the console's session endpoint.
type API struct {
	graphQL        *transport.Handler
	sessionHandler *sessionHandler
	sessions       *service.Sessions
}

// New returns an API that is ready to be mounted.
func New(config Config) *API {
	authenticator := config.Service.Authenticator
	return &API{
		graphQL: transport.New(transport.Options{
			Schema: graph.NewExecutor(graph.Config{Resolvers: rootResolver{config.Service}}),
			Authenticate: func(ctx context.Context, c transport.Credentials) (context.Context, error) {
				return authenticator.Authenticate(ctx, c.Bearer, c.Cookie)
			},
			GetTenantKey: service.GetTenantKey,
			Memory:       config.Memory,
			OnSerialized: clearBatches,
			BeginOperation: func(ctx context.Context, operation *ast.OperationDefinition) (context.Context, error) {
				if operation.Operation == ast.Query { // In other operations only the nested fields are reads.
					ctx = withRowBudget(ctx)
				}
				return authenticator.BeginOperation(withBatchRegistry(ctx), isPublishOnly(operation))
			},
			WrapMutation:   newMutationMiddleware(config.Service),
			AllowedOrigins: config.AllowedOrigins,
			PublicURL:      config.PublicURL,
			CookieName:     sessionCookieName,
			Log:            config.Log,
		}),
		sessionHandler: newSessionHandler(config.Service.Sessions, config.PublicURL, config.Log),
		sessions:       config.Service.Sessions,
	}
}

// Mount adds the API's routes to mux.
func (a *API) Mount(mux *http.ServeMux) {
	mux.Handle("/graphql", a.graphQL)
	a.sessionHandler.mount(mux)
}

// Shutdown closes the subscriptions. Call it before the HTTP server's Shutdown.
func (a *API) Shutdown(ctx context.Context) error { return a.graphQL.Shutdown(ctx) }

// CreateOperatorLink returns a single-use URL that opens the console as the operator.
func (a *API) CreateOperatorLink(ctx context.Context) (string, error) {
	link, err := a.sessions.CreateOperatorLink(ctx)
	if err != nil {
		return "", err
	}
	return link.URL, nil
}

// withRowBudget charges the rows that ctx loads to the current result.
func withRowBudget(ctx context.Context) context.Context {
	return db.WithRowBudget(ctx, transport.GetBudget(ctx))
}

func isPublishOnly(operation *ast.OperationDefinition) bool {
	return !slices.ContainsFunc(operation.SelectionSet, func(selection ast.Selection) bool {
		field, ok := selection.(*ast.Field)
		return !ok || !isPublishField(field.Name)
	})
}
