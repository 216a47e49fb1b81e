package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// progressTimeout is the maximum time to wait without progress.
const progressTimeout = time.Minute

// A trial is one run of a scenario. Like testing.T.Fatal, its first failure ends it, so scenarios
// do not propagate errors.
type trial struct {
	options
	name         string
	ctx          context.Context
	fail         context.CancelCauseFunc // fails the trial without ending the calling goroutine
	measurements []measurement
	cleanups     []func()
}

func runTrial(ctx context.Context, o options, s scenario) ([]measurement, error) {
	t := &trial{options: o, name: s.name}
	t.ctx, t.fail = context.WithCancelCause(ctx)
	t.runConcurrently(func() { s.run(t) })
	err := context.Cause(t.ctx)
	t.fail(nil)
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
	return t.measurements, err
}

// failOnError fails the trial and ends the calling goroutine, unless err is nil.
func (t *trial) failOnError(err error) {
	if err != nil {
		t.fail(err)
		runtime.Goexit()
	}
}

func (t *trial) fatalf(format string, args ...any) { t.failOnError(fmt.Errorf(format, args...)) }

func (t *trial) report(measurements ...measurement) {
	t.measurements = append(t.measurements, measurements...)
}

// addCleanup registers f to run after the trial's context is canceled, in last-in, first-out order.
func (t *trial) addCleanup(f func()) { t.cleanups = append(t.cleanups, f) }

// scaleCount multiplies size by the -scale flag. The result is at least 1.
func (t *trial) scaleCount(size int) int { return max(1, int(float64(size)*t.scale)) }

func (t *trial) createTempDir() string {
	dir, err := os.MkdirTemp("", "hookline-bench-")
	t.failOnError(err)
	t.addCleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (t *trial) sleep(d time.Duration) {
	time.Sleep(d)
	t.failOnError(t.ctx.Err())
}

// waitForCount polls count until it reaches expected. It fails the trial if count is unchanged for
// progressTimeout.
func (t *trial) waitForCount(description string, expected int, interval time.Duration, count func() int) {
	last, lastProgress := 0, time.Now()
	for n := count(); n < expected; n = count() {
		if n != last {
			last, lastProgress = n, time.Now()
		} else if time.Since(lastProgress) > progressTimeout {
			t.fatalf("wait for %s: no progress for %v at %d of %d", description, progressTimeout, n, expected)
		}
		t.sleep(interval)
	}
}

// runConcurrently runs each task in its own goroutine and waits for all of them.
func (t *trial) runConcurrently(tasks ...func()) {
	var group sync.WaitGroup
	for _, task := range tasks {
		group.Go(task)
	}
	group.Wait()
}

// runWorkerPool calls runJob for the jobs 0 to jobCount-1, in order, from workerCount goroutines.
func (t *trial) runWorkerPool(workerCount, jobCount int, runJob func(worker, job int)) {
	var next atomic.Int64
	tasks := make([]func(), workerCount)
	for worker := range tasks {
		tasks[worker] = func() {
			for job := int(next.Add(1) - 1); job < jobCount; job = int(next.Add(1) - 1) {
				runJob(worker, job)
			}
		}
	}
	t.runConcurrently(tasks...)
	t.failOnError(t.ctx.Err())
}

// timeCalls makes count sequential calls and returns the duration of each.
func timeCalls(count int, call func()) []time.Duration {
	samples := make([]time.Duration, count)
	for i := range samples {
		start := time.Now()
		call()
		samples[i] = time.Since(start)
	}
	return samples
}
