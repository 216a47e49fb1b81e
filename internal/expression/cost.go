package expression

import (
	"errors"
	"fmt"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// An evaluation is charged each operand's size in bytes before the operand is used.
// CEL's built-in cost limit charges after a call and counts only a value's top level,
// so one comparison of deeply nested lists could run for hours.
const (
	baseBudget         = 1 << 20
	budgetPerDataByte  = 64
	scalarSize         = 8
	timeZoneCostFactor = 1000 // a named time zone is loaded from a file
	maxPatternSize     = 2000 // instructions of a compiled regular expression

	// These are not valid CEL identifiers, so a condition cannot refer to them.
	chargeFunction = "@charge"
	budgetVariable = "@budget"
)

var chargeDeclaration = cel.Function(chargeFunction,
	cel.Overload("charge", []*cel.Type{cel.TypeParamType("T")}, cel.TypeParamType("T"), cel.LateFunctionBinding()))

// A costBudget tracks the cost of one evaluation.
type costBudget struct {
	used, limit int

	pause    func() (shouldContinue bool) // optional; called after each pauseInterval of cost
	pausedAt int                          // the value of used at the last call
}

// spend reports whether the evaluation may continue.
func (b *costBudget) spend(cost int) bool {
	if b.used += cost; b.used > b.limit {
		return false
	}
	if b.pause == nil || b.used-b.pausedAt < pauseInterval {
		return true
	}
	b.pausedAt = b.used
	return b.pause()
}

// A costFunc returns the cost of one operand.
type costFunc func(ref.Val) int

// A costMeter wraps a parsed condition's operands in calls to chargeFunction.
type costMeter struct {
	sourceLen int
	wrapper   *callWrapper
	costFuncs map[int64]costFunc // by the ID of the call
	err       error
}

// addCostMetering rewrites parsed, and returns the option that its program needs.
func addCostMetering(parsed *cel.Ast) (cel.ProgramOption, error) {
	tree := parsed.NativeRep()
	m := &costMeter{sourceLen: len(parsed.Source().Content()), wrapper: newCallWrapper(tree), costFuncs: map[int64]costFunc{}}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(m.visit))
	return cel.CustomDecoratorV2(m.decorate), m.err
}

func (m *costMeter) visit(e ast.Expr) {
	switch e.Kind() {
	case ast.ComprehensionKind:
		// Each iteration is charged the length of the source, which covers its literals and operators.
		m.charge(e.AsComprehension().LoopCondition(), func(ref.Val) int { return m.sourceLen })
	case ast.ListKind:
		m.chargeEach(estimateSize, e.AsList().Elements()...)
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			m.chargeEach(estimateSize, entry.AsMapEntry().Value())
		}
	case ast.CallKind:
		m.visitCall(e.AsCall())
	}
}

func (m *costMeter) visitCall(call ast.CallExpr) {
	operands := call.Args()
	if call.IsMemberFunction() {
		operands = append([]ast.Expr{call.Target()}, operands...)
	}
	switch name := call.FunctionName(); name {
	case operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot, operators.Conditional, operators.NotStrictlyFalse:
	case operators.Index:
		m.chargeEach(estimateSize, operands[1])
	case operators.In:
		m.chargeEach(estimateSize, operands[0])
		m.chargeEach(estimateSizeUnless[traits.Mapper], operands[1])
	case overloads.Size:
		m.chargeEach(estimateSizeUnless[traits.Iterable], operands...)
	case overloads.Matches:
		m.chargeMatch(operands[0], operands[1])
	default:
		m.chargeEach(estimateSize, operands...)
		if strings.HasPrefix(name, "get") && len(operands) == 2 {
			m.charge(operands[1], func(v ref.Val) int { return timeZoneCostFactor * estimateSize(v) })
		}
	}
}

func (m *costMeter) chargeMatch(text, pattern ast.Expr) {
	literal, ok := pattern.AsLiteral().(types.String)
	if !ok {
		m.err = errors.New("the pattern of matches must be a string literal")
		return
	}
	size, err := types.RegexProgramSize(string(literal))
	if err != nil || size > maxPatternSize {
		m.err = fmt.Errorf("the pattern %.60q is too complex; the limit is %d compiled instructions", string(literal), maxPatternSize)
	}
	m.charge(text, func(v ref.Val) int { return size * estimateSize(v) })
}

// chargeEach skips literals, and lists whose elements are already charged:
// CEL appends in place only while a macro's step keeps the form list + [element].
func (m *costMeter) chargeEach(cost costFunc, operands ...ast.Expr) {
	for _, operand := range operands {
		if kind := operand.Kind(); kind != ast.LiteralKind && kind != ast.ListKind && !strings.HasPrefix(operand.AsIdent(), "@") {
			m.charge(operand, cost)
		}
	}
}

func (m *costMeter) charge(operand ast.Expr, cost costFunc) {
	innerID := m.wrapper.wrap(operand, chargeFunction)
	m.costFuncs[innerID] = m.costFuncs[operand.ID()] // an operand may be charged twice
	m.costFuncs[operand.ID()] = cost
}

func (m *costMeter) decorate(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	if call, ok := step.(interpreter.InterpretableCall); ok && call.Function() == chargeFunction {
		return &costNode{id: call.ID(), operand: call.Args()[0], cost: m.costFuncs[call.ID()]}, nil
	}
	return step, nil
}

// A costNode evaluates an operand and charges its cost to the budget.
type costNode struct {
	id      int64
	operand interpreter.InterpretableV2
	cost    costFunc
}

func (n *costNode) ID() int64 { return n.id }

func (n *costNode) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	return n.chargeCost(frame, n.operand.Exec(frame))
}

func (n *costNode) Eval(bindings interpreter.Activation) ref.Val {
	return n.chargeCost(bindings, n.operand.Eval(bindings))
}

func (n *costNode) chargeCost(bindings interpreter.Activation, value ref.Val) ref.Val {
	found, _ := bindings.ResolveName(budgetVariable)
	if !found.(*costBudget).spend(n.cost(value)) {
		// CEL cancels an evaluation by this panic, which Program.Eval returns as an error.
		panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: "evaluation cancelled"})
	}
	return value
}

// estimateSize returns the approximate size of v in bytes, including nested values.
func estimateSize(v ref.Val) int {
	total := scalarSize
	switch v := v.(type) {
	case types.String:
		total += len(v)
	case types.Bytes:
		total += len(v)
	case *lazyObject:
		total += len(v.raw)
	case traits.Iterable:
		mapper, isMap := v.(traits.Mapper)
		for it := v.Iterator(); it.HasNext() == types.True; {
			next := it.Next()
			if total += estimateSize(next); isMap {
				total += estimateSize(mapper.Get(next))
			}
		}
	}
	return total
}

// estimateSizeUnless is the costFunc of an operation that takes constant time on a value of type T.
func estimateSizeUnless[T any](v ref.Val) int {
	if _, ok := v.(T); ok {
		return scalarSize
	}
	return estimateSize(v)
}
