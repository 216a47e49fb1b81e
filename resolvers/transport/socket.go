package transport

import (
	"bufio"
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/budget"
)

var errAnonymousSocket = apierror.New(apierror.AuthRequired, "To stay connected, send a key under Authorization in connection_init.")

// A socket is one websocket connection. The HTTP handler's goroutine reads messages, each operation
// writes from its own goroutine, and timers run the heartbeat and the timeouts.
type socket struct {
	handler  *Handler
	conn     *websocket.Conn
	protocol subprotocol
	ctx      context.Context // canceling it closes the connection without a handshake
	cancel   context.CancelFunc

	authCtx    context.Context // returned by Authenticate; nil before connection_init
	caller     caller          // anonymous before connection_init
	goroutines sync.WaitGroup  // the operations' goroutines

	mu             sync.Mutex
	operations     map[string]*socketOperation // by ID
	goroutineCount int                         // includes stopped operations whose goroutines have not exited
	heartbeat      *time.Timer
}

func (h *Handler) serveSocket(w http.ResponseWriter, r *http.Request) {
	x := exchange{handler: h, w: w, r: r}
	if !h.origins.isSameOrigin(r) && !h.origins.cors.OriginAllowed(r) {
		x.writeError(apierror.New(apierror.Forbidden,
			"Websocket connections from this origin are not allowed. The operator can add it to ALLOWED_ORIGINS."))
		return
	}
	if err := h.registerStream(); err != nil {
		x.writeError(err)
		return
	}
	defer h.streams.Done()
	writer := &hijacker{ResponseWriter: w}
	conn, err := websocket.Accept(writer, r, &websocket.AcceptOptions{
		Subprotocols:       []string{currentProtocol, legacyProtocol},
		InsecureSkipVerify: true, // the origin is checked above
	})
	if err != nil {
		return // Accept has written the error response
	}
	s := &socket{handler: h, conn: conn, protocol: getSubprotocol(conn.Subprotocol()), operations: map[string]*socketOperation{}}
	s.caller = h.identifyCaller(r.Context(), Credentials{})
	s.ctx, s.cancel = context.WithCancel(r.Context())
	defer s.release()
	context.AfterFunc(s.ctx, func() { _ = writer.conn.Close() })
	defer context.AfterFunc(h.aborted, s.cancel)()
	defer context.AfterFunc(h.draining, s.closeForShutdown)()

	if conn.Subprotocol() == "" {
		s.close(closeBadSubprotocol, "Request the subprotocol "+currentProtocol)
	} else if s.initConnection(h.extractCredentials(r)) {
		s.schedulePing()
		for s.handleNextMessage() {
		}
	}
}

// initConnection waits for connection_init, authenticates the client and reports whether it
// succeeded.
func (s *socket) initConnection(credentials Credentials) bool {
	s.conn.SetReadLimit(maxAnonymousBytes)
	initTimer := time.AfterFunc(s.handler.timeouts.init, func() { s.close(closeInitTimeout, "Connection initialisation timeout") })
	account := s.handler.newRequestAccount(s.caller)
	defer account.Release()
	m, ok := s.readMessage(account)
	initTimer.Stop()
	if !ok {
		return false
	}
	if m.Type != "connection_init" {
		s.close(closeUnauthorized, "Send connection_init first")
		return false
	}
	if token := m.getBearerToken(); token != "" {
		credentials = Credentials{Bearer: token}
	}
	authCtx, err := s.handler.options.Authenticate(s.ctx, credentials)
	if err != nil {
		if presented := s.handler.presentErrors(s.ctx, err); s.protocol.legacy {
			_ = s.writeMessage("connection_error", "", newJSONAppender(presented[0]))
		}
		s.close(getCloseStatus(toAPIError(err)))
		return false
	}
	s.authCtx, s.caller = authCtx, s.handler.identifyCaller(authCtx, credentials)
	if credentials == (Credentials{}) {
		expiryTimer := time.AfterFunc(s.handler.timeouts.anonymous, func() { s.close(getCloseStatus(errAnonymousSocket)) })
		context.AfterFunc(s.ctx, func() { expiryTimer.Stop() })
	}
	s.conn.SetReadLimit(credentials.maxRequestBytes())
	return s.writeMessage("connection_ack", "", nil) == nil
}

