package pgcluster

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"unsafe"
)

//go:embed testdata/preload.c
var preloadSource string

// A controlBlock is memory shared with the preloaded library in each process of one server.
type controlBlock struct {
	clockOffset atomic.Int64 // in nanoseconds
	diskFull    atomic.Int64 // 0 or 1
}

// compilePreloadLibrary returns the contents of the shared library.
var compilePreloadLibrary = sync.OnceValues(func() ([]byte, error) {
	directory, err := os.MkdirTemp("", "pgcluster-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(directory)
	path := filepath.Join(directory, "preload.so")
	compiler := exec.Command("cc", "-shared", "-fPIC", "-o", path, "-x", "c", "-", "-ldl")
	compiler.Stdin = strings.NewReader(preloadSource)
	if output, err := compiler.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("compile preload.c: %w\n%s", err, output)
	}
	return os.ReadFile(path)
})

// installPreloadLibrary writes the library and its control file to directory. It returns the
// control block and the environment variables that load the library.
func installPreloadLibrary(t testing.TB, directory string) (*controlBlock, []string) {
	t.Helper()
	library, err := compilePreloadLibrary()
	requireNoError(t, err)
	libraryPath, controlPath := filepath.Join(directory, "preload.so"), filepath.Join(directory, "control")
	const size = int(unsafe.Sizeof(controlBlock{}))
	requireNoError(t, os.WriteFile(libraryPath, library, 0o600))
	requireNoError(t, os.WriteFile(controlPath, make([]byte, size), 0o600))
	// Under root, PostgreSQL runs as another user.
	for _, path := range []string{directory, libraryPath, controlPath} {
		requireNoError(t, os.Chmod(path, 0o755))
	}

	file, err := os.OpenFile(controlPath, os.O_RDWR, 0)
	requireNoError(t, err)
	defer file.Close()
	memory, err := syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, syscall.Munmap(memory)) })
	return (*controlBlock)(unsafe.Pointer(&memory[0])), []string{"LD_PRELOAD=" + libraryPath, "PGCLUSTER_CONTROL=" + controlPath}
}
