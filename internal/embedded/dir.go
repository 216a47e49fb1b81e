// Package embedded lets Hookline start without configuration. It provides a data
// directory with generated secrets, a private PostgreSQL and an in-process NATS server.
package embedded

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Dir is a data directory that this process has locked exclusively.
type Dir struct {
	path string
	lock *os.File
}

// DefaultDir returns Hookline's directory within the user's state directory.
func DefaultDir(getenv func(string) string) (string, error) {
	state, home := getenv("XDG_STATE_HOME"), getenv("HOME")
	switch {
	case filepath.IsAbs(state):
		return filepath.Join(state, "hookline"), nil
	case home == "":
		return "", errors.New("HOME is not set, so there is no default data directory; specify one with --data-dir")
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Application Support", "hookline"), nil
	default:
		return filepath.Join(home, ".local", "state", "hookline"), nil
	}
}

// OpenDir creates the directory if it does not exist, and locks it until Close
// is called or the process exits.
func OpenDir(path string) (*Dir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("create the data directory: %w", err)
	}
	lock, err := openLockFile(filepath.Join(path, "hookline.lock"))
	if err != nil {
		return nil, fmt.Errorf("open the data directory: %w", err)
	}
	// Retry for 500 ms: a process that was just killed may not have released the lock yet.
	err = tryLock(lock)
	for attemptsLeft := 50; attemptsLeft > 0 && errors.Is(err, errLocked); attemptsLeft-- {
		time.Sleep(10 * time.Millisecond)
		err = tryLock(lock)
	}
	if err != nil {
		lock.Close()
		if errors.Is(err, errLocked) {
			return nil, fmt.Errorf("the data directory %s is in use by another Hookline; stop that process, or specify another directory with --data-dir", path)
		}
		return nil, fmt.Errorf("lock the data directory %s: %w", path, err)
	}
	return &Dir{path: path, lock: lock}, nil
}

// Path returns the directory's absolute path.
func (d *Dir) Path() string { return d.path }

// Close unlocks the directory.
func (d *Dir) Close() error { return d.lock.Close() }

// GetOrCreateSecret returns the secret in the file called name. If the file does not exist,
// it stores the result of generate there, durably and with mode 0600.
func (d *Dir) GetOrCreateSecret(name string, generate func() string) (string, error) {
	secret, err := ReadSecret(d.path, name)
	if !errors.Is(err, fs.ErrNotExist) {
		return secret, err
	}
	secret = generate()
	tempFile, err := os.CreateTemp(d.path, "."+name+"-*")
	if err != nil {
		return "", fmt.Errorf("store %s: %w", name, err)
	}
	defer os.Remove(tempFile.Name())
	_, err = tempFile.WriteString(secret + "\n")
	if err = errors.Join(err, tempFile.Sync(), tempFile.Close()); err == nil {
		err = renameDurably(tempFile.Name(), filepath.Join(d.path, name))
	}
	if err != nil {
		return "", fmt.Errorf("store %s: %w", name, err)
	}
	return secret, nil
}

// ReadSecret reads a secret without locking the directory. The error wraps
// fs.ErrNotExist if the secret has not been generated.
func ReadSecret(dirPath, name string) (string, error) {
	path := filepath.Join(dirPath, name)
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return "", err
	}
	secret := strings.TrimSpace(string(content))
	if secret == "" {
		return "", fmt.Errorf("%s is empty; restore it from a backup, or delete it to generate a new one", path)
	}
	return secret, nil
}

func renameDurably(oldPath, newPath string) error {
	if err := os.Rename(oldPath, newPath); err != nil {
		return err
	}
	parent, err := os.Open(filepath.Dir(newPath))
	if err != nil {
		return err
	}
	defer parent.Close()
	return parent.Sync()
}

const errLocked = syscall.EWOULDBLOCK

func openLockFile(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
}

// tryLock acquires an exclusive lock without blocking. The lock is held until every
// copy of the descriptor is closed, including those inherited by child processes.
func tryLock(file *os.File) error {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}