// handleNextMessage reads and handles one message, and reports whether the socket is still open.
func (s *socket) handleNextMessage() bool {
	account := s.handler.newRequestAccount(s.caller)
	m, ok := s.readMessage(account)
	if ok && m.Type == s.protocol.subscribe && m.hasID() {
		return s.startOperation(string(m.ID), m.Payload, account)
	}
	account.Release()
	switch {
	case !ok:
	case m.Type == s.protocol.stop && m.hasID():
		s.stopOperation(string(m.ID))
		return true
	case m.Type == "connection_init":
		s.close(closeRepeatedInit, "Too many initialisation requests")
	case m.Type == "connection_terminate":
		s.close(websocket.StatusNormalClosure, "")
	default:
		s.close(closeBadRequest, "The message has an unknown type, or lacks an id")
	}
	return false
}

// readMessage returns the next message other than a ping or pong, and reserves its memory in
// account. It reports false once the socket is closed.
func (s *socket) readMessage(account *budget.Account) (clientMessage, bool) {
	for ; ; account.Release() {
		text, err := s.readText(account)
		if errors.Is(err, errRequestMemory) {
			account.Release()
			s.close(websocket.StatusTryAgainLater, "unavailable: Too many large requests are in progress")
		}
		if err != nil {
			return clientMessage{}, false
		}
		switch m, ok := parseMessage(text); {
		case !ok:
			s.close(closeBadRequest, "A message must be a JSON object with a type")
			return clientMessage{}, false
		case m.Type == "ping":
			_ = s.writeMessage("pong", "", nil)
		case m.Type != "pong":
			return m, true
		}
	}
}

// readText starts the read timeout when a message begins, so that an incomplete one cannot hold
// its reservation indefinitely.
func (s *socket) readText(account *budget.Account) ([]byte, error) {
	_, reader, err := s.conn.Reader(s.ctx)
	if err != nil {
		return nil, err
	}
	defer time.AfterFunc(s.handler.timeouts.read, s.cancel).Stop()
	return readUnsized(s.ctx, account, reader)
}

// writeMessage sends one message. It closes the connection if the write fails or times out.
func (s *socket) writeMessage(messageType, id string, appendPayload func([]byte) []byte) error {
	out := newBuffer()
	defer out.release()
	out.bytes = appendMessage(out.bytes, messageType, id, appendPayload)

	ctx, cancel := context.WithTimeout(s.ctx, s.handler.timeouts.write)
	defer cancel()
	err := s.conn.Write(ctx, websocket.MessageText, out.bytes)
	if err != nil {
		s.cancel()
	}
	return err
}

func (s *socket) schedulePing() {
	if s.protocol.legacy {
		_ = s.writeMessage("ka", "", nil) // browsers do not expose ping frames, so legacy clients expect a keepalive message
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.heartbeat = time.AfterFunc(s.handler.timeouts.heartbeat, s.sendPing)
	}
}

func (s *socket) sendPing() {
	ctx, cancel := context.WithTimeout(s.ctx, s.handler.timeouts.pong)
	defer cancel()
	// Ping can fail before ctx expires if a slow write blocks it. That write has its own timeout.
	if s.conn.Ping(ctx) != nil && ctx.Err() != nil {
		s.cancel()
	}
	s.schedulePing()
}

// closeForShutdown closes the socket after each operation has sent its final message.
func (s *socket) closeForShutdown() {
	s.mu.Lock() // after this, registerOperation observes that the handler is draining
	hasOperations := s.goroutineCount > 0
	s.mu.Unlock()
	if hasOperations {
		s.goroutines.Wait()
	}
	s.close(websocket.StatusGoingAway, "The server is shutting down")
}

func (s *socket) close(code websocket.StatusCode, reason string) {
	defer time.AfterFunc(s.handler.timeouts.write, s.cancel).Stop()
	_ = s.conn.Close(code, reason) // the connection is closed even if the handshake fails
}

func (s *socket) release() {
	s.cancel()
	s.mu.Lock()
	if s.heartbeat != nil {
		s.heartbeat.Stop()
	}
	s.mu.Unlock()
	_ = s.conn.CloseNow()
	s.goroutines.Wait()
}

// A hijacker captures the net.Conn of a websocket. The websocket library cannot close it while the
// closing handshake is blocked on an incomplete frame.
type hijacker struct {
	http.ResponseWriter
	conn net.Conn
}

func (h *hijacker) Hijack() (_ net.Conn, buffered *bufio.ReadWriter, err error) {
	h.conn, buffered, err = http.NewResponseController(h.ResponseWriter).Hijack()
	return h.conn, buffered, err
}
