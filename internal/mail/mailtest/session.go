package mailtest

import (
	"io"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"strings"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

// A Message is an email as the server received it, decoded.
type Message struct {
	EHLOName  string
	From      string   // the envelope's sender
	To        []string // the envelope's accepted recipients
	Header    mail.Header
	Subject   string // decoded
	Body      string // decoded, with "\n" line endings
	Encrypted bool   // received over TLS
}

type session struct {
	server        *Server
	conn          *smtp.Conn
	authenticated bool
	message       Message
}

func (s *session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if user != s.server.options.User || password != s.server.options.Password {
			return smtp.ErrAuthFailed
		}
		s.authenticated = true
		return nil
	}), nil
}

func (s *session) Mail(from string, _ *smtp.MailOptions) error {
	if s.server.options.User != "" && !s.authenticated {
		return smtp.ErrAuthRequired
	}
	s.message.From = from
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	var rejection error
	s.server.withLock(func() { rejection = s.server.rcptReplies[to] })
	if rejection != nil {
		return rejection
	}
	s.message.To = append(s.message.To, to)
	return nil
}

func (s *session) Data(data io.Reader) error {
	var rejection error
	s.server.withLock(func() { rejection = s.server.dataReply })
	if rejection != nil {
		return rejection
	}
	parsed, err := mail.ReadMessage(data)
	if err != nil {
		return err
	}
	if parsed.Header.Get("Content-Transfer-Encoding") == "quoted-printable" {
		parsed.Body = quotedprintable.NewReader(parsed.Body)
	}
	body, err := io.ReadAll(parsed.Body)
	if err != nil {
		return err
	}
	m := s.message
	m.EHLOName = s.conn.Hostname()
	m.Header, m.Body = parsed.Header, strings.ReplaceAll(string(body), "\r\n", "\n")
	_, m.Encrypted = s.conn.TLSConnectionState()
	if m.Subject, err = new(mime.WordDecoder).DecodeHeader(parsed.Header.Get("Subject")); err != nil {
		return err
	}
	s.server.withLock(func() { s.server.messages = append(s.server.messages, m) })
	return nil
}

func (s *session) Reset() { s.message = Message{} }

func (s *session) Logout() error { return nil }
