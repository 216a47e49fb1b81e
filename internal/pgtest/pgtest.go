// Package pgtest gives each test its own empty database, on one real
// PostgreSQL per test binary:
//
//	func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }
package pgtest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"sync/atomic"
	"testing"

	_ "github.com/lib/pq" // registers the driver

	"github.com/hookline/hookline/internal/embedded"
)

type server struct {
	*embedded.Postgres
	admin         *sql.DB
	addr          string
	password      string
	databaseCount atomic.Int64
}

var sharedServer *server

// Main runs the tests while a server is running, and returns the exit code. It
// fails if PostgreSQL is not installed.
func Main(m *testing.M) int {
	code, err := runTests(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		return 1
	}
	return code
}

func runTests(m *testing.M) (code int, err error) {
	dir, err := os.MkdirTemp("", "pgtest-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)

	s := &server{password: rand.Text()}
	for range 3 { // another process may bind the selected port first
		if err = s.start(dir); err == nil {
			break
		}
	}
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, s.Stop()) }()

	if s.admin, err = sql.Open("postgres", s.URL()); err != nil {
		return 0, err
	}
	defer s.admin.Close()
	if _, err := s.admin.Exec("ALTER ROLE CURRENT_USER PASSWORD '" + s.password + "'"); err != nil {
		return 0, err
	}
	sharedServer = s
	return m.Run(), nil
}

func (s *server) start(dir string) error {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	listener.Close()
	s.addr = listener.Addr().String()
	s.Postgres, err = embedded.StartPostgresWith(context.Background(), dir, slog.New(slog.DiscardHandler), embedded.PostgresOptions{
		Volatile: true,
		Port:     listener.Addr().(*net.TCPAddr).Port,
		Settings: []string{"max_connections=500", "shared_buffers=128MB"},
	})
	return err
}

// URL creates an empty database and returns its Unix socket URL. The database is
// dropped when the test ends.
func URL(t testing.TB) string {
	t.Helper()
	return createDatabase(t).String()
}

// TCPURL is like URL, but connects to Addr. To insert a proxy, replace Addr in the
// result with the proxy's address.
func TCPURL(t testing.TB) string {
	t.Helper()
	u := createDatabase(t)
	u.User = url.UserPassword(u.Query().Get("user"), sharedServer.password)
	u.Host, u.RawQuery = sharedServer.addr, "sslmode=disable"
	return u.String()
}

// Addr returns the server's host and port on loopback.
func Addr() string { return sharedServer.addr }

func createDatabase(t testing.TB) *url.URL {
	t.Helper()
	if sharedServer == nil {
		t.Fatal("pgtest: TestMain must call pgtest.Main")
	}
	name := fmt.Sprint("test_", sharedServer.databaseCount.Add(1))
	if _, err := sharedServer.admin.Exec("CREATE DATABASE " + name); err != nil {
		t.Fatal("pgtest:", err)
	}
	t.Cleanup(func() {
		if _, err := sharedServer.admin.Exec("DROP DATABASE " + name + " WITH (FORCE)"); err != nil {
			t.Error("pgtest:", err)
		}
	})
	u, err := url.Parse(sharedServer.URL())
	if err != nil {
		t.Fatal("pgtest:", err)
	}
	u.Path = "/" + name
	return u
}
