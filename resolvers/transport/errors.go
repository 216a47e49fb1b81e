package transport

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/resolvers/transport/operation"
)

var (
	errInternal    = apierror.New(apierror.Internal, "An internal error occurred. See the server log for the cause.")
	errInterrupted = apierror.New(apierror.Unavailable, "The request was canceled or timed out. Retry the request.")
)

// PresentError converts err to the error that a client receives. An *apierror.Error exposes its message,
// code and field. Any other error is replaced by a generic one.
func PresentError(err error) *gqlerror.Error {
	apiErr := toAPIError(err)
	presented := &gqlerror.Error{
		Message:    formatMessage(apiErr.Message),
		Extensions: map[string]any{"code": string(apiErr.Code), "status": apiErr.Code.Status()},
	}
	if apiErr.Field != "" {
		presented.Extensions["field"] = apiErr.Field
	}
	if graphQLErr, ok := errors.AsType[*gqlerror.Error](err); ok {
		presented.Path, presented.Locations = graphQLErr.Path, graphQLErr.Locations
	}
	return presented
}

// formatMessage ends message with a period. It capitalizes the first word only if that word is
// known not to be an identifier, because field names and event types are case-sensitive.
func formatMessage(message string) string {
	switch firstWord, _, _ := strings.Cut(message, " "); firstWord {
	case "the", "unknown", "entry", "choose":
		message = strings.ToUpper(message[:1]) + message[1:]
	}
	if strings.HasSuffix(message, ".") || strings.HasSuffix(message, "?") {
		return message
	}
	return message + "."
}

func toAPIError(err error) *apierror.Error {
	apiErr, ok := errors.AsType[*apierror.Error](err)
	switch {
	case ok && apiErr.Code != apierror.Internal:
		return apiErr
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return errInterrupted
	default:
		return errInternal
	}
}

// presentErrors calls Present for each error in err, and logs the causes that are hidden from the
// client.
func (h *Handler) presentErrors(ctx context.Context, err error) gqlerror.List {
	if list, ok := err.(gqlerror.List); ok { //nolint:errorlint // a wrapped list is one error
		presented := make(gqlerror.List, 0, len(list))
		for _, member := range list {
			presented = append(presented, h.presentErrors(ctx, member)...)
		}
		return presented
	}
	switch apiErr := toAPIError(err); {
	case apiErr == errInternal:
		h.options.Log.ErrorContext(ctx, "request failed", slog.String("error", err.Error()))
	case ctx.Err() != nil: // the client has disconnected
	case apiErr == errInterrupted, apiErr.Cause != nil:
		h.options.Log.WarnContext(ctx, "request rejected", slog.String("code", string(apiErr.Code)), slog.String("error", err.Error()))
	}
	return gqlerror.List{PresentError(err)}
}

// toArgumentError converts gqlgen's failure to unmarshal an argument into an error whose Field
// names that argument. Such a failure has a path longer than fieldPath. Other errors are returned
// unchanged.
func toArgumentError(err error, fieldPath ast.Path) error {
	graphQLErr, ok := errors.AsType[*gqlerror.Error](err)
	if !ok || len(graphQLErr.Path) <= len(fieldPath) {
		return err
	}
	apiErr, ok := errors.AsType[*apierror.Error](err)
	if !ok {
		apiErr = apierror.New(apierror.InvalidInput, "%s", graphQLErr.Message)
	}
	return gqlerror.WrapPath(fieldPath, apiErr.At(operation.FormatFieldPath(graphQLErr.Path[len(fieldPath):])))
}

// newPanicError records the current stack, so it must be called from the deferred function that
// recovers.
func newPanicError(_ context.Context, value any) error {
	return fmt.Errorf("panic: %v\n%s", value, debug.Stack())
}

func recoverPanic(ctx context.Context, err *error) {
	if value := recover(); value != nil {
		*err = newPanicError(ctx, value)
	}
}
