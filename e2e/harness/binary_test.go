package harness

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestRaceInKilledProcessFailsTestWhenDetectorIsEnabled(t *testing.T) {
	executable := BuildBinary(t, "e2e/harness/testdata/datarace")
	failures := recordFailures(t, func(t testing.TB) {
		command := exec.CommandContext(t.Context(), executable)
		DetectRaces(t, command)
		process := Spawn(t, command)
		process.WaitForOutput(t, "done")
		process.Stop(syscall.SIGKILL)
	})
	if reported := strings.Contains(failures, "WARNING: DATA RACE"); reported != raceEnabled {
		t.Errorf("race reported = %t, expected %t; failures: %q", reported, raceEnabled, failures)
	}
}
