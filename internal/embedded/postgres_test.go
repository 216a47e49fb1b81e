package embedded

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/lib/pq"
)

var discardLogger = slog.New(slog.DiscardHandler)

// TestMain also acts as the parent process that startParent starts.
func TestMain(m *testing.M) {
	if path := os.Getenv("EMBEDDED_TEST_DIR"); path != "" {
		dir := must(OpenDir(path))
		fmt.Println(must(StartPostgres(context.Background(), path, discardLogger)).URL())
		io.Copy(io.Discard, os.Stdin)
		dir.Close()
		return
	}
	os.Exit(m.Run())
}

// startParent returns a running copy of this program, and a function that waits for its URL.
func startParent(t *testing.T, program, dir string, credential *syscall.Credential) (*exec.Cmd, func() string) {
	cmd := exec.Command(program)
	cmd.Env = append(os.Environ(), "EMBEDDED_TEST_DIR="+filepath.Base(dir), "PGDATA=/nowhere", "LC_ALL=invalid")
	cmd.Dir, cmd.Stderr = filepath.Dir(dir), os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: credential}
	must(cmd.StdinPipe())
	output := bufio.NewReader(must(cmd.StdoutPipe()))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		killAndWait(cmd)
		waitForServerExit(t, dir)
	})
	return cmd, func() string { return strings.TrimSpace(must(output.ReadString('\n'))) }
}

func createShortTempDir(t *testing.T) string {
	dir := must(os.MkdirTemp("/tmp", "")) //nolint:usetesting // t.TempDir is too long for a socket, and inaccessible to other users
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func killAndWait(cmd *exec.Cmd) {
	cmd.Process.Kill()
	cmd.Wait()
}

func waitUntil(t *testing.T, description string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until", description)
		}
	}
}

func waitForServerExit(t *testing.T, dir string) {
	t.Helper()
	lock := must(openLockFile(filepath.Join(dir, "postgres", "lock")))
	defer lock.Close()
	waitUntil(t, "PostgreSQL has exited", func() bool { return tryLock(lock) == nil })
}

func startTestPostgres(t *testing.T, dir string) *Postgres {
	t.Helper()
	server, err := StartPostgres(t.Context(), dir, discardLogger)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Stop() })
	return server
}

func expectRow(t *testing.T, url, query, expected string) {
	t.Helper()
	db := must(sql.Open("postgres", url))
	defer db.Close()
	var got string
	if err := db.QueryRow(query).Scan(&got); err != nil || got != expected {
		t.Fatalf("%s: got %q, %v; expected %q", query, got, err, expected)
	}
}

const (
	createTableQuery = "CREATE TABLE sample AS SELECT 'नमस्ते' AS word; TABLE sample"
	selectQuery      = "TABLE sample"
	storedText       = "नमस्ते"
)

