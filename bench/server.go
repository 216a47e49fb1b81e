package main

import (
	"crypto/rand"
	"database/sql"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	_ "github.com/lib/pq"
	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/keyring"
)

// A server is a running Hookline with a client that uses the operator key.
type server struct {
	*process // the process that serves the API
	client
	t          *trial
	dispatcher *process // nil unless the dispatcher is a separate process
	dataDir    string
	env        []string
}

func (t *trial) newServer(env []string) *server {
	s := &server{t: t, client: client{t: t, key: rand.Text() + rand.Text()}, dataDir: t.createTempDir()}
	s.env = append([]string{
		"HOOKLINE_DATA_DIR=" + s.dataDir, "HOOKLINE_OPERATOR_KEY=" + s.key, "HOOKLINE_ALLOWED_NETWORKS=127.0.0.0/8",
	}, env...)
	return s
}

// startServer starts `hookline serve` with an empty data directory and the given "NAME=value"
// variables.
func (t *trial) startServer(env ...string) *server {
	s := t.newServer(env)
	s.start("serve")
	return s
}

// startSeparateProcesses starts an API process and a dispatcher process that share PostgreSQL and
// NATS.
func (t *trial) startSeparateProcesses(env ...string) *server {
	_, postgres := t.startPostgres(t.createTempDir())
	s := t.newServer(append(env, "HOOKLINE_DATABASE_URL="+postgres.URL(), "HOOKLINE_NATS_URL="+t.startNATS(),
		"HOOKLINE_ENCRYPTION_KEY="+keyring.GenerateKey()))
	s.start("api")
	s.dispatcher = t.startProcess("dispatch", s.env)
	return s
}

func (s *server) start(role string) {
	s.process = s.t.startProcess(role, s.env)
	s.endpoint = s.url + "/graphql"
}

// measureWarmStart restarts the server and returns the time from its start to its first response.
func (s *server) measureWarmStart() time.Duration {
	s.stop()
	start := time.Now()
	s.start("serve")
	s.mustExecute(`{ viewer { name } }`, nil)
	return time.Since(start)
}

// beginMeasurement marks the end of a scenario's setup, and starts CPU profiling if -profile is
// set.
func (s *server) beginMeasurement() {
	if s.t.profileDirectory == "" {
		return
	}
	s.startCPUProfile()
	if s.dispatcher != nil {
		s.dispatcher.startCPUProfile()
	}
}

// readMetric returns the value of a Prometheus series without labels.
func (s *server) readMetric(name string) int {
	_, rest, _ := strings.Cut(s.t.fetchText(s.metricsURL), "\n"+name+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	s.t.failOnError(err)
	return int(value)
}

// startPostgres starts PostgreSQL in dir. It runs until it is stopped or the trial ends.
func (t *trial) startPostgres(dir string, settings ...string) (*sql.DB, *embedded.Postgres) {
	postgres, err := embedded.StartPostgresWith(t.ctx, dir, slog.New(slog.DiscardHandler),
		embedded.PostgresOptions{Settings: settings})
	t.failOnError(err)
	t.addCleanup(func() { _ = postgres.Stop() })
	db, err := sql.Open("postgres", postgres.URL())
	t.failOnError(err)
	t.addCleanup(func() { _ = db.Close() })
	return db, postgres
}

func (t *trial) execSQL(db *sql.DB, statement string, args ...any) {
	_, err := db.ExecContext(t.ctx, statement, args...)
	t.failOnError(err)
}

// startNATS starts a NATS server in the benchmark process, and returns its URL.
func (t *trial) startNATS() string {
	nats, err := natsserver.NewServer(&natsserver.Options{
		Host: "127.0.0.1", Port: natsserver.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: t.createTempDir(),
	})
	t.failOnError(err)
	nats.Start()
	t.addCleanup(nats.Shutdown)
	if !nats.ReadyForConnections(progressTimeout) {
		t.fatalf("NATS did not start within %v", progressTimeout)
	}
	return nats.ClientURL()
}

// writeTempFile writes content to a new temporary file and returns its path.
func (t *trial) writeTempFile(content []byte) string {
	path := filepath.Join(t.createTempDir(), "file")
	t.failOnError(os.WriteFile(path, content, 0o600))
	return path
}
