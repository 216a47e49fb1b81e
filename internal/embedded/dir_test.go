package embedded

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expectError(t *testing.T, err error, messagePart string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), messagePart) {
		t.Errorf("got %v, expected an error containing %q", err, messagePart)
	}
}

func expectMode(t *testing.T, path string, expected fs.FileMode) {
	t.Helper()
	if got := must(os.Stat(path)).Mode().Perm(); got != expected {
		t.Errorf("%s has mode %v, expected %v", path, got, expected)
	}
}

func TestDirectoryLockIsExclusive(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "state", "hookline")
	dir := must(OpenDir(path))
	expectMode(t, path, 0o700)
	_, err := OpenDir(path)
	expectError(t, err, "in use by another Hookline")
	dir.Close()
	must(OpenDir(path)).Close()
}

func TestSecretIsGeneratedOnceWithMode0600(t *testing.T) {
	t.Parallel()
	dir := must(OpenDir(t.TempDir()))
	defer dir.Close()
	file := filepath.Join(dir.Path(), "key")
	if _, err := ReadSecret(dir.Path(), "key"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("before generation: got %v, expected fs.ErrNotExist", err)
	}
	for _, generated := range []string{"first", "second"} {
		if got := must(dir.GetOrCreateSecret("key", func() string { return generated })); got != "first" {
			t.Errorf("got %q", got)
		}
	}
	expectMode(t, file, 0o600)

	os.WriteFile(file, []byte("\uFEFFedited \r\n"), 0o600)
	if got := must(ReadSecret(dir.Path(), "key")); got != "edited" {
		t.Errorf("got %q", got)
	}
	os.WriteFile(file, nil, 0o600)
	_, err := dir.GetOrCreateSecret("key", func() string { return "new" })
	expectError(t, err, "is empty")
}

func TestDefaultDir(t *testing.T) {
	env := map[string]string{}
	getenv := func(name string) string { return env[name] }
	_, err := DefaultDir(getenv)
	expectError(t, err, "--data-dir")

	env["HOME"], env["XDG_STATE_HOME"] = "/home/a", "relative"
	if got := must(DefaultDir(getenv)); !strings.HasPrefix(got, "/home/a/") {
		t.Errorf("got %s", got)
	}
	env["XDG_STATE_HOME"] = "/state"
	if got := must(DefaultDir(getenv)); got != "/state/hookline" {
		t.Errorf("got %s", got)
	}
}