func TestPostgresPersistsData(t *testing.T) {
	t.Parallel()
	baseDirectory := createShortTempDir(t)
	dir := filepath.Join(baseDirectory, "Zoë's a+b & 100%")
	server := startTestPostgres(t, dir)
	expectRow(t, server.URL(), createTableQuery, storedText)
	expectRow(t, server.URL(), `SELECT concat_ws('|', current_setting('listen_addresses'), current_setting('fsync'),
		current_setting('server_encoding'), datcollate) FROM pg_database WHERE datname = current_database()`, "|on|UTF8|C")
	expectMode(t, filepath.Dir(server.socketDirectory), 0o700)
	if group := must(syscall.Getpgid(server.server.cmd.Process.Pid)); group == syscall.Getpgrp() {
		t.Error("PostgreSQL is in the process group that receives Ctrl-C")
	}
	psql := exec.Command(filepath.Join(filepath.Dir(server.server.cmd.Path), "psql"), "-XAtc", selectQuery, server.URL())
	if output, err := psql.CombinedOutput(); string(output) != storedText+"\n" {
		t.Errorf("psql: %s, %v", output, err)
	}
	if err := errors.Join(server.Stop(), server.Stop()); err != nil {
		t.Fatal(err)
	}

	for name, moved := range map[string]string{"too long for a socket": strings.Repeat("long", 40), "that parses as a list": `a,"b"`} {
		t.Run("moved to a path "+name, func(t *testing.T) {
			moved = filepath.Join(baseDirectory, moved)
			os.Rename(dir, moved)
			dir = moved
			server := startTestPostgres(t, dir)
			expectRow(t, server.URL(), selectQuery, storedText)
			expectMode(t, filepath.Dir(server.socketDirectory), 0o700)
			server.Stop()
			if _, err := os.Stat(filepath.Dir(server.socketDirectory)); err == nil {
				t.Error("the socket directory was not removed")
			}
		})
	}
	data := filepath.Join(dir, "postgres", "data")

	t.Run("restored with another owner and mode", func(t *testing.T) {
		must(exec.Command("chown", "-R", fmt.Sprint(os.Geteuid()), data).Output())
		os.Chmod(data, 0o755)
		expectRow(t, startTestPostgres(t, dir).URL(), selectQuery, storedText)
	})
	t.Run("crashed, and its process ID reused", func(t *testing.T) {
		server := startTestPostgres(t, dir)
		server.server.cmd.Process.Kill()
		<-server.Done()
		expectError(t, server.Stop(), "killed")

		unrelatedProcess := must(selectSystemUser(dir)).newCommand("/bin/cat")
		input := must(unrelatedProcess.StdinPipe())
		unrelatedProcess.Start()
		defer unrelatedProcess.Wait()
		defer input.Close()
		waitForServerExit(t, dir)
		os.WriteFile(filepath.Join(data, "postmaster.pid"), fmt.Appendln(nil, unrelatedProcess.Process.Pid), 0o600)
		expectRow(t, startTestPostgres(t, dir).URL(), selectQuery, storedText)
	})
	t.Run("invalid setting reports PostgreSQL's error", func(t *testing.T) {
		_, err := StartPostgresWith(t.Context(), dir, discardLogger, PostgresOptions{Settings: []string{"unknown_setting=1"}})
		expectError(t, err, `unrecognized configuration parameter "unknown_setting"`)
	})
	t.Run("created by a version that is not installed", func(t *testing.T) {
		version := filepath.Join(data, "PG_VERSION")
		original := must(os.ReadFile(version))
		for content, messagePart := range map[string]string{"99\n": "created by PostgreSQL 99", "": "restore it from a backup"} {
			os.WriteFile(version, []byte(content), 0o600)
			_, err := StartPostgres(t.Context(), dir, discardLogger)
			expectError(t, err, messagePart)
		}
		os.WriteFile(version, original, 0o600)
		expectRow(t, startTestPostgres(t, dir).URL(), selectQuery, storedText)
	})
}

func TestPostgresRestartsAfterItsParentIsKilled(t *testing.T) {
	t.Parallel()
	users := map[string]*syscall.Credential{"as this user": nil}
	if os.Geteuid() == 0 {
		users["as a non-root user"] = must(selectSystemUser("/")).credential
	}
	for name, user := range users {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			baseDirectory := createShortTempDir(t)
			if user != nil {
				os.Chown(baseDirectory, int(user.Uid), int(user.Gid))
			}
			program, dir := filepath.Join(baseDirectory, "parent"), filepath.Join(baseDirectory, "data")
			must(exec.Command("cp", must(os.Executable()), program).Output())

			parent, _ := startParent(t, program, dir, user)
			waitUntil(t, "initdb has started", func() bool {
				versionFiles, _ := filepath.Glob(filepath.Join(dir, "postgres", "*", "PG_VERSION"))
				return len(versionFiles) > 0
			})
			killAndWait(parent)

			parent, url := startParent(t, program, dir, user)
			expectRow(t, url(), createTableQuery, storedText)
			killAndWait(parent)

			parent, url = startParent(t, program, dir, user)
			expectRow(t, url(), selectQuery, storedText)
			server, ready := (&cluster{baseDirectory: filepath.Join(dir, "postgres")}).readPIDFile()
			if !ready {
				t.Fatal("postmaster.pid does not report a ready server")
			}
			syscall.Kill(must(syscall.Getpgid(server)), syscall.SIGKILL) // the watchdog
			killAndWait(parent)

			_, url = startParent(t, program, dir, user)
			expectRow(t, url(), selectQuery, storedText)
		})
	}
}

func TestCanceledStartLeavesNoServer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := StartPostgres(ctx, dir, discardLogger); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	waitForServerExit(t, dir)
}

func TestSelectBinDirectory(t *testing.T) {
	baseDirectory := must(filepath.EvalSymlinks(t.TempDir()))
	var servers []string
	for _, version := range []string{"14.9", "17.2 (Homebrew)", "15.18"} {
		server := filepath.Join(baseDirectory, version[:2], "postgres")
		os.Mkdir(filepath.Dir(server), 0o700)
		os.WriteFile(server, []byte("#!/bin/sh\necho 'postgres (PostgreSQL) "+version+"'\n"), 0o700)
		servers = append(servers, server)
	}
	for requiredMajor, expected := range map[int]string{0: "17", 15: "15"} {
		if got := must(selectBinDirectory(t.Context(), servers, requiredMajor)); got != filepath.Join(baseDirectory, expected) {
			t.Errorf("for version %d: got %s", requiredMajor, got)
		}
	}
	_, err := selectBinDirectory(t.Context(), servers[:1], 0)
	expectError(t, err, "found no PostgreSQL 15 or later; install it")
}
