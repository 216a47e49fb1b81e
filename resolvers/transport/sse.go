package transport

import (
	"bytes"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/vektah/gqlparser/v2/gqlerror"
)

// An eventStream carries one operation as server-sent events, in the "distinct
// connections" mode of the graphql-sse protocol.
type eventStream struct {
	exchange
	mu        sync.Mutex // serializes writes of results and heartbeats
	heartbeat *time.Timer
	finished  bool
}

func (x exchange) serveEventStream(ctx context.Context, execution *execution) error {
	if err := x.handler.registerStream(); err != nil {
		return err
	}
	defer x.handler.streams.Done()
	s := newEventStream(x)
	defer context.AfterFunc(x.handler.aborted, s.abortWrite)()
	s.finish(execution.streamResults(ctx, s))
	return nil
}

func newEventStream(x exchange) *eventStream {
	header := x.w.Header()
	header.Set("Content-Type", eventStreamType+"; charset=utf-8")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Accel-Buffering", "no") // disables response buffering in nginx
	return &eventStream{exchange: x}
}

// onSubscribed sends the response header with the first heartbeat.
func (s *eventStream) onSubscribed() { s.sendHeartbeat() }

// sendHeartbeat sends an SSE comment and schedules the next one. Heartbeats prevent idle timeouts
// in proxies and detect disconnected clients.
func (s *eventStream) sendHeartbeat() {
	s.mu.Lock()
	defer s.mu.Unlock()
	// If the write fails, net/http cancels the request's context.
	if s.finished || s.writeAndFlush([]byte(":\n\n")) != nil {
		return
	}
	s.heartbeat = time.AfterFunc(s.handler.timeouts.heartbeat, s.sendHeartbeat)
}

func (s *eventStream) sendResult(r result) error {
	const prefix = "event: next\ndata: "
	out := newBuffer()
	defer out.release()
	out.bytes = r.appendTo(append(out.bytes, prefix...))
	replaceLineBreaks(out.bytes[len(prefix):])
	out.bytes = append(out.bytes, "\n\n"...)

	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writeAndFlush(out.bytes)
}

func (s *eventStream) abortWrite() { _ = http.NewResponseController(s.w).SetWriteDeadline(time.Now()) }

// finish ends the stream. The protocol has no error event, so errs are sent as a final result.
func (s *eventStream) finish(errs gqlerror.List) {
	if len(errs) > 0 {
		_ = s.sendResult(result{errors: errs})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finished = true
	if s.heartbeat != nil {
		s.heartbeat.Stop()
	}
	_ = s.writeAndFlush([]byte("event: complete\ndata:\n\n"))
}

func (s *eventStream) writeAndFlush(text []byte) error {
	s.setWriteDeadline()
	if _, err := s.w.Write(text); err != nil {
		return err
	}
	return http.NewResponseController(s.w).Flush()
}

// replaceLineBreaks replaces CR and LF with spaces, because an SSE data field is one line. In valid
// JSON they occur only as insignificant whitespace.
func replaceLineBreaks(text []byte) {
	for _, lineBreak := range []byte("\r\n") {
		for rest := text; ; {
			i := bytes.IndexByte(rest, lineBreak)
			if i < 0 {
				break
			}
			rest[i], rest = ' ', rest[i+1:]
		}
	}
}
