// Package mail sends plain-text email through the operator's SMTP server.
package mail

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	netmail "net/mail"
	"net/url"
	"os"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"
)

const sendTimeout = 30 * time.Second

// ErrServerURL is returned by NewSender when smtpURL, rather than from, is invalid.
var ErrServerURL = errors.New("the mail server must be given as smtp://[user:password@]host[:port], or with smtps://; " +
	"percent-encode special characters in the password")

// A Message is one email.
type Message struct {
	ID      string // the Message-ID before its "@": constant across retries, so that mailboxes can deduplicate
	To      []string
	Subject string
	Body    string
}

// A Sender sends through one server. It is safe for concurrent use.
type Sender struct {
	server     *url.URL
	from       *netmail.Address
	ehloName   string
	tlsConfig  *tls.Config
	isLoopback bool
}

// NewSender validates its arguments without connecting. An smtp:// URL (port 587 by
// default) uses STARTTLS when the server offers it, except on loopback, where
// certificates are mostly self-signed; smtps:// (port 465) uses implicit TLS.
// A password is sent only over TLS or loopback. from may include a display name.
func NewSender(smtpURL, from string) (*Sender, error) {
	server, err := url.Parse(strings.TrimSpace(smtpURL))
	if err != nil || server.Scheme != "smtp" && server.Scheme != "smtps" || server.Hostname() == "" ||
		strings.Trim(server.Path, "/")+server.RawQuery+server.Fragment != "" {
		return nil, ErrServerURL
	}
	address, err := parseAddress(from)
	if err != nil {
		return nil, fmt.Errorf("invalid sender address: %w", err)
	}
	server.Host = strings.ToLower(server.Host)
	host := server.Hostname()
	localHostname, _ := os.Hostname() // After an error, the name is empty and is not chosen.
	return &Sender{
		server: server, from: address, ehloName: chooseEHLOName(localHostname, getDomain(address)),
		tlsConfig: &tls.Config{ServerName: host}, isLoopback: host == "localhost" || net.ParseIP(host).IsLoopback(),
	}, nil
}

// Send submits m for every recipient that the server accepts. After an error, m
// can be retried without duplicates unless IsPermanent reports true.
func (s *Sender) Send(ctx context.Context, m Message) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel() // closes the connection

	var rejection rejectionError
	var to []string
	for _, text := range m.To {
		if address, err := NormalizeAddress(text); err != nil {
			rejection.causes = append(rejection.causes, err)
		} else {
			to = append(to, address)
		}
	}
	content, err := s.buildMessage(m, to)
	if err != nil {
		return &rejectionError{causes: append(rejection.causes, err)}
	}
	session, err := s.openSession(ctx)
	if err != nil {
		return fmt.Errorf("connect to the mail server: %w", cmp.Or(ctx.Err(), err))
	}
	defer session.Quit() //nolint:errcheck // the outcome is already known
	if err := session.Mail((&netmail.Address{Address: s.from.Address}).String()); err != nil {
		return fmt.Errorf("the mail server rejected the sender: %w", err)
	}

	// go-mail's Send aborts the whole message when one recipient is rejected.
	for _, address := range to {
		if err := session.Rcpt("<" + address + ">"); err != nil {
			rejection.add(address, err)
		} else {
			rejection.partiallySent = true
		}
	}
	if !rejection.partiallySent {
		return &rejection
	}
	if err := sendData(session, content); err != nil {
		return fmt.Errorf("send to the mail server: %w", err)
	}
	if len(rejection.causes) > 0 {
		return &rejection
	}
	return nil
}

func (s *Sender) buildMessage(m Message, to []string) (*gomail.Msg, error) {
	if len(to) == 0 {
		return nil, errors.New("the message has no valid recipient")
	}
	content := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	content.FromMailAddress(s.from)
	if m.ID != "" {
		content.SetMessageIDWithValue(url.QueryEscape(m.ID) + "@" + getDomain(s.from))
	}
	content.Subject(strings.Join(strings.Fields(m.Subject), " "))
	content.SetGenHeader("Auto-Submitted", "auto-generated")
	content.SetBodyString(gomail.TypeTextPlain, m.Body)
	return content, content.To(to...)
}

// openSession returns an authenticated session whose connection closes when ctx is done.
// go-mail neither observes ctx after dialing nor closes a session that fails to open.
func (s *Sender) openSession(ctx context.Context) (*smtp.Client, error) {
	dial, port, policy := (&net.Dialer{}).DialContext, "587", gomail.TLSOpportunistic
	if s.server.Scheme == "smtps" {
		dial, port, policy = (&tls.Dialer{Config: s.tlsConfig}).DialContext, "465", gomail.NoTLS
	} else if s.isLoopback {
		policy = gomail.NoTLS
	}
	options := []gomail.Option{
		gomail.WithHELO(s.ehloName),
		gomail.WithTimeout(sendTimeout),
		gomail.WithTLSPolicy(policy),
		gomail.WithTLSConfig(s.tlsConfig),
		gomail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) {
			conn, err := dial(ctx, "tcp", net.JoinHostPort(s.server.Hostname(), cmp.Or(s.server.Port(), port)))
			if err == nil {
				context.AfterFunc(ctx, func() { conn.Close() })
			}
			return conn, err
		}),
	}
	if user := s.server.User; user != nil {
		password, _ := user.Password()
		options = append(options, gomail.WithUsername(user.Username()), gomail.WithPassword(password),
			gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlain, gomail.SMTPAuthLogin))
	}
	client, err := gomail.NewClient(s.server.Hostname(), options...)
	if err != nil {
		return nil, err
	}
	return client.DialToSMTPClientWithContext(ctx)
}

func sendData(session *smtp.Client, content *gomail.Msg) error {
	writer, err := session.Data()
	if err != nil {
		return err
	}
	if _, err := content.WriteTo(writer); err != nil {
		return err
	}
	return writer.Close()
}
