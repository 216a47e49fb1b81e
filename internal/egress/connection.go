package egress

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"time"
)

var (
	errInterrupted       = errors.New("request timed out or was canceled")
	errRequestNotWritten = errors.New("idle connection closed before the request was written")
	errStaleConnection   = errors.New("reused connection closed without a response")
	errHTTP1Required     = errors.New("receiver requires HTTP/1.1")
)

// A connection carries one request at a time, under HTTP/2 too. A request that
// hangs therefore holds no stream slot or flow-control window that another
// needs, and a timeout can close the connection without affecting other requests.
type connection struct {
	key       poolKey
	expiresAt time.Time
	isHTTP2   bool
	socket    net.Conn
	client    *http.ClientConn
	progress  *progress
	trace     httptrace.ClientTrace
	// timer closes the connection. It enforces the request timeout, the drain
	// timeout and the idle timeout in turn.
	timer       *time.Timer
	idleElement *list.Element // in pool.idleOrder while idle; guarded by pool.mu
}

// roundTrip sends r and reads the response. It closes the connection unless
// reusable is true.
func (c *connection) roundTrip(ctx context.Context, r *Request, deadline time.Time) (result Result, reusable bool, err error) {
	request := http.Request{Method: http.MethodPost, URL: r.Endpoint.url, Header: r.Header}
	request.Body, request.ContentLength = newBodyReader(r, c.isHTTP2)
	ctx = httptrace.WithClientTrace(ctx, &c.trace)
	if onBufferFreed := r.OnBufferFreed; onBufferFreed != nil && c.isHTTP2 {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { onBufferFreed() }})
	} else if onBufferFreed != nil {
		onBufferFreed()
	}
	c.timer.Reset(time.Until(deadline))
	response, err := c.client.RoundTrip(request.WithContext(ctx))
	if err == nil {
		defer response.Body.Close()
	}
	defer func() {
		if !reusable {
			c.close() // before the body is closed, which could otherwise block
		}
	}()
	switch {
	case ctx.Err() != nil || !time.Now().Before(deadline):
		// Ignore any response: a handler that is aborted by the disconnect may still send 200.
		return Result{}, false, errInterrupted
	case err != nil:
		return Result{}, false, c.classifyError(err)
	case c.progress.reused.Load() && response.StatusCode == http.StatusRequestTimeout && response.Close:
		// Some servers send this when they close an idle connection.
		return Result{}, false, errStaleConnection
	}
	excerpt, reusable := c.finishResponse(ctx, response, deadline)
	return resultFromResponse(r.Endpoint, response, excerpt), reusable, nil
}

// finishResponse reads the response body, and waits until net/http has no more
// work for this request.
func (c *connection) finishResponse(ctx context.Context, response *http.Response, deadline time.Time) (excerpt string, reusable bool) {
	if response.StatusCode < http.StatusOK {
		return "", false // 101 Switching Protocols: the body is the raw socket
	}
	// Let the upload finish after an early 2xx. For HTTP/1.1, http1Socket does this.
	uploadEnded := c.isHTTP2 && isSuccess(response.StatusCode) && c.progress.waitFor(c.progress.uploadEnded, ctx.Done())

	if !c.timer.Reset(min(drainTimeout, time.Until(deadline))) {
		return "", false
	}
	excerpt, complete := readExcerpt(response.Body)
	switch {
	case !complete:
		return excerpt, false
	case c.isHTTP2:
		return excerpt, uploadEnded || c.progress.waitFor(c.progress.uploadEnded, ctx.Done())
	default:
		return excerpt, c.progress.waitFor(c.progress.readPending, ctx.Done())
	}
}

// classifyError marks a RoundTrip error after which the request can be resent.
func (c *connection) classifyError(err error) error {
	switch {
	// IIS sends this code in RST_STREAM or GOAWAY when a path needs TLS
	// renegotiation. net/http exports a type for neither error.
	case c.isHTTP2 && strings.Contains(err.Error(), "HTTP_1_1_REQUIRED"):
		return errHTTP1Required
	case !c.progress.reused.Load() || c.progress.responseStarted.Load():
		return err
	case c.progress.requestStarted.Load():
		return fmt.Errorf("%w: %w", errStaleConnection, err)
	default:
		return errRequestNotWritten
	}
}

// close interrupts any request in flight. It is idempotent and safe for concurrent use.
func (c *connection) close() {
	c.timer.Stop()
	c.client.Close()
	c.socket.Close() // net/http leaves it open after 101 Switching Protocols
	c.progress.markClosed()
}
