package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go"

	"github.com/hookline/hookline/cmd/hookline/server"
	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/mail"
	"github.com/hookline/hookline/internal/policy"
)

// settings holds the flags of serve, api and dispatch. They are identical, so that all processes
// can share one environment file.
type settings struct {
	Listen         string   `group:"Serving" default:"127.0.0.1:8080" placeholder:"ADDRESS" help:"Listen address for the API, the console and health checks (default: ${default})."`
	MetricsListen  string   `group:"Serving" placeholder:"ADDRESS" help:"Listen address for Prometheus metrics and profiles."`
	PublicURL      string   `group:"Serving" placeholder:"URL" help:"External base URL, used in console links."`
	AllowedOrigins []string `group:"Serving" placeholder:"ORIGIN" help:"Origins allowed to make cross-origin API requests with an API key."`
	Policy         string   `group:"Serving" placeholder:"FILE" help:"Policy file to validate and store (default: the stored policy)."`
	Memory         string   `group:"Serving" placeholder:"SIZE" help:"Memory that this process may use, such as 512MiB or 4GB. It scales every memory budget (default: 1GiB)."`

	DataDir             string `group:"Storage" type:"path" placeholder:"DIR" help:"Data directory for the private PostgreSQL, embedded NATS and generated keys."`
	DatabaseURL         string `group:"Storage" placeholder:"URL" help:"URL of PostgreSQL 15 or later (default: a private instance)."`
	DatabaseConnections int    `group:"Storage" default:"16" placeholder:"N" help:"Maximum number of PostgreSQL connections (default: ${default})."`
	NATSURL             string `group:"Storage" name:"nats-url" placeholder:"URL" help:"Comma-separated URLs of NATS servers with JetStream (default: an embedded server)."`
	NATSCredentials     string `group:"Storage" name:"nats-credentials" type:"existingfile" placeholder:"FILE" help:"NATS credentials file."`
	NATSCA              string `group:"Storage" name:"nats-ca" type:"existingfile" placeholder:"FILE" help:"CA certificate of the NATS servers."`
	NATSCert            string `group:"Storage" name:"nats-cert" type:"existingfile" and:"certificate" placeholder:"FILE" help:"Client certificate for NATS."`
	NATSKey             string `group:"Storage" name:"nats-key" type:"existingfile" and:"certificate" placeholder:"FILE" help:"Private key of the NATS client certificate."`
	OutboxURL           string `group:"Storage" placeholder:"URL" help:"URL of the application database that contains the outbox table."`

	OperatorKey   string `group:"Keys" placeholder:"KEY" help:"Root credential, at least 32 characters (default: generated)."`
	EncryptionKey string `group:"Keys" placeholder:"KEYS" help:"Comma-separated base64 keys of 32 bytes, for secrets at rest. The first is used to encrypt."`

	AllowedNetworks []string `group:"Delivering" placeholder:"CIDR" help:"Private networks that webhooks may connect to, including over plain HTTP."`
	EgressProxy     string   `group:"Delivering" placeholder:"URL" help:"HTTP proxy for deliveries."`
	SMTPURL         string   `group:"Delivering" name:"smtp-url" placeholder:"URL" help:"smtp:// or smtps:// URL of the server for alert emails."`
	MailFrom        string   `group:"Delivering" placeholder:"ADDRESS" help:"Sender address of alert emails."`

	LogLevel  slog.Level `group:"Logging" default:"info" placeholder:"LEVEL" help:"debug, info, warn or error (default: ${default})."`
	LogFormat string     `group:"Logging" default:"text" placeholder:"FORMAT" help:"text or json (default: ${default})."`
}

// buildConfig validates the settings that need no connection, and converts them to a
// server.Config.
func (s *settings) buildConfig() (c server.Config, err error) {
	trim := strings.TrimSpace
	c = server.Config{
		Version:     getVersion(),
		DatabaseURL: trim(s.DatabaseURL), DatabaseConnections: s.DatabaseConnections, OutboxURL: trim(s.OutboxURL),
		NATSURL: trim(s.NATSURL), NATSOptions: s.buildNATSOptions(),
		OperatorKey: trim(s.OperatorKey), EncryptionKey: trim(s.EncryptionKey),
	}
	if trim(s.Listen) == "" { // An empty address would mean every interface.
		return c, errors.New("--listen is empty; expected an address such as 127.0.0.1:8080")
	}
	if c.DataDir, err = resolveDataDir(s.DataDir); err != nil && (c.DatabaseURL == "" || c.NATSURL == "") {
		return c, err
	}
	var errs [10]error
	c.PublicURL, errs[0] = parseSetting("PUBLIC_URL", s.PublicURL, parseOrigin)
	c.AllowedOrigins, errs[1] = parseList("ALLOWED_ORIGINS", s.AllowedOrigins, parseAllowedOrigin)
	c.AllowedNetworks, errs[2] = parseList("ALLOWED_NETWORKS", s.AllowedNetworks, parseNetwork)
	c.Egress.Proxy, errs[3] = parseSetting("EGRESS_PROXY", s.EgressProxy, egress.ParseProxy)
	c.Mail, errs[4] = s.newMailSender()
	c.Policy, errs[5] = parseSetting("POLICY", s.Policy, readPolicy)
	c.Listen, errs[6] = parseSetting("LISTEN", s.Listen, parseAddress)
	c.MetricsListen, errs[7] = parseSetting("METRICS_LISTEN", s.MetricsListen, parseAddress)
	c.Log, errs[8] = parseSetting("LOG_FORMAT", cmp.Or(trim(s.LogFormat), "text"), s.newLogger)
	c.Memory, errs[9] = parseSetting("MEMORY", s.Memory, parseMemory)
	return c, errors.Join(errs[:]...)
}

