package egress

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
)

// A Failure is the cause of a failed attempt. Its values are those of the API's AttemptError.
type Failure string

// The causes of a failed attempt.
const (
	HTTPStatus     Failure = "HTTP_STATUS"
	Redirect       Failure = "REDIRECT"
	Timeout        Failure = "TIMEOUT"
	DNS            Failure = "DNS"
	Connection     Failure = "CONNECTION"
	TLS            Failure = "TLS"
	BlockedAddress Failure = "BLOCKED_ADDRESS"
)

// A Result is the outcome of one attempt. Excerpt and Message are valid UTF-8
// without NUL.
type Result struct {
	Status     int     // 0 if there was no response
	Excerpt    string  // the first 1 KiB of the response body, which may echo secrets
	RetryAfter string  // the unparsed Retry-After header
	Failure    Failure // empty for a 2xx response
	Message    string  // describes Failure, without the URL's path, query or credentials

	// StaleConnection marks a Connection failure in which the receiver closed a
	// reused connection after the request was written, without responding to it.
	// The usual cause is the receiver's idle timeout, so the caller should resend
	// immediately with Request.NewConnection.
	StaleConnection bool
}

func isSuccess(status int) bool { return status/100 == 2 }

// resultFromResponse converts a response. Only its status determines the Failure.
func resultFromResponse(endpoint *Endpoint, response *http.Response, excerpt string) Result {
	result := Result{Status: response.StatusCode, Excerpt: excerpt}
	if isSuccess(result.Status) {
		return result
	}
	result.RetryAfter = response.Header.Get("Retry-After")
	status := strings.TrimSpace(fmt.Sprint(result.Status, " ", http.StatusText(result.Status)))
	result.Failure, result.Message = HTTPStatus, "The receiver responded with "+status+"."
	if result.Status/100 == 3 {
		if location := response.Header.Get("Location"); location != "" {
			status += " and the Location " + sanitizeLine(endpoint.redactLocation(sanitizeText(location, MaxURLLength)))
		}
		result.Failure = Redirect
		result.Message = "The receiver responded with " + status + ". Redirects are not followed; save the final URL."
	}
	return result
}

// resultFromError converts a transport error. It does not include the error's
// text, which can contain local addresses and response bytes that echo the request.
func resultFromError(err error) Result {
	if dialErr, ok := errors.AsType[*dialError](err); ok {
		return Result{Failure: dialErr.failure, Message: dialErr.message}
	}
	if errors.Is(err, errStaleConnection) {
		return Result{Failure: Connection, Message: "The receiver closed a reused connection without a response.", StaleConnection: true}
	}
	// Under TLS 1.3, the alert for a rejected handshake arrives on the first read.
	if opErr, ok := errors.AsType[*net.OpError](err); ok && opErr.Op == "remote error" {
		return Result{Failure: TLS, Message: newHandshakeError(opErr).message}
	}
	message := "The connection was interrupted, or the response was not valid HTTP."
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		message = "The connection failed: " + errno.Error() + "."
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		message = "The receiver closed the connection without a response."
	}
	return Result{Failure: Connection, Message: message}
}

// A dialError is a failure to connect, with the Failure and Message of its Result.
type dialError struct {
	failure Failure
	message string
}

func (e *dialError) Error() string { return e.message }

func newHandshakeError(err error) *dialError {
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		err = opErr.Err
	}
	return &dialError{TLS, "The TLS handshake failed: " + sanitizeLine(strings.TrimPrefix(err.Error(), "tls: ")) + "."}
}

// A localError is a failure of this host or its proxy, not of the receiver.
type localError struct{ error }

func (e localError) Unwrap() error { return e.error }

func isLocalError(err error) bool {
	_, ok := errors.AsType[localError](err)
	return ok
}
