package pgcluster

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/lib/pq" // registers the driver

	"github.com/hookline/hookline/internal/embedded"
)

var defaultSettings = []string{
	"shared_buffers=32MB",
	"wal_keep_size=1GB", // for a standby that is disconnected
	"wal_retrieve_retry_interval=50ms",
	// These timeouts use the wall clock, so a clock step would interrupt replication.
	"wal_sender_timeout=0",
	"wal_receiver_timeout=0",
}

// A Server is one PostgreSQL server. Its address, clock and disk state persist across restarts.
type Server struct {
	Addr string
	// DB connects directly, as the superuser. It keeps no idle connection, so it works across restarts.
	DB *sql.DB

	t         testing.TB
	directory string
	options   embedded.PostgresOptions
	control   *controlBlock
	process   *embedded.Postgres // nil while stopped
}

func newServer(t testing.TB, options Options) *Server {
	t.Helper()
	directory, err := os.MkdirTemp("", "pgcluster-") //nolint:usetesting // PostgreSQL's user cannot traverse the parent of t.TempDir.
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, os.RemoveAll(directory)) })

	port := findFreePort(t)
	s := &Server{t: t, directory: directory, Addr: fmt.Sprint("127.0.0.1:", port), options: embedded.PostgresOptions{
		Volatile: true, // Crash does not discard the kernel's page cache, so fsync would change nothing.
		Port:     port, Settings: slices.Concat(defaultSettings, options.Settings),
	}}
	s.control, s.options.Env = installPreloadLibrary(t, directory)
	s.DB, err = sql.Open("postgres", s.URL())
	requireNoError(t, err)
	s.DB.SetMaxIdleConns(0)
	t.Cleanup(func() {
		s.Crash()
		s.DB.Close()
	})
	return s
}

// findFreePort returns a port below the ephemeral range, which stays free during a restart.
func findFreePort(t testing.TB) int {
	t.Helper()
	for range 100 {
		port := 10_000 + rand.IntN(10_000)
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			listener.Close()
			return port
		}
	}
	t.Fatal("pgcluster: found no free port in 100 attempts")
	return 0
}

// URL returns the URL of a direct connection.
func (s *Server) URL() string { return BuildURL(s.Addr) }

// Start starts the server, unless it is running, and waits until it accepts connections.
func (s *Server) Start() {
	s.t.Helper()
	if s.isRunning() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	var err error
	if s.process, err = embedded.StartPostgresWith(ctx, s.directory, slog.New(slog.DiscardHandler), s.options); err != nil {
		s.t.Fatal("pgcluster:", err)
	}
}

// Stop performs a fast shutdown.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Stop() // fails after a crash
		s.process = nil
	}
}

// Crash kills the server, which loses the WAL that it has not written. The postmaster receives
// SIGQUIT, which writes no checkpoint either, so that it releases its shared memory.
func (s *Server) Crash() {
	postmaster, children := s.suspend()
	signalAll(children, syscall.SIGKILL)
	signalAll(postmaster, syscall.SIGQUIT)
	signalAll(postmaster, syscall.SIGCONT)
	s.Stop()
}

// Freeze suspends every process of the server until resume is called.
func (s *Server) Freeze() (resume func()) {
	postmaster, children := s.suspend()
	return func() { signalAll(append(children, postmaster...), syscall.SIGCONT) }
}

// SetClockOffset steps the server's wall clock to this machine's time plus offset, immediately and
// in every session. Its monotonic clock is unaffected.
func (s *Server) SetClockOffset(offset time.Duration) { s.control.clockOffset.Store(int64(offset)) }

// FillDisk makes every write that extends a file fail with ENOSPC. As on a real disk, a statement
// that needs a new page fails with disk_full, one that fits in existing pages succeeds, and the
// server panics if it needs a new WAL segment.
func (s *Server) FillDisk() { s.control.diskFull.Store(1) }

// FreeDisk reverts FillDisk, and restarts the server if it has exited.
func (s *Server) FreeDisk() {
	s.t.Helper()
	s.control.diskFull.Store(0)
	waitUntil(s.t, "the server accepts connections", func() bool {
		s.Start()
		return s.DB.Ping() == nil
	})
}

func (s *Server) isRunning() bool {
	if s.process == nil {
		return false
	}
	select {
	case <-s.process.Done():
		return false
	default:
		return true
	}
}

// suspend sends SIGSTOP to every process of the server and returns their PIDs. The postmaster is
// stopped first, so that it forks no new child and no PID is reused.
func (s *Server) suspend() (postmaster, children []int) {
	pidFile, _ := os.ReadFile(filepath.Join(getDataDirectory(s.directory), "postmaster.pid"))
	line, _, _ := strings.Cut(string(pidFile), "\n")
	pid, _ := strconv.Atoi(line)
	if pid <= 0 || !s.isRunning() {
		return nil, nil
	}
	postmaster = []int{pid}
	signalAll(postmaster, syscall.SIGSTOP)
	children = listChildren(pid)
	signalAll(children, syscall.SIGSTOP)
	return postmaster, children
}

func listChildren(parentPID int) (pids []int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range paths {
		status, _ := os.ReadFile(path) // the process may have exited
		if strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", parentPID)) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}

func signalAll(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // the process may have exited
	}
}

func (s *Server) execute(statements ...string) {
	s.t.Helper()
	for _, statement := range statements {
		_, err := s.DB.Exec(statement)
		requireNoError(s.t, err)
	}
}

func (s *Server) queryString(query string) (result string) {
	s.t.Helper()
	requireNoError(s.t, s.DB.QueryRow(query).Scan(&result))
	return result
}

// waitForQuery waits until query returns true.
func (s *Server) waitForQuery(query string, arguments ...any) {
	s.t.Helper()
	waitUntil(s.t, query, func() (result bool) {
		return s.DB.QueryRow(query, arguments...).Scan(&result) == nil && result
	})
}
