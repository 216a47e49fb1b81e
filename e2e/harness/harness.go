// Package harness runs Hookline for end-to-end tests: in the test's process or
// as a binary, on real PostgreSQL and NATS, with receivers on loopback. A
// package that uses it calls [Main] from its TestMain.
package harness

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/pgtest"
)

// The keys of every server that the harness starts.
const (
	OperatorKey   = "an-operator-key-that-is-only-for-tests"
	EncryptionKey = "YW4gZW5jcnlwdGlvbiBrZXkgb25seSBmb3IgdGVzdHM="
)

// WaitTimeout bounds every wait. It is long because the machine may be under load.
const WaitTimeout = 60 * time.Second

// tempDirectory holds built binaries and race reports until Main returns.
var tempDirectory string

// Main runs a package's tests against one shared PostgreSQL server and returns the exit code.
func Main(m *testing.M) int {
	var err error
	if tempDirectory, err = os.MkdirTemp("", "hookline-e2e-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(tempDirectory)
	// Some tests run the binary as another user, who must be able to execute it and to write race reports.
	if err := os.Chmod(tempDirectory, os.ModeSticky|0o777); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	// Most tests block on timers and sockets, so the default parallelism can exceed the CPU count.
	_ = flag.Set("test.parallel", "8")
	return pgtest.Main(m)
}

// WaitUntil polls condition until it returns true. After [WaitTimeout] it fails
// the test with description.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	timeout := time.After(WaitTimeout)
	for interval := time.Millisecond; !condition(); interval = min(2*interval, 100*time.Millisecond) {
		select {
		case <-time.After(interval):
		case <-timeout:
			t.Fatalf("timed out after %v waiting until %s", WaitTimeout, description)
		}
	}
}
