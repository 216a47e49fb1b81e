package transport

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/hookline/hookline/internal/apierror"
)

// An exchange is one HTTP request and its response.
type exchange struct {
	handler *Handler
	w       http.ResponseWriter
	r       *http.Request
	accept  acceptedTypes
}

func (h *Handler) serveRequest(w http.ResponseWriter, r *http.Request) {
	x := exchange{handler: h, w: w, r: r, accept: parseAccept(r.Header["Accept"])}
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodPost:
		w.Header().Set("Allow", "GET, POST")
		x.writeProtocolError(http.StatusMethodNotAllowed, "Use POST, or GET for a query.")
	case r.Method == http.MethodPost && !isJSON(r.Header.Get("Content-Type")):
		x.writeProtocolError(http.StatusUnsupportedMediaType, "Send JSON in UTF-8, with Content-Type: application/json.")
	case x.accept == acceptedTypes{}:
		x.writeProtocolError(http.StatusNotAcceptable, "Accept must allow %s, %s or %s.", graphQLType, jsonType, eventStreamType)
	default:
		if err := x.serveOperation(); errors.Is(err, errRequestMemory) {
			x.rejectUnreadRequest(err)
		} else if err != nil {
			x.writeError(err)
		}
	}
}

// serveOperation writes the response, or returns an error for the caller to write.
func (x exchange) serveOperation() error {
	credentials := x.handler.extractCredentials(x.r)
	ctx, err := x.handler.options.Authenticate(x.r.Context(), credentials)
	if err != nil {
		return err
	}
	c := x.handler.identifyCaller(ctx, credentials)
	account := x.handler.newRequestAccount(c)
	defer account.Release()
	request, err := x.readRequest(account, credentials.maxRequestBytes())
	if err != nil {
		return err
	}
	op, err := x.handler.prepareOperation(ctx, request, account)
	if err != nil {
		x.writeValidationError(ctx, err)
		return nil
	}

	kind := op.Definition.Operation
	if kind == ast.Mutation && x.r.Method == http.MethodGet {
		x.w.Header().Set("Allow", "POST")
		x.writeProtocolError(http.StatusMethodNotAllowed, "Send a mutation with POST.")
		return nil
	}
	if kind == ast.Subscription && !x.accept.eventStream {
		x.writeProtocolError(http.StatusNotAcceptable, "A subscription requires a websocket, or Accept: %s.", eventStreamType)
		return nil
	}
	ctx, execution, err := x.handler.beginExecution(ctx, c, op, x.r.Header)
	if err != nil {
		return err
	}
	defer execution.release()
	if kind == ast.Subscription || x.accept.jsonType == "" {
		return x.serveEventStream(ctx, execution)
	}
	result, err := execution.execute(ctx)
	if err == nil {
		x.writeResult(http.StatusOK, result)
	}
	return err
}

// writeValidationError responds to a well-formed request whose query or variables are invalid. As
// GraphQL over HTTP specifies, the status is 400 only for application/graphql-response+json.
func (x exchange) writeValidationError(ctx context.Context, err error) {
	code := toAPIError(err).Code
	switch {
	case code.Status() != http.StatusBadRequest, code == apierror.InvalidInput && x.accept.jsonType == graphQLType:
		x.writeError(err)
	case x.accept.jsonType == "":
		newEventStream(x).finish(x.handler.presentErrors(ctx, err))
	default:
		x.writeResult(http.StatusOK, result{errors: x.handler.presentErrors(ctx, err)})
	}
}

// writeError responds with err and the HTTP status of its code.
func (x exchange) writeError(err error) {
	status := toAPIError(err).Code.Status()
	switch status {
	case http.StatusUnauthorized:
		x.w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		x.w.Header().Set("Retry-After", "1")
	}
	x.writeResult(status, result{errors: x.handler.presentErrors(x.r.Context(), err)})
}

// writeProtocolError responds to an unsupported method or media type with the given status.
func (x exchange) writeProtocolError(status int, format string, args ...any) {
	errs := x.handler.presentErrors(x.r.Context(), apierror.New(apierror.InvalidInput, format, args...))
	errs[0].Extensions["status"] = status
	x.writeResult(status, result{errors: errs})
}

func (x exchange) writeResult(status int, r result) {
	out := newBuffer()
	defer out.release()
	// Large data is written without a copy, between the other parts of the response.
	var largeData []byte
	if len(r.data) > resultAllowance {
		largeData, r.data = r.data, []byte{}
	}
	out.bytes = r.appendTo(out.bytes)

	header := x.w.Header()
	header["Content-Type"] = x.accept.contentType()
	header["Content-Length"] = []string{strconv.Itoa(len(out.bytes) + len(largeData))}
	if x.r.Method == http.MethodGet {
		header.Set("Cache-Control", "no-store")
	}
	x.setWriteDeadline()
	x.w.WriteHeader(status)
	parts := [][]byte{out.bytes}
	if largeData != nil {
		closingBrace := len(out.bytes) - 1
		parts = [][]byte{out.bytes[:closingBrace], largeData, out.bytes[closingBrace:]}
	}
	for _, part := range parts {
		_, _ = x.w.Write(part) // a write error cannot be reported to the client
	}
}

func (x exchange) setWriteDeadline() {
	_ = http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(x.handler.timeouts.write))
}
