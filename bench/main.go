// Command bench runs black-box benchmarks of the hookline binary on loopback, and prints a Markdown
// table. Each scenario starts a new server with default settings, and fails if an event is missing,
// duplicated or out of order. It requires Linux, because it reads memory and CPU time from /proc.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
)

type options struct {
	scenarioPattern, binaryPath, profileDirectory string
	scale                                         float64
	trialCount                                    int
	list, keep                                    bool
}

func main() {
	var o options
	flag.StringVar(&o.scenarioPattern, "run", "", "run the scenarios whose names match this `regexp`, and their baselines")
	flag.StringVar(&o.binaryPath, "binary", "", "measure the hookline at this `path` instead of building one")
	flag.StringVar(&o.profileDirectory, "profile", "", "save the server's CPU profile of each scenario in this `directory`")
	flag.Float64Var(&o.scale, "scale", 1, "multiply each scenario's size by this")
	flag.IntVar(&o.trialCount, "repeat", 1, "run each scenario this many times, and report medians")
	flag.BoolVar(&o.list, "list", false, "list the scenarios")
	flag.BoolVar(&o.keep, "keep", false, "seed the large scenario and keep its server running, under load, until interrupted")
	flag.Parse()

	debug.SetGCPercent(400) // The benchmark process shares the CPU with the server.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	if o.scale <= 0 || o.trialCount < 1 || flag.NArg() > 0 {
		return errors.New("-scale and -repeat must be positive, and positional arguments are not accepted: select scenarios with -run")
	}
	selected, err := selectScenarios(listScenarios(), o.scenarioPattern)
	if err != nil {
		return err
	}
	if o.list {
		for _, s := range selected {
			fmt.Printf("%-26s %s\n", s.name, s.description)
		}
		return nil
	}

	if o.binaryPath == "" {
		dir, err := os.MkdirTemp("", "hookline-bench-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		o.binaryPath = filepath.Join(dir, "hookline")
		if err := buildBinary(ctx, o.binaryPath); err != nil {
			return err
		}
	}
	if o.keep {
		if _, err := runTrial(ctx, o, scenario{name: "keep", run: serveLargeFixture}); ctx.Err() == nil {
			return err
		}
		return nil
	}
	return runScenarios(ctx, o, selected)
}

func buildBinary(ctx context.Context, path string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-o", path, "github.com/hookline/hookline/cmd/hookline")
	cmd.Env, cmd.Stderr = append(cmd.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("build hookline: %w", err)
	}
	return nil
}

// runScenarios continues after a failed scenario, so that one failure does not abort a long run.
func runScenarios(ctx context.Context, o options, selected []scenario) error {
	results := newTable(os.Stdout)
	var failed []string
	for _, s := range selected {
		measurements, err := runTrials(ctx, o, s)
		switch {
		case ctx.Err() != nil:
			return errors.New("interrupted")
		case err != nil:
			results.addFailure(s, err)
			failed = append(failed, s.name)
		default:
			results.addResults(s, measurements)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("FAILED: %s", strings.Join(failed, ", "))
	}
	return nil
}

func runTrials(ctx context.Context, o options, s scenario) (_ []measurement, err error) {
	trials := make([][]measurement, o.trialCount)
	for i := range trials {
		if trials[i], err = runTrial(ctx, o, s); err != nil {
			return nil, err
		}
	}
	return computeMedians(trials), nil
}
