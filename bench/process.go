package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// newCommand returns a hookline command with the variables in env. It inherits no HOOKLINE_ or
// OTEL_ variables.
func (t *trial) newCommand(ctx context.Context, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, t.binaryPath, args...)
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "HOOKLINE_") || strings.HasPrefix(variable, "OTEL_")
	})
	cmd.Env, cmd.Stderr = append(cmd.Env, env...), os.Stderr
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, progressTimeout
	return cmd
}

// A process is a running hookline serve, api or dispatch.
type process struct {
	t               *trial
	role            string
	pid             int
	url, metricsURL string
	stop            func() // waits for the process to exit; idempotent
}

// startProcess returns once the process is listening. An unexpected exit fails the trial.
func (t *trial) startProcess(role string, env []string) *process {
	// The process must outlive the trial's context, because its profile is collected during
	// cleanup.
	ctx, cancel := context.WithCancel(context.Background())
	t.addCleanup(cancel)
	cmd := t.newCommand(ctx, env, role, "--listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0", "--log-level=warn")
	output, err := cmd.StdoutPipe()
	t.failOnError(err)
	t.failOnError(cmd.Start())

	p := &process{t: t, role: role, pid: cmd.Process.Pid}
	listening, exited := make(chan struct{}), make(chan struct{})
	p.stop = func() { cancel(); <-exited }
	t.addCleanup(p.stop)
	go func() {
		defer close(exited)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if _, url, ok := strings.Cut(lines.Text(), " is listening on "); ok {
				p.url = url
			} else if words := strings.Fields(lines.Text()); len(words) == 2 && words[0] == "Metrics" {
				p.metricsURL = words[1]
				close(listening)
			}
		}
		_ = cmd.Wait() // The exit status is reported from ProcessState.
		if ctx.Err() == nil {
			t.fail(fmt.Errorf("hookline %s exited unexpectedly: %s", role, cmd.ProcessState))
		}
	}()
	select {
	case <-listening:
	case <-t.ctx.Done():
		t.failOnError(t.ctx.Err())
	}
	return p
}

// startCPUProfile profiles the process until the end of the trial, and then saves the profile.
func (p *process) startCPUProfile() {
	t := p.t
	t.failOnError(os.MkdirAll(t.profileDirectory, 0o750))
	request, err := http.NewRequestWithContext(t.ctx, http.MethodGet,
		strings.TrimSuffix(p.metricsURL, "/metrics")+"/debug/pprof/profile?seconds=3600", nil)
	t.failOnError(err)
	conn, err := new(net.Dialer).DialContext(t.ctx, "tcp", request.Host)
	t.failOnError(err)
	t.addCleanup(func() {
		defer conn.Close()
		path := filepath.Join(t.profileDirectory, strings.ReplaceAll(t.name, "/", "-")+"."+p.role+".pprof")
		if err := finishProfile(conn.(*net.TCPConn), path); err != nil {
			fmt.Fprintf(os.Stderr, "bench: save %s: %v\n", path, err)
		}
	})
	t.failOnError(request.Write(conn))
}

// finishProfile half-closes conn. That cancels the request, which ends the profile early, while the
// response can still be read.
func finishProfile(conn *net.TCPConn, path string) error {
	if err := conn.CloseWrite(); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	profile, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	} else if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, profile)
	}
	return os.WriteFile(path, profile, 0o600)
}
