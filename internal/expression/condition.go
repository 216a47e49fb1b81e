// Package expression compiles and evaluates CEL expressions over events, within a cost limit.
package expression

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/interpreter"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/cpu"
	"github.com/hookline/hookline/internal/event"
)

// MaxConditionLength is the maximum length of a condition, in characters.
const MaxConditionLength = 2048

// A Condition is a CEL expression over an event's type, data, object, collection
// and tags. It is safe for concurrent use.
type Condition struct {
	program cel.Program
	source  string
	fields  []event.FieldPath
}

// conditionEnv is built lazily, so that a server without conditions does not initialize CEL.
var conditionEnv = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(append(declareMixedArithmetic(),
		cel.Variable("type", cel.StringType),
		cel.Variable("data", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("object", cel.DynType),
		cel.Variable("collection", cel.StringType),
		cel.Variable("tags", cel.ListType(cel.StringType)),
		chargeDeclaration,
		orderDeclaration,
		cel.CrossTypeNumericComparisons(true),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
	)...)
})

// Compile type-checks and compiles source, and charges the time to meter. For a blank
// source it returns a nil Condition, which matches every event.
func Compile(ctx context.Context, meter *cpu.Meter, source string) (c *Condition, err error) {
	err = meter.RunExclusive(ctx, 0, func() error {
		start := time.Now()
		c, err = compileCondition(source)
		return cmp.Or(meter.Charge(ctx, time.Since(start)), err)
	})
	return c, err
}

func compileCondition(source string) (*Condition, error) {
	switch {
	case strings.TrimSpace(source) == "":
		return nil, nil
	case utf8.RuneCountInString(source) > MaxConditionLength:
		return nil, apierror.Invalid("condition", "the condition is too long; the limit is %d characters", MaxConditionLength)
	case !utf8.ValidString(source) || strings.ContainsRune(source, 0):
		return nil, apierror.Invalid("condition", "the condition must be UTF-8 text without NUL characters")
	}
	env, err := conditionEnv()
	if err != nil {
		return nil, fmt.Errorf("set up CEL: %w", err)
	}
	checked, issues := checkCondition(env, source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		message := first.Message
		if strings.HasPrefix(message, "undeclared reference") {
			message = strings.TrimSuffix(message, " (in container '')") + "; the variables are type, data, object, collection and tags"
		}
		return nil, apierror.Invalid("condition", "the condition is invalid at line %d, column %d: %s",
			max(first.Location.Line(), 1), max(first.Location.Column(), 0)+1, message)
	}
	root := checked.NativeRep().Expr()
	if root.AsCall().FunctionName() == overloads.TypeConvertDyn && isArithmetic(root.AsCall().Args()[0]) {
		return nil, apierror.Invalid("condition", "the condition must be boolean, such as data.amount > 1000, but it is an arithmetic expression")
	}
	if result := checked.OutputType(); !result.IsAssignableType(cel.BoolType) {
		return nil, apierror.Invalid("condition", "the condition must be boolean, such as data.amount > 1000, but its type is %s", result)
	}
	program, err := buildMeteredProgram(env, source)
	if err != nil {
		return nil, apierror.Invalid("condition", "the condition is invalid: %v", err)
	}
	return &Condition{program: program, source: source, fields: collectFields(root)}, nil
}

// Source returns the text from which the condition was compiled.
func (c *Condition) Source() string { return c.source }

func checkCondition(env *cel.Env, source string) (*cel.Ast, *cel.Issues) {
	parsed, issues := env.Parse(source)
	if issues.Err() == nil {
		issues = checkTypeComplexity(parsed)
	}
	if issues.Err() != nil {
		return nil, issues
	}
	eraseArithmeticTypes(parsed)
	return env.Check(parsed)
}

// buildMeteredProgram parses source again, so that type errors never show the inserted metering calls.
func buildMeteredProgram(env *cel.Env, source string) (cel.Program, error) {
	parsed, issues := env.Parse(source)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	metering, err := addCostMetering(parsed)
	if err != nil {
		return nil, err
	}
	eraseArithmeticTypes(parsed)
	orderMacroRanges(parsed)
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	return env.Program(checked, metering, cel.CustomDecoratorV2(decorateArithmetic), cel.EvalOptions(cel.OptOptimize))
}

// activation binds the CEL variables to one event for one evaluation.
type activation struct {
	event  *event.Event
	data   lazyObject
	budget costBudget
}

func (a *activation) ResolveName(name string) (any, bool) {
	switch e := a.event; name {
	case budgetVariable:
		return &a.budget, true
	case "type":
		return types.String(e.Type), true
	case "data":
		return &a.data, true
	case "object":
		if e.Object == nil {
			return types.NullValue, true
		}
		return map[string]string{"type": e.Object.Type, "id": e.Object.ID}, true
	case "collection":
		return types.String(e.Collection), true
	case "tags":
		return e.Tags, true
	default:
		return nil, false
	}
}

func (*activation) Parent() interpreter.Activation { return nil }
