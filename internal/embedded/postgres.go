package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	superuser = "hookline"
	// clusterNameSetting identifies, in postmaster.opts, a server that Hookline started.
	clusterNameSetting = "cluster_name=hookline"
	pollInterval       = 5 * time.Millisecond
	// maxSocketDirectoryLength leaves room for "/.s.PGSQL.65535" within macOS's 103-byte socket path limit.
	maxSocketDirectoryLength = 88
)

// defaultSettings are tuned for an append-heavy log that is read by index.
var defaultSettings = []string{
	clusterNameSetting,
	"listen_addresses=",
	"unix_socket_permissions=0700",
	"fsync=on",
	"shared_buffers=256MB",
	"wal_buffers=16MB",
	"min_wal_size=256MB",
	"max_wal_size=2GB",
	"random_page_cost=1.1",
	"jit=off",
	"max_parallel_workers_per_gather=0",
	"autovacuum_naptime=15s",
	"autovacuum_vacuum_cost_limit=1000",
	// Statement errors are returned to Hookline. Logging them would expose parameter values.
	"log_min_messages=log",
	"log_min_error_statement=panic",
	"log_error_verbosity=terse",
	"log_checkpoints=off",
	"log_line_prefix=",
	"logging_collector=off",
}

// Postgres is a private PostgreSQL server: a child process that exits with this
// process, and listens on a Unix socket that no other user can access.
type Postgres struct {
	server          *process
	socketDirectory string
	port            int
	tempDirectory   string // socketDirectory or its parent; removed by Stop
}

// PostgresOptions overrides the defaults, for disposable servers.
type PostgresOptions struct {
	Volatile bool     // skip fsync, so that a power failure may corrupt the data
	Port     int      // if not 0, also listen on 127.0.0.1 with password authentication
	Settings []string // "name=value"
	Env      []string // additional environment variables, as "NAME=value"
}

// StartPostgres starts the server whose files are in dir/postgres, creating them
// on first use, and returns when it accepts connections. The caller must have
// locked dir with OpenDir. ctx applies to startup only.
func StartPostgres(ctx context.Context, dir string, log *slog.Logger) (*Postgres, error) {
	return StartPostgresWith(ctx, dir, log, PostgresOptions{})
}

// StartPostgresWith is StartPostgres with options.
func StartPostgresWith(ctx context.Context, dir string, log *slog.Logger, options PostgresOptions) (*Postgres, error) {
	c, err := openCluster(ctx, filepath.Join(dir, "postgres"), !options.Volatile, log)
	if err != nil {
		return nil, fmt.Errorf("prepare the private PostgreSQL: %w", err)
	}
	defer c.lock.Close()

	p := &Postgres{port: cmp.Or(options.Port, 5432)}
	if err = p.startServer(c, options); err == nil {
		err = p.waitUntilReady(ctx, c)
	}
	if err != nil {
		os.RemoveAll(p.tempDirectory)
		return nil, fmt.Errorf("start the private PostgreSQL: %w", err)
	}
	return p, nil
}

func (p *Postgres) startServer(c *cluster, options PostgresOptions) error {
	if err := p.selectSocketDirectory(c.baseDirectory); err != nil {
		return err
	}
	sockets, err := c.createDirectory(p.socketDirectory)
	if err != nil {
		return err
	}
	defer sockets.Close()
	data, err := os.Open(c.dataDirectory())
	if err != nil {
		return err
	}
	defer data.Close()

	cmd := c.user.newCommand(filepath.Join(c.binDirectory, "postgres"))
	cmd.ExtraFiles = []*os.File{c.lock}
	cmd.Env = append(cmd.Env, options.Env...)
	cmd.Args = append(cmd.Args, "-D", c.user.passDirectory(cmd, data), "-k", c.user.passDirectory(cmd, sockets), "-p", strconv.Itoa(p.port))
	addSettings := func(settings ...string) {
		for _, setting := range settings {
			cmd.Args = append(cmd.Args, "-c", setting)
		}
	}
	addSettings(defaultSettings...)
	if options.Volatile {
		addSettings("fsync=off", "full_page_writes=off")
	}
	if options.Port != 0 {
		addSettings("listen_addresses=127.0.0.1")
	}
	addSettings(options.Settings...)
	p.server, err = startProcess(cmd, c.log)
	return err
}

// selectSocketDirectory selects a directory within baseDirectory, unless that path
// is too long for a socket or PostgreSQL would parse it as a list.
func (p *Postgres) selectSocketDirectory(baseDirectory string) (err error) {
	p.socketDirectory = filepath.Join(baseDirectory, "run")
	p.tempDirectory = p.socketDirectory
	if len(p.socketDirectory) <= maxSocketDirectoryLength && !strings.ContainsAny(p.socketDirectory, `,"`) {
		return os.RemoveAll(p.socketDirectory)
	}
	p.tempDirectory, err = os.MkdirTemp("/tmp", "hookline-") // TMPDIR may be long too
	p.socketDirectory = filepath.Join(p.tempDirectory, "run")
	return err
}

// waitUntilReady has no timeout other than ctx, since crash recovery can take arbitrarily long.
func (p *Postgres) waitUntilReady(ctx context.Context, c *cluster) error {
	slowStart := time.After(3 * time.Second)
	for {
		if pid, ready := c.readPIDFile(); ready && pid == p.server.cmd.Process.Pid {
			return nil
		}
		select {
		case <-ctx.Done():
			_ = p.server.stop()
			return ctx.Err()
		case <-p.server.done:
			return cmp.Or(p.server.err, errors.New("the server exited before accepting connections"))
		case <-slowStart:
			c.log.Info("waiting for PostgreSQL to start or recover")
		case <-time.After(pollInterval):
		}
	}
}

// URL returns the connection URL, valid for both lib/pq and psql. It contains no secret.
func (p *Postgres) URL() string {
	host := strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(p.socketDirectory))
	return fmt.Sprintf("postgres:///postgres?host=%s&port=%d&user=%s&sslmode=disable", host, p.port, superuser)
}

// Done is closed once the server has exited, whether or not Stop was called.
func (p *Postgres) Done() <-chan struct{} { return p.server.done }

// Stop shuts the server down and waits for it. If the server had failed, the
// error includes its last lines of output. Stop may be called more than once.
func (p *Postgres) Stop() error {
	return errors.Join(p.server.stop(), os.RemoveAll(p.tempDirectory))
}
