// Package apierror defines the errors that are exposed to API clients. Any other
// error is reported to them as Internal.
package apierror

import (
	"errors"
	"fmt"
	"net/http"
)

// A Code identifies a category of error. Clients branch on it, so codes never change.
type Code string

// The codes of the public API.
const (
	AuthRequired        Code = "auth.required"
	Forbidden           Code = "auth.forbidden"
	SessionRequired     Code = "auth.session_required"
	NotFound            Code = "not_found"
	Conflict            Code = "conflict"
	InvalidInput        Code = "invalid_input"
	TooLarge            Code = "too_large"
	RateLimited         Code = "rate_limited"
	Unavailable         Code = "unavailable"
	Internal            Code = "internal"
	IdempotencyConflict Code = "events.idempotency_conflict"
	UnknownType         Code = "events.unknown_type"
	InvalidData         Code = "events.invalid_data"
	CursorExpired       Code = "feed.cursor_expired"
	CursorInvalid       Code = "feed.cursor_invalid"
	FeatureDisabled     Code = "webhooks.feature_disabled"
	LimitReached        Code = "webhooks.limit_reached"
	TypeNotInPlan       Code = "webhooks.event_type_not_in_plan"
	InvalidURL          Code = "webhooks.invalid_url"
)

// Status returns the code's HTTP equivalent.
func (c Code) Status() int {
	switch c {
	case AuthRequired:
		return http.StatusUnauthorized
	case Forbidden, SessionRequired, FeatureDisabled, TypeNotInPlan:
		return http.StatusForbidden
	case NotFound:
		return http.StatusNotFound
	case Conflict, IdempotencyConflict, LimitReached:
		return http.StatusConflict
	case CursorExpired:
		return http.StatusGone
	case TooLarge:
		return http.StatusRequestEntityTooLarge
	case RateLimited:
		return http.StatusTooManyRequests
	case Unavailable:
		return http.StatusServiceUnavailable
	case Internal:
		return http.StatusInternalServerError
	default:
		return http.StatusBadRequest
	}
}

// An Error is safe to show to the caller. Its message states the cause and the fix.
type Error struct {
	Code    Code
	Message string
	Field   string // the path of the invalid input, such as "url" or "inputs[3].type"
	Cause   error  // logged, but never sent to the client
}

// New returns an Error with a formatted message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalid returns an InvalidInput error about field.
func Invalid(field, format string, args ...any) *Error {
	return New(InvalidInput, format, args...).At(field)
}

// At returns a copy of e with field prefixed to its Field: "type" at "inputs[3]"
// becomes "inputs[3].type".
func (e *Error) At(field string) *Error {
	nested := *e
	nested.Field = field
	if e.Field != "" {
		nested.Field += "." + e.Field
	}
	return &nested
}

func (e *Error) Error() string {
	if e.Cause != nil {
		return e.Message + " Cause: " + e.Cause.Error()
	}
	return e.Message
}

func (e *Error) Unwrap() error { return e.Cause }

// Is reports whether err is, or wraps, an Error with the given code.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}
