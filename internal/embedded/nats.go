package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// NATS is a NATS server with JetStream inside this process. It opens no socket
// and installs no signal handlers.
type NATS struct {
	server *server.Server
}

// StartNATS starts a server with its store in dir/nats. JetStream requires the
// directory, although Hookline's streams are in memory.
func StartNATS(dir string, log *slog.Logger) (*NATS, error) {
	storeDirectory := filepath.Join(dir, "nats")
	if err := os.MkdirAll(storeDirectory, 0o700); err != nil {
		return nil, fmt.Errorf("prepare the embedded NATS: %w", err)
	}
	s, err := server.NewServer(&server.Options{
		ServerName: "hookline",
		DontListen: true,
		NoSigs:     true,
		JetStream:  true,
		StoreDir:   storeDirectory,
	})
	if err != nil {
		return nil, fmt.Errorf("prepare the embedded NATS: %w", err)
	}
	s.SetLogger(natsLogger{log}, false, false)
	s.Start()
	n := &NATS{server: s}
	if !s.JetStreamEnabled() || !s.ReadyForConnections(30*time.Second) {
		n.Stop()
		return nil, errors.New("the embedded NATS did not start; see the log for the cause")
	}
	return n, nil
}

// Option makes nats.Connect connect to this server, regardless of the URL.
func (n *NATS) Option() nats.Option { return nats.InProcessServer(n.server) }

// Stop shuts the server down and waits for it.
func (n *NATS) Stop() {
	n.server.Shutdown()
	n.server.WaitForShutdown()
}

// natsLogger is a server.Logger whose Fatalf does not exit the process.
type natsLogger struct{ log *slog.Logger }

func (l natsLogger) Tracef(format string, args ...any)  { l.logf(slog.LevelDebug, format, args) }
func (l natsLogger) Debugf(format string, args ...any)  { l.logf(slog.LevelDebug, format, args) }
func (l natsLogger) Noticef(format string, args ...any) { l.logf(slog.LevelDebug, format, args) }
func (l natsLogger) Warnf(format string, args ...any)   { l.logf(slog.LevelWarn, format, args) }
func (l natsLogger) Errorf(format string, args ...any)  { l.logf(slog.LevelError, format, args) }
func (l natsLogger) Fatalf(format string, args ...any)  { l.logf(slog.LevelError, format, args) }

func (l natsLogger) logf(level slog.Level, format string, args []any) {
	l.log.Log(context.Background(), level, "nats", "output", fmt.Sprintf(format, args...))
}
