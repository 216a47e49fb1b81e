package embedded

import (
	"bytes"
	"fmt"
	"log/slog"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A process is a child that cannot outlive Hookline.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error // set once done is closed
}

// startProcess runs cmd in a separate process group, so that Ctrl-C does not
// signal it. The group leader is a watchdog shell that reads a pipe from this
// process, and sends SIGINT to the group at EOF. Unlike Pdeathsig, this also works
// on macOS, and does not trigger when only the parent thread exits.
func startProcess(cmd *exec.Cmd, log *slog.Logger) (*process, error) {
	watchdog := exec.Command("/bin/sh", "-c", "read -r _; kill -INT 0", "hookline-watchdog")
	watchdog.Dir, watchdog.Env = "/", []string{}
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	watchdogStdin, err := watchdog.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := watchdog.Start(); err != nil {
		return nil, err
	}
	stopWatchdog := func() {
		watchdogStdin.Close()
		_ = watchdog.Wait()
	}

	output := &outputLogger{log: log}
	cmd.Stdout, cmd.Stderr = output, output
	cmd.WaitDelay = time.Second // orphans of a killed child may keep the output pipe open
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pgid = true, watchdog.Process.Pid
	if err := cmd.Start(); err != nil {
		stopWatchdog()
		return nil, err
	}
	p := &process{cmd: cmd, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		if err := cmd.Wait(); err != nil {
			p.err = fmt.Errorf("%s: %w\n%s", cmd.Path, err, output.getTail())
		}
		stopWatchdog()
	}()
	return p, nil
}

// stop sends SIGINT, SIGQUIT and SIGKILL, 20 s apart, until the process exits,
// and returns its exit error. To PostgreSQL the first two mean fast and immediate shutdown.
func (p *process) stop() error {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL} {
		_ = p.cmd.Process.Signal(signal)
		select {
		case <-p.done:
			return p.err
		case <-time.After(20 * time.Second):
		}
	}
	return fmt.Errorf("%s did not exit after SIGKILL", p.cmd.Path)
}

// An outputLogger logs a child's output, and keeps the last 8 lines for error messages.
type outputLogger struct {
	log *slog.Logger

	mu        sync.Mutex
	lastLines []string
}

func (l *outputLogger) Write(output []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for raw := range bytes.Lines(output) {
		line := string(bytes.TrimSpace(raw))
		if line == "" {
			continue
		}
		if strings.HasPrefix(line, "PANIC:") || strings.Contains(line, "was terminated by signal") {
			l.log.Error("postgres", "output", line)
		} else {
			l.log.Debug("postgres", "output", line)
		}
		l.lastLines = append(l.lastLines[max(0, len(l.lastLines)-7):], line)
	}
	return len(output), nil
}

func (l *outputLogger) getTail() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(l.lastLines, "\n")
}
