// Package mailtest runs a real SMTP server on loopback, for tests.
package mailtest

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-smtp"
)

// Options configures a Server. The zero value accepts any message, without TLS or authentication.
type Options struct {
	TLS            *tls.Config // offer STARTTLS
	ImplicitTLS    bool        // with TLS: use implicit TLS instead of STARTTLS
	User, Password string      // require these credentials
}

// A Server records the messages that it accepts. It stops when the test ends.
type Server struct {
	t       testing.TB
	options Options
	addr    string

	mu          sync.Mutex
	down        bool
	rcptReplies map[string]error
	dataReply   error
	messages    []Message
	// expectedCount is the highest count that Wait was called with or that Messages
	// has returned since; 0 until the first Wait.
	expectedCount int
}

// Start starts a Server with the default Options.
func Start(t testing.TB) *Server {
	t.Helper()
	return StartWith(t, Options{})
}

// StartWith starts a Server.
func StartWith(t testing.TB, options Options) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal("mailtest:", err)
	}
	s := &Server{t: t, options: options, addr: listener.Addr().String(), rcptReplies: map[string]error{}}
	listener = outageListener{listener, s}

	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
		return &session{server: s, conn: conn}, nil
	}))
	server.Domain = "localhost"
	server.AllowInsecureAuth = true
	server.EnableSMTPUTF8 = true
	server.ErrorLog = log.New(io.Discard, "", 0)
	if options.ImplicitTLS {
		listener = tls.NewListener(listener, options.TLS)
	} else {
		server.TLSConfig = options.TLS
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	t.Cleanup(func() {
		listener.Close()
		serving.Wait()
		server.Close()
		s.withLock(func() {
			if s.expectedCount > 0 && len(s.messages) > s.expectedCount {
				t.Errorf("mailtest: got %d messages, expected %d", len(s.messages), s.expectedCount)
			}
		})
	})
	return s
}

// Addr returns the server's host and port.
func (s *Server) Addr() string { return s.addr }

// URL returns the server's URL, without credentials.
func (s *Server) URL() string {
	if s.options.ImplicitTLS {
		return "smtps://" + s.addr
	}
	return "smtp://" + s.addr
}

// StartOutage makes the server close each new connection until EndOutage is called. The port
// stays bound, so that no other test can use it.
func (s *Server) StartOutage() { s.withLock(func() { s.down = true }) }

// EndOutage makes the server accept connections again.
func (s *Server) EndOutage() { s.withLock(func() { s.down = false }) }

// RejectRecipient makes the server reply to RCPT for recipient with codes, such as
// "550 5.1.1" or "550". With "", it accepts the recipient again.
func (s *Server) RejectRecipient(recipient, codes string) {
	s.withLock(func() { s.rcptReplies[recipient] = newRejection(codes) })
}

// RejectData is like RejectRecipient, for the reply to every message's content.
func (s *Server) RejectData(codes string) { s.withLock(func() { s.dataReply = newRejection(codes) }) }

func newRejection(codes string) error {
	if codes == "" {
		return nil
	}
	reply := &smtp.SMTPError{EnhancedCode: smtp.NoEnhancedCode, Message: "rejected"}
	// The enhanced code is optional.
	_, _ = fmt.Sscanf(codes, "%d %d.%d.%d", &reply.Code, &reply.EnhancedCode[0], &reply.EnhancedCode[1], &reply.EnhancedCode[2])
	return reply
}

// Messages returns the messages accepted so far, in order.
func (s *Server) Messages() (messages []Message) {
	s.withLock(func() {
		messages = slices.Clone(s.messages)
		if s.expectedCount > 0 {
			s.expectedCount = max(s.expectedCount, len(messages))
		}
	})
	return messages
}

// WaitForMessages returns the messages once there are exactly count. It fails the test on an
// extra message or after a minute. The test also fails at cleanup if a later
// message was not returned by Wait or Messages.
func (s *Server) WaitForMessages(count int) []Message {
	s.t.Helper()
	s.withLock(func() { s.expectedCount = max(s.expectedCount, count) })
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		messages := s.Messages()
		if len(messages) == count {
			return messages
		}
		if len(messages) > count || time.Now().After(deadline) {
			s.t.Fatalf("mailtest: got %d messages, expected %d", len(messages), count)
		}
	}
}

func (s *Server) withLock(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// An outageListener closes connections while its server is down.
type outageListener struct {
	net.Listener
	server *Server
}

func (l outageListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		var down bool
		l.server.withLock(func() { down = l.server.down })
		if err != nil || !down {
			return conn, err
		}
		conn.Close()
	}
}
