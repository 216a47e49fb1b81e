package harness

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

// A failureRecorder is a testing.TB that records failures instead of reporting them.
type failureRecorder struct {
	testing.TB
	failures strings.Builder
}

func (r *failureRecorder) Error(args ...any) { fmt.Fprintln(&r.failures, args...) }

func (r *failureRecorder) Errorf(format string, args ...any) { r.Error(fmt.Sprintf(format, args...)) }

func (r *failureRecorder) Fatal(args ...any) {
	r.Error(args...)
	runtime.Goexit()
}

// recordFailures runs test and its cleanup functions, and returns their failure messages.
func recordFailures(t *testing.T, test func(testing.TB)) string {
	var recorder failureRecorder
	t.Run("recorded", func(t *testing.T) {
		recorder.TB = t
		var wg sync.WaitGroup
		wg.Go(func() { test(&recorder) }) // Fatal exits this goroutine only.
		wg.Wait()
	})
	return recorder.failures.String()
}
