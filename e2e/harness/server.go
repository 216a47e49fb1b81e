package harness

import (
	"database/sql"
	"log/slog"
	"net/netip"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/hookline/hookline/cmd/hookline/server"
	"github.com/hookline/hookline/dispatcher"
	"github.com/hookline/hookline/internal/pgtest"
	"github.com/hookline/hookline/internal/policy"
)

// A Server is a Hookline server that runs in the test's process.
type Server struct {
	*server.Server
	Config   server.Config
	Operator *Client
	Log      *LogBuffer
}

// NewConfig returns the configuration of an API and a dispatcher that use a new
// database and an embedded NATS server, and may deliver to loopback addresses.
func NewConfig(t testing.TB, policyText string) server.Config {
	t.Helper()
	return server.Config{
		// LeaseTTL keeps its default: on a machine under load, a shorter lease could expire and cause duplicates.
		DispatcherIntervals: dispatcher.Intervals{Sweep: 200 * time.Millisecond, Retention: 200 * time.Millisecond},

		API: true, Dispatch: true, Version: "test", Listen: "127.0.0.1:0", DataDir: t.TempDir(),
		DatabaseURL: pgtest.URL(t), DatabaseConnections: 8, OperatorKey: OperatorKey, EncryptionKey: EncryptionKey,
		Policy: ParsePolicy(t, policyText), AllowedNetworks: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")},
	}
}

// ParsePolicy parses the text of a policy file. Empty text yields the default policy.
func ParsePolicy(t testing.TB, text string) *policy.Policy {
	t.Helper()
	p, err := policy.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Serve starts a server with the configuration that [NewConfig] returns for policyText.
func Serve(t testing.TB, policyText string) *Server {
	t.Helper()
	return Start(t, NewConfig(t, policyText))
}

// ServeSeparately starts an API and a dispatcher that share only PostgreSQL and NATS.
func ServeSeparately(t testing.TB, config server.Config) (apiServer, dispatchServer *Server) {
	t.Helper()
	if config.NATSURL == "" {
		config.NATSURL = StartNATS(t).ClientURL()
	}
	config.API, config.Dispatch = true, false
	apiServer = Start(t, config)
	config.API, config.Dispatch = false, true
	return apiServer, Start(t, config)
}

// Start runs a server until the test ends or it is stopped. If the test fails, the end of the log is logged.
func Start(t testing.TB, config server.Config) *Server {
	t.Helper()
	log := new(LogBuffer)
	config.Log = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	running, err := server.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := running.Stop(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Logf("server log (tail):\n%s", log.Tail())
		}
	})
	return &Server{Server: running, Config: config, Log: log, Operator: NewClient(t, running.URL.String(), config.OperatorKey)}
}

// OpenDatabase opens a connection pool to databaseURL, and closes it when the test ends.
func OpenDatabase(t testing.TB, databaseURL string) *sql.DB {
	t.Helper()
	pool, err := sql.Open("postgres", databaseURL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = pool.Close() })
	return pool
}

// StartNATS runs a NATS server with JetStream on loopback until the test ends.
func StartNATS(t testing.TB) *natsserver.Server {
	t.Helper()
	s, err := natsserver.NewServer(&natsserver.Options{
		Host: "127.0.0.1", Port: natsserver.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true, NoLog: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	if !s.ReadyForConnections(WaitTimeout) {
		t.Fatalf("NATS was not ready for connections after %v", WaitTimeout)
	}
	return s
}
