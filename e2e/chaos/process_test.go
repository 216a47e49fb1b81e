package chaos

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

// A node is a cluster member that can be stopped, frozen and restarted. Its methods may be called
// from any goroutine, but not concurrently.
type node interface {
	start()
	stop(syscall.Signal)
	freeze() (resume func())
}

// A process is a node that consists of a single OS process.
type process struct {
	t          *testing.T
	name       string
	newCommand func() *exec.Cmd
	address    string            // the process is ready once this address accepts connections
	output     harness.LogBuffer // accumulated across restarts

	running *exec.Cmd
	exited  chan struct{}
}

// newProcess returns a process that is not yet started. It is killed when the test ends.
func newProcess(t *testing.T, name, address string, command func() *exec.Cmd) *process {
	p := &process{t: t, name: name, address: address, newCommand: command}
	t.Cleanup(func() {
		p.stop(syscall.SIGKILL)
		os.WriteFile(filepath.Join(t.ArtifactDir(), name+".log"), []byte(p.output.String()), 0o600) // kept by go test -artifacts
		if t.Failed() {
			t.Logf("the end of the output of %s:\n%s", name, p.output.Tail())
		}
	})
	return p
}

// start relaunches the process until it listens, like a supervisor, because Hookline exits at
// startup if its database is unavailable.
func (p *process) start() {
	started := pollUntil(p.t, p.name+" has started", func() bool {
		if p.running == nil || isClosed(p.exited) {
			p.launch()
		}
		conn, err := net.Dial("tcp", p.address)
		if err == nil {
			conn.Close()
		}
		return err == nil
	})
	if !started {
		p.stop(syscall.SIGKILL)
	}
}

func (p *process) launch() {
	command, exited := p.newCommand(), make(chan struct{})
	command.Stdout, command.Stderr = &p.output, &p.output
	if err := command.Start(); err != nil {
		p.t.Errorf("start %s: %v", p.name, err)
		return
	}
	p.running, p.exited = command, exited
	go func() {
		command.Wait()
		close(exited)
	}()
}

func (p *process) stop(signal syscall.Signal) {
	if p.running == nil {
		return
	}
	if isClosed(p.exited) && p.t.Context().Err() == nil {
		p.t.Errorf("%s exited unexpectedly: %v", p.name, p.running.ProcessState)
	}
	p.running.Process.Signal(signal)
	if !pollUntil(p.t, p.name+" has stopped", func() bool { return isClosed(p.exited) }) {
		p.running.Process.Kill()
	}
	p.running = nil
}

func (p *process) freeze() (resume func()) {
	if p.running == nil {
		return func() {}
	}
	p.running.Process.Signal(syscall.SIGSTOP)
	return func() { p.running.Process.Signal(syscall.SIGCONT) }
}

// pollUntil is like harness.WaitUntil, but may be called from any goroutine. It reports whether
// condition became true.
func pollUntil(t testing.TB, description string, condition func() bool) bool {
	for deadline := time.Now().Add(harness.WaitTimeout); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("timed out after %v waiting until %s", harness.WaitTimeout, description)
			return false
		}
	}
	return true
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// An addressAllocator allocates loopback addresses that remain free while a node restarts, because
// their ports are below the kernel's ephemeral range.
type addressAllocator struct{ port int }

func (a *addressAllocator) allocate(t *testing.T) string {
	if a.port == 0 {
		a.port = 20_000 + rand.IntN(10_000)
	}
	for range 100 {
		a.port++
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", a.port)); err == nil {
			listener.Close()
			return listener.Addr().String()
		}
	}
	t.Fatalf("no free port among the 100 up to %d", a.port)
	return ""
}
