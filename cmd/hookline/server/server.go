// Package server wires Hookline's components into one running process.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/dispatcher"
	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/cpu"
	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/mail"
	"github.com/hookline/hookline/internal/policy"
	"github.com/hookline/hookline/internal/telemetry"
	"github.com/hookline/hookline/resolvers"
)

const (
	defaultDatabaseConnections = 16
	minDatabaseConnections     = 4
	minOperatorKeyLength       = 32
)

// Config selects and configures the components to run. Listen and Log are required. DataDir is
// required for a private PostgreSQL, an embedded NATS or a generated key.
type Config struct {
	API, Dispatch bool
	Version       string
	Log           *slog.Logger
	Memory        int // bytes, which scale every memory budget; 0: DefaultMemory

	Listen         string
	MetricsListen  string
	PublicURL      *url.URL // nil: derived from Listen
	AllowedOrigins []string

	DataDir             string
	DatabaseURL         string // empty: a private PostgreSQL
	DatabaseConnections int
	NATSURL             string // empty: an embedded server
	NATSOptions         []nats.Option
	OutboxURL           string

	OperatorKey   string         // empty: generated
	EncryptionKey string         // empty: generated, for a private PostgreSQL only
	Policy        *policy.Policy // nil: the policy in the database

	AllowedNetworks []netip.Prefix
	Egress          egress.Options // its Guard comes from AllowedNetworks
	Mail            *mail.Sender

	DispatcherIntervals dispatcher.Intervals
}

// A Server is a running process. The exported fields are set by Start.
type Server struct {
	URL             *url.URL // of the main listener
	MetricsURL      *url.URL
	PublicURL       *url.URL
	OperatorKey     string
	OperatorKeyFile string // empty if Config.OperatorKey was set
	DB              *db.DB
	API             *resolvers.API // nil without Config.API

	config    Config
	log       *slog.Logger
	metrics   *telemetry.Metrics
	throttle  *cpu.Throttle // shared by the API and the dispatcher
	keys      *keyring.Keyring
	bus       *bus.Bus
	publisher *feed.Publisher

	isSingleInstance  bool // the database is private, so no other dispatcher can use it
	lastDatabaseCheck atomic.Pointer[databaseCheck]
	stopStartedAt     atomic.Pointer[time.Time]
	fatalErrors       chan error
	cleanups          []func() error
	stop              func() error
}

// Start returns once the server accepts requests. Canceling ctx aborts startup, and has no effect afterwards.
func Start(ctx context.Context, config Config) (*Server, error) {
	s := &Server{config: config, log: config.Log, metrics: telemetry.NewMetrics(), fatalErrors: make(chan error, 1)}
	s.throttle = cpu.NewThrottle(runtime.GOMAXPROCS(0))
	s.stop = sync.OnceValue(s.runCleanups)
	for _, step := range []func(context.Context) error{s.validateConfig, s.openStores, s.openDatabase, s.openBus, s.startHTTP, s.startDispatcher, s.startOutboxDrainer} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, s.stop())
		}
	}
	return s, nil
}

// FatalErrors returns a channel that receives the first fatal error. The caller must then call Stop.
func (s *Server) FatalErrors() <-chan error { return s.fatalErrors }

func (s *Server) reportFatalError(err error) {
	select {
	case s.fatalErrors <- err:
	default:
	}
}

// Stop stops the components in reverse startup order: /readyz fails immediately, deliveries and
// then API requests in flight finish, and NATS and PostgreSQL are closed last. It is idempotent.
func (s *Server) Stop() error { return s.stop() }

func (s *Server) runCleanups() (err error) {
	s.stopStartedAt.Store(new(time.Now()))
	for _, cleanup := range slices.Backward(s.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

func (s *Server) onStop(cleanup func() error) { s.cleanups = append(s.cleanups, cleanup) }

// runInBackground runs task in a goroutine. Stop cancels its context and waits for it to return.
func (s *Server) runInBackground(ctx context.Context, task func(context.Context)) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { task(ctx) })
	s.onStop(func() error {
		cancel()
		running.Wait()
		return nil
	})
}

// runPeriodically runs task at each interval until Stop. Of consecutive failures, it logs
// only the first, as "cannot " followed by description.
func (s *Server) runPeriodically(ctx context.Context, interval time.Duration, description string, task func(context.Context) error) {
	s.runInBackground(ctx, func(ctx context.Context) {
		for tick, isFailing := time.Tick(interval), false; ; {
			select {
			case <-tick:
			case <-ctx.Done():
				return
			}
			err := task(ctx)
			if err != nil && !isFailing && ctx.Err() == nil {
				s.log.Warn("cannot "+description, "error", err)
			}
			isFailing = err != nil
		}
	})
}

func (s *Server) validateConfig(context.Context) error {
	switch c := s.config; {
	case c.API != c.Dispatch && (c.DatabaseURL == "" || c.NATSURL == ""):
		return errors.New("separate api and dispatch processes need HOOKLINE_DATABASE_URL and HOOKLINE_NATS_URL; `hookline serve` runs both without either")
	case c.DatabaseURL != "" && c.EncryptionKey == "":
		return errors.New("--database-url or HOOKLINE_DATABASE_URL needs HOOKLINE_ENCRYPTION_KEY, the same for every process; generate one with `openssl rand -base64 32`")
	case c.OperatorKey != "" && len(c.OperatorKey) < minOperatorKeyLength:
		return fmt.Errorf("--operator-key or HOOKLINE_OPERATOR_KEY needs %d characters or more; generate one with `openssl rand -hex 32`", minOperatorKeyLength)
	case c.DatabaseConnections != 0 && c.DatabaseConnections < minDatabaseConnections:
		return fmt.Errorf("--database-connections or HOOKLINE_DATABASE_CONNECTIONS must be %d or more", minDatabaseConnections)
	}
	return nil
}

func (s *Server) openDatabase(ctx context.Context) (err error) {
	if s.keys, err = keyring.Parse(s.config.EncryptionKey); err != nil {
		return fmt.Errorf("--encryption-key or HOOKLINE_ENCRYPTION_KEY: %w", err)
	}
	if err := s.connectDatabase(ctx); err != nil {
		return err
	}
	s.onStop(s.DB.Close)
	if webhookCount, err := s.DB.LoadKeys(ctx, s.keys); err != nil {
		return err
	} else if webhookCount > 0 {
		s.log.Info("encrypted stored secrets with the first key", "webhooks", webhookCount)
	}
	if s.config.Policy != nil {
		if err := s.DB.StorePolicy(ctx, s.config.Policy); err != nil {
			return err
		}
	}
	s.monitorDatabase(ctx)
	return nil
}

func (s *Server) openBus(context.Context) (err error) {
	if s.bus, err = bus.Connect(s.config.NATSURL, s.DB.Namespace(), s.log, s.metrics.NATSConnected, s.config.NATSOptions...); err != nil {
		return err
	}
	s.publisher = feed.NewPublisher(s.DB, s.bus, s.metrics)
	s.onStop(func() error {
		s.publisher.Flush()
		s.bus.Close()
		return nil
	})
	return nil
}
