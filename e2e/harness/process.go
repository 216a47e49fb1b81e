package harness

import (
	"os/exec"
	"regexp"
	"syscall"
	"testing"
)

// A Process is a running command.
type Process struct {
	Output *LogBuffer // standard output and error
	Cmd    *exec.Cmd
	exited chan struct{}
}

// Spawn starts command and kills it when the test ends. If the test fails, the end of the output is logged.
func Spawn(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Output: new(LogBuffer), Cmd: command, exited: make(chan struct{})}
	command.Stdout, command.Stderr = p.Output, p.Output
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = command.Wait() // Stop reports the exit code.
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Stop(syscall.SIGKILL)
		if t.Failed() {
			t.Logf("output of %v (tail):\n%s", command.Args[1:], p.Output.Tail())
		}
	})
	return p
}

// Stop sends signal to the process, waits for it to exit, and returns its exit code.
func (p *Process) Stop(signal syscall.Signal) int {
	_ = p.Cmd.Process.Signal(signal) // The process may already have exited.
	<-p.exited
	return p.Cmd.ProcessState.ExitCode()
}

// WaitForOutput waits until the output matches the regular expression pattern,
// and returns the match and its submatches.
func (p *Process) WaitForOutput(t testing.TB, pattern string) (submatches []string) {
	t.Helper()
	expression := regexp.MustCompile(pattern)
	WaitUntil(t, "the output matches "+pattern, func() bool {
		select {
		case <-p.exited:
			if !expression.MatchString(p.Output.String()) {
				t.Fatalf("the process exited before its output matched %s", pattern)
			}
		default:
		}
		submatches = expression.FindStringSubmatch(p.Output.String())
		return submatches != nil
	})
	return submatches
}

// WaitForURL waits until the server is listening, and returns its base URL.
func (p *Process) WaitForURL(t testing.TB) string {
	t.Helper()
	return p.WaitForOutput(t, `is listening on (\S+)\n`)[1]
}
