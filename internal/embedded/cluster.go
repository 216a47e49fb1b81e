package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A cluster is a PostgreSQL data directory and the binaries that match its version.
type cluster struct {
	baseDirectory string // mode 0700; contains the data directory, lock file and socket directory
	binDirectory  string
	user          systemUser
	// lock is inherited by every PostgreSQL process, so acquiring it proves that
	// no process from an earlier run remains.
	lock *os.File
	log  *slog.Logger
}

func (c *cluster) dataDirectory() string { return filepath.Join(c.baseDirectory, "data") }

// openCluster returns a cluster that is ready to start. The caller closes
// its lock file after starting the server.
func openCluster(ctx context.Context, baseDirectory string, durable bool, log *slog.Logger) (_ *cluster, err error) {
	c := &cluster{log: log}
	if c.baseDirectory, err = filepath.Abs(baseDirectory); err != nil {
		return nil, err
	}
	if c.user, err = selectSystemUser(c.baseDirectory); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(c.baseDirectory, 0o700); err != nil {
		return nil, err
	}
	if err := os.Chmod(c.baseDirectory, 0o700); err != nil {
		return nil, err
	}
	if c.lock, err = openLockFile(filepath.Join(c.baseDirectory, "lock")); err != nil {
		return nil, err
	}
	if err := c.prepare(ctx, durable); err != nil {
		c.lock.Close()
		return nil, err
	}
	return c, nil
}

func (c *cluster) prepare(ctx context.Context, durable bool) error {
	if err := c.waitForPreviousServer(ctx); err != nil {
		return err
	}
	major, err := c.readMajorVersion()
	if err != nil {
		return err
	}
	if c.binDirectory, err = selectBinDirectory(ctx, findInstalledServers(), major); err != nil {
		return err
	}
	if major == 0 {
		return c.runInitdb(ctx, durable)
	}
	return c.user.takeOwnership(c.dataDirectory())
}

// readMajorVersion returns the major version in PG_VERSION, or 0 if there is no
// data directory.
func (c *cluster) readMajorVersion() (int, error) {
	if _, err := os.Lstat(c.dataDirectory()); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	content, err := os.ReadFile(filepath.Join(c.dataDirectory(), "PG_VERSION"))
	if errors.Is(err, fs.ErrPermission) {
		return 0, fmt.Errorf("%s belongs to another user; run Hookline as the user who created it: %w", c.dataDirectory(), err)
	}
	major, _ := strconv.Atoi(strings.TrimSpace(string(content)))
	if major == 0 {
		return 0, fmt.Errorf("%s has no readable PG_VERSION; restore it from a backup, or move it elsewhere to start with an empty database", c.dataDirectory())
	}
	return major, nil
}

// runInitdb initializes a temporary directory and renames it, so that the data
// directory is either complete or absent.
func (c *cluster) runInitdb(ctx context.Context, durable bool) error {
	tempPath := filepath.Join(c.baseDirectory, "draft")
	if err := os.RemoveAll(tempPath); err != nil {
		return err
	}
	directory, err := c.createDirectory(tempPath)
	if err != nil {
		return err
	}
	defer directory.Close()

	cmd := c.user.newCommand(filepath.Join(c.binDirectory, "initdb"))
	cmd.ExtraFiles = []*os.File{c.lock}
	cmd.Args = append(cmd.Args, "--pgdata", c.user.passDirectory(cmd, directory), "--username", superuser,
		"--encoding=UTF8", "--locale=C", "--auth-local=trust", "--auth-host=scram-sha-256", "--no-instructions")
	if !durable {
		cmd.Args = append(cmd.Args, "--no-sync")
	}
	initdb, err := startProcess(cmd, c.log)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		_ = initdb.stop()
		return ctx.Err()
	case <-initdb.done:
	}
	if initdb.err != nil {
		return initdb.err
	}
	return renameDurably(tempPath, c.dataDirectory())
}

// createDirectory creates and opens a directory that PostgreSQL can write to.
func (c *cluster) createDirectory(path string) (*os.File, error) {
	if err := os.Mkdir(path, 0o700); err != nil {
		return nil, err
	}
	if err := c.user.takeOwnership(path); err != nil {
		return nil, err
	}
	return os.Open(path)
}

// waitForPreviousServer waits until the server left by a killed Hookline
// process has exited, and acquires the lock.
func (c *cluster) waitForPreviousServer(ctx context.Context) error {
	err := tryLock(c.lock)
	for elapsed := time.Duration(0); errors.Is(err, errLocked); elapsed += pollInterval {
		if elapsed == time.Second {
			c.log.Info("waiting for the previous PostgreSQL to stop")
			if pid, _ := c.readPIDFile(); pid > 0 {
				_ = syscall.Kill(pid, syscall.SIGINT) // its watchdog may have been killed too
			}
		}
		if elapsed == 2*time.Minute {
			return fmt.Errorf("an earlier PostgreSQL is still running on %s; stop it", c.dataDirectory())
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
		err = tryLock(c.lock)
	}
	if err != nil {
		return err
	}
	// PostgreSQL treats a reused or zombie PID in postmaster.pid as a running server.
	// The acquired lock proves that the file is stale, unless the server was started manually.
	if options, _ := os.ReadFile(filepath.Join(c.dataDirectory(), "postmaster.opts")); strings.Contains(string(options), clusterNameSetting) {
		return os.RemoveAll(filepath.Join(c.dataDirectory(), "postmaster.pid"))
	}
	return nil
}

// readPIDFile parses postmaster.pid, as pg_ctl does.
func (c *cluster) readPIDFile() (pid int, ready bool) {
	content, _ := os.ReadFile(filepath.Join(c.dataDirectory(), "postmaster.pid"))
	lines := strings.Split(string(content), "\n")
	pid, _ = strconv.Atoi(lines[0])
	return pid, len(lines) > 7 && strings.TrimSpace(lines[7]) == "ready"
}
