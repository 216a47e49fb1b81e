package expression

import (
	"context"
	"strings"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/hookline/hookline/internal/cpu"
	"github.com/hookline/hookline/internal/event"
)

// An evaluation first runs uninterrupted under a low cost limit. If it exceeds that, it starts
// again as an exclusive task, which pauses for its meter after each pauseInterval of cost.
const (
	quickBudget            = 128 << 10
	quickBudgetPerDataByte = 2
	pauseInterval          = 64 << 10
)

// A Result is the outcome of a condition for one event. It depends on nothing else.
type Result struct {
	IsMatch bool
	// Failure names the error that ended the evaluation, and contains no event data.
	// It is empty for a missing field, which only means that the event does not match.
	Failure string
}

// Evaluate evaluates the condition for e, and charges the time to meter. It fails only when ctx ends.
func (c *Condition) Evaluate(ctx context.Context, meter *cpu.Meter, e *event.Event) (Result, error) {
	if c == nil {
		return Result{IsMatch: true}, nil
	}
	start := time.Now()
	result, isOverLimit := c.run(e, costBudget{limit: quickBudget + quickBudgetPerDataByte*len(e.Data)})
	if err := meter.Charge(ctx, time.Since(start)); err != nil || !isOverLimit {
		return result, err
	}
	return c.evaluateExclusively(ctx, meter, e)
}

func (c *Condition) evaluateExclusively(ctx context.Context, meter *cpu.Meter, e *event.Event) (result Result, err error) {
	limit := baseBudget + budgetPerDataByte*len(e.Data) // Cost is in bytes, so this also estimates memory.
	err = meter.RunExclusive(ctx, limit, func() (err error) {
		resumedAt := time.Now()
		pause := func() bool {
			if err == nil {
				err = meter.Charge(ctx, time.Since(resumedAt))
			}
			resumedAt = time.Now()
			return err == nil
		}
		result, _ = c.run(e, costBudget{limit: limit, pause: pause})
		pause()
		return err
	})
	return result, err
}

func (c *Condition) run(e *event.Event, budget costBudget) (_ Result, isOverLimit bool) {
	bindings := &activation{event: e, data: lazyObject{raw: e.Data}, budget: budget}
	value, _, err := c.program.Eval(bindings)
	if bindings.budget.used > budget.limit {
		return Result{Failure: "cost limit exceeded"}, true
	}
	return newResult(value, err), false
}

// failures maps a part of each of CEL's error messages to a description. The messages themselves may quote event data.
var failures = []struct{ pattern, description string }{
	{"no such overload", "no such overload (an operator or function received a value of the wrong type, or null)"},
	{"expected iterable", "a macro received a value that is neither a list nor a map"},
	{"division by zero", "division by zero"},
	{"overflow", "overflow (a number, timestamp or duration is out of range)"},
	{"index", "invalid or out-of-bounds list index"},
	{"time zone", "unknown time zone"},
	{"timestamp", "invalid timestamp"},
	{"conver", "type conversion error"},
}

func newResult(value ref.Val, err error) Result {
	if err == nil {
		if isMatch, ok := value.(types.Bool); ok {
			return Result{IsMatch: bool(isMatch)}
		}
		return Result{Failure: "the result is not a boolean"}
	}
	message, _, _ := strings.Cut(err.Error(), `"`)
	if strings.HasPrefix(message, "no such key") { // CEL does not export the type of this error.
		return Result{}
	}
	for _, failure := range failures {
		if strings.Contains(message, failure.pattern) {
			return Result{Failure: failure.description}
		}
	}
	return Result{Failure: "a function received an invalid argument"}
}