func resolveDataDir(flagValue string) (string, error) {
	if flagValue = strings.TrimSpace(flagValue); flagValue != "" {
		return flagValue, nil
	}
	return embedded.DefaultDir(os.Getenv)
}

func (s *settings) newLogger(format string) (*slog.Logger, error) {
	switch options := (&slog.HandlerOptions{Level: s.LogLevel}); strings.ToLower(format) {
	case "text":
		return slog.New(slog.NewTextHandler(os.Stderr, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(os.Stderr, options)), nil
	default:
		return nil, errors.New("expected text or json")
	}
}

func (s *settings) newMailSender() (*mail.Sender, error) {
	if strings.TrimSpace(s.SMTPURL) == "" {
		return nil, nil
	}
	switch sender, err := mail.NewSender(s.SMTPURL, s.MailFrom); {
	case err == nil:
		return sender, nil
	case errors.Is(err, mail.ErrServerURL):
		return nil, fmt.Errorf("--smtp-url or HOOKLINE_SMTP_URL: %w", err)
	case strings.TrimSpace(s.MailFrom) == "":
		return nil, errors.New("--mail-from or HOOKLINE_MAIL_FROM: a sender address, such as alerts@example.com, is required with --smtp-url")
	default:
		return nil, fmt.Errorf("--mail-from or HOOKLINE_MAIL_FROM: %w", err)
	}
}

func (s *settings) buildNATSOptions() (options []nats.Option) {
	if s.NATSCredentials != "" {
		options = append(options, nats.UserCredentials(s.NATSCredentials))
	}
	if s.NATSCA != "" {
		options = append(options, nats.RootCAs(s.NATSCA))
	}
	if s.NATSCert != "" {
		options = append(options, nats.ClientCert(s.NATSCert, s.NATSKey))
	}
	return options
}

// parseSetting returns the zero value if text is blank. An error names the setting's flag and
// variable.
func parseSetting[T any](name, text string, parse func(string) (T, error)) (value T, err error) {
	if text = strings.TrimSpace(text); text == "" {
		return value, nil
	}
	if value, err = parse(text); err != nil {
		err = fmt.Errorf("--%s or HOOKLINE_%s: %w", strings.ToLower(strings.ReplaceAll(name, "_", "-")), name, err)
	}
	return value, err
}

func parseList[T any](name string, texts []string, parse func(string) (T, error)) (values []T, err error) {
	for text := range strings.FieldsSeq(strings.Join(texts, " ")) {
		value, parseErr := parseSetting(name, text, parse)
		values, err = append(values, value), cmp.Or(err, parseErr)
	}
	return values, err
}

func parseAddress(text string) (string, error) {
	if _, _, err := net.SplitHostPort(text); err != nil || strings.Contains(text, "/") {
		return "", errors.New("expected a host and a port, such as 127.0.0.1:8080, or :8080 for every interface")
	}
	return text, nil
}

// parseMemory parses a number of bytes with an optional SI or IEC unit.
func parseMemory(text string) (int, error) {
	const minSize, maxSize = 128 << 20, 1 << 50
	if strings.Contains(text, ",") { // The parser would drop it, and read 1,5G as 15G.
		return 0, fmt.Errorf("%q has a comma; use a decimal point and no thousands separator, as in 1.5GiB", text)
	}
	size, err := humanize.ParseBytes(text)
	if err != nil || size < minSize || size > maxSize {
		return 0, fmt.Errorf("%q is not a size from 128MiB to 1PiB; expected a number and a binary or decimal unit, such as 512MiB or 4GB", text)
	}
	return int(size), nil
}

func parseOrigin(text string) (*url.URL, error) {
	u, err := url.Parse(strings.ToLower(strings.TrimRight(text, "/")))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) {
		return nil, errors.New("expected a scheme and a host with no path, such as https://hooks.example.com")
	}
	return u, nil
}

func parseAllowedOrigin(text string) (string, error) {
	if text == "*" {
		return text, nil
	}
	u, err := parseOrigin(text)
	if err != nil {
		return "", err
	}
	return u.Scheme + "://" + u.Host, nil
}

// parseNetwork parses a CIDR prefix, or an IP address as a single-address prefix.
func parseNetwork(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Prefix(address.BitLen())
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return network, fmt.Errorf("%q is not a network such as 10.0.0.0/8", text)
	}
	return network.Masked(), nil
}

func readPolicy(path string) (*policy.Policy, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	p, err := policy.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}
