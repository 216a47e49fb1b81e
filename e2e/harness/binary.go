package harness

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

const modulePath = "github.com/hookline/hookline"

// builds maps a package directory to its memoized build, a func() (string, error).
var builds sync.Map

// BuildBinary compiles the main package in packageDirectory, such as
// "cmd/hookline", once per test binary, and returns the executable's path. The
// race detector is enabled if it is enabled in the test binary.
func BuildBinary(t testing.TB, packageDirectory string) string {
	t.Helper()
	build, _ := builds.LoadOrStore(packageDirectory, sync.OnceValues(func() (string, error) { return compile(packageDirectory) }))
	executable, err := build.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return executable
}

func compile(packageDirectory string) (executable string, err error) {
	executable = filepath.Join(tempDirectory, strings.ReplaceAll(packageDirectory, "/", "-"))
	command := exec.Command("go", "build", fmt.Sprint("-race=", raceEnabled), "-o", executable, path.Join(modulePath, packageDirectory))
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", packageDirectory, err, output)
	}
	return executable, nil
}

// DetectRaces fails the test, during cleanup, if the process of command has
// reported a data race. Call it after setting command.Env and before starting
// command. The detector writes each report to a file as the race occurs, so the
// check also covers a process that is killed or whose output is discarded.
func DetectRaces(t testing.TB, command *exec.Cmd) {
	reportPrefix := filepath.Join(tempDirectory, "race-"+rand.Text())
	// By default, a binary with the race detector sleeps for one second before it exits.
	command.Env = append(command.Environ(), fmt.Sprintf("GORACE=log_path=%q atexit_sleep_ms=0", reportPrefix))
	t.Cleanup(func() {
		reportPaths, err := filepath.Glob(reportPrefix + ".*") // The suffix is the process ID.
		if err != nil {
			t.Errorf("list race reports: %v", err)
		}
		for _, reportPath := range reportPaths {
			report, err := os.ReadFile(reportPath)
			if err != nil {
				t.Errorf("read race report: %v", err)
			}
			t.Errorf("%v reported a data race:\n%s", command.Args, report)
		}
	})
}

// NewCommand returns a command that runs hookline with args under [DetectRaces].
// Its environment is this process's, without the HOOKLINE_ variables and GOGC,
// plus the "NAME=value" entries of env.
func NewCommand(t testing.TB, env []string, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.CommandContext(t.Context(), BuildBinary(t, "cmd/hookline"), args...)
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "HOOKLINE_") || strings.HasPrefix(variable, "GOGC=")
	})
	command.Env = slices.Concat(inherited, env)
	DetectRaces(t, command)
	return command
}

// BuildEnv returns the environment variables of a server that uses databaseURL
// and natsURL, listens on a free port and may deliver to loopback addresses.
func BuildEnv(databaseURL, natsURL string) []string {
	return []string{
		"HOOKLINE_DATABASE_URL=" + databaseURL, "HOOKLINE_NATS_URL=" + natsURL, "HOOKLINE_DATABASE_CONNECTIONS=8",
		"HOOKLINE_OPERATOR_KEY=" + OperatorKey, "HOOKLINE_ENCRYPTION_KEY=" + EncryptionKey,
		"HOOKLINE_LISTEN=127.0.0.1:0", "HOOKLINE_ALLOWED_NETWORKS=127.0.0.0/8",
	}
}
