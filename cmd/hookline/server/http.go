package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"net/url"
	"strconv"
	"time"

	"github.com/hookline/hookline/console"
	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/resolvers"
	"github.com/hookline/hookline/resolvers/transport"
	"github.com/hookline/hookline/service"
)

const (
	// drainTimeout is how long shutdown waits for requests in flight.
	drainTimeout = 10 * time.Second
	// loadBalancerDelay is the time that a load balancer has to detect that /readyz fails.
	loadBalancerDelay = 5 * time.Second
	// peerTimeout is how long a client may take to send a request, or to acknowledge a TCP segment.
	peerTimeout = time.Minute
)

// startHTTP starts the main listener and, if configured, the metrics listener.
func (s *Server) startHTTP(ctx context.Context) error {
	if s.config.MetricsListen != "" {
		if err := s.startMetrics(ctx); err != nil {
			return err
		}
	}
	listener, err := listen(ctx, s.config.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	s.URL = getLocalURL(listener)
	if s.PublicURL = s.config.PublicURL; s.PublicURL == nil {
		s.PublicURL = s.URL
	}

	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", s.serveReadiness)
	if s.config.API {
		s.mountAPI(ctx, mux)
	}
	s.serve(ctx, listener, mux)
	if s.config.API {
		s.onStop(func() error { // ctx only bounds startup, so it cannot be the parent.
			drainCtx, cancel := context.WithTimeout(context.Background(), drainTimeout)
			defer cancel()
			_ = s.API.Shutdown(drainCtx) // After drainTimeout, it aborts the remaining streams.
			return nil
		})
		s.onStop(func() error {
			time.Sleep(getShutdownDelay(listener.Addr()) - time.Since(*s.stopStartedAt.Load()))
			return nil
		})
	}
	return nil
}

// getShutdownDelay returns how long the API keeps accepting requests after /readyz starts to fail.
// It is zero on loopback, so that Ctrl-C stops a development server immediately.
func getShutdownDelay(address net.Addr) time.Duration {
	if address.(*net.TCPAddr).IP.IsLoopback() {
		return 0
	}
	return loadBalancerDelay
}

func (s *Server) mountAPI(ctx context.Context, mux *http.ServeMux) {
	hub := feed.NewHub(s.DB, s.bus, s.config.getMemorySizes().subscriptions, s.metrics, s.log)
	s.runPeriodically(ctx, time.Second, "poll the heads of subscribed feeds", hub.CheckHeads)
	useCases := service.New(service.Config{
		DB: s.DB, Bus: s.bus, Publisher: s.publisher, Hub: hub, Keyring: s.keys, Metrics: s.metrics,
		Guard: egress.Guard{Allowed: s.config.AllowedNetworks}, ChargeBytes: transport.ChargeLoadedBytes,
		Throttle: s.throttle, GetCPUBudget: transport.GetCPUBudget, OperatorKey: s.OperatorKey, PublicURL: s.PublicURL,
	})
	s.API = resolvers.New(resolvers.Config{
		Service: useCases, PublicURL: s.PublicURL, AllowedOrigins: s.config.AllowedOrigins, Memory: s.config.getMemorySizes().api, Log: s.log,
	})
	s.API.Mount(mux)
	consoleHandler := console.Handler()
	for _, path := range []string{"/console", "/console/", "/playground", "/playground/"} {
		mux.Handle("GET "+path, consoleHandler)
	}
	mux.Handle("GET /{$}", http.RedirectHandler("/console", http.StatusFound))
}

func (s *Server) startMetrics(ctx context.Context) error {
	listener, err := listen(ctx, s.config.MetricsListen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --metrics-listen", err)
	}
	s.MetricsURL = getLocalURL(listener)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", s.metrics)
	// pprof.Cmdline is omitted, because the flags may contain keys.
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	s.serve(ctx, listener, mux)
	return nil
}

func listen(ctx context.Context, address string) (net.Listener, error) {
	config := net.ListenConfig{Control: setTCPUserTimeout}
	config.SetMultipathTCP(false) // MPTCP sockets do not support TCP_USER_TIMEOUT.
	return config.Listen(ctx, "tcp", address)
}

// getLocalURL returns the URL at which a client on this host can reach listener.
func getLocalURL(listener net.Listener) *url.URL {
	address := listener.Addr().(*net.TCPAddr)
	host := address.IP.String()
	if address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return &url.URL{Scheme: "http", Host: net.JoinHostPort(host, strconv.Itoa(address.Port))}
}

// newHTTPServer limits reading a request to readTimeout, and writing its response to twice that.
// Streams are exempt: net/http clears the read deadline at the end of the body, and the GraphQL
// handler sets a new write deadline before each write.
func newHTTPServer(handler http.Handler, readTimeout time.Duration, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler: handler, MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: readTimeout, WriteTimeout: 2 * readTimeout, IdleTimeout: 2 * time.Minute,
	}
}

// serve serves handler on listener in a goroutine, until Stop.
func (s *Server) serve(ctx context.Context, listener net.Listener, handler http.Handler) {
	server := newHTTPServer(handler, peerTimeout, s.log)
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.reportFatalError(fmt.Errorf("serve HTTP: %w", err))
		}
	}()
	s.onStop(func() error {
		drainCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
		defer cancel()
		if server.Shutdown(drainCtx) != nil {
			return server.Close()
		}
		return nil
	})
}
