package expression

import (
	"math"
	"math/big"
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

// JSON has one number type, and an encoder may write 101.0 as 101. CEL's operators reject mixed
// operands and truncate integer quotients, so they are replaced by ones that depend on values only.

// An operator is one arithmetic operation, for each representation of its operands.
type operator struct {
	applyInts    func(a, b types.Int) ref.Val // fails on overflow
	applyBigInts func(result, a, b *big.Int) *big.Int
	applyFloats  func(a, b float64) float64
}

var arithmeticOperators = map[string]operator{
	operators.Add:      {func(a, b types.Int) ref.Val { return a.Add(b) }, (*big.Int).Add, func(a, b float64) float64 { return a + b }},
	operators.Subtract: {func(a, b types.Int) ref.Val { return a.Subtract(b) }, (*big.Int).Sub, func(a, b float64) float64 { return a - b }},
	operators.Multiply: {func(a, b types.Int) ref.Val { return a.Multiply(b) }, (*big.Int).Mul, func(a, b float64) float64 { return a * b }},
	operators.Divide:   {func(a, b types.Int) ref.Val { return a.Divide(b) }, (*big.Int).Quo, func(a, b float64) float64 { return a / b }},
	operators.Modulo:   {func(a, b types.Int) ref.Val { return a.Modulo(b) }, (*big.Int).Rem, math.Mod},
}

// declareMixedArithmetic returns the overloads for the pairs of numeric types that CEL does not declare.
func declareMixedArithmetic() (options []cel.EnvOption) {
	numericTypes := []*cel.Type{cel.IntType, cel.UintType, cel.DoubleType}
	for name := range arithmeticOperators {
		for _, left := range numericTypes {
			for _, right := range numericTypes {
				if left != right || name == operators.Modulo && left == cel.DoubleType {
					options = append(options, cel.Function(name, cel.Overload(left.String()+name+right.String(), []*cel.Type{left, right}, cel.DynType)))
				}
			}
		}
	}
	return options
}

// isArithmetic excludes the steps of macros, which must keep their form.
func isArithmetic(e ast.Expr) bool {
	_, found := arithmeticOperators[e.AsCall().FunctionName()]
	return found && !strings.HasPrefix(e.AsCall().Args()[0].AsIdent(), "@")
}

// eraseArithmeticTypes wraps each operation in dyn(), because the type of its result depends on the operands' values.
func eraseArithmeticTypes(parsed *cel.Ast) {
	tree := parsed.NativeRep()
	wrapper := newCallWrapper(tree)
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if isArithmetic(e) {
			wrapper.wrap(e, overloads.TypeConvertDyn)
		}
	}))
}

func decorateArithmetic(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	if call, ok := step.(interpreter.InterpretableCall); ok {
		if op, found := arithmeticOperators[call.Function()]; found {
			return &arithmeticNode{id: call.ID(), name: call.Function(), operator: op, left: call.Args()[0], right: call.Args()[1]}, nil
		}
	}
	return step, nil
}

// An arithmeticNode evaluates one binary operation.
type arithmeticNode struct {
	operator
	id          int64
	name        string
	left, right interpreter.InterpretableV2
}

func (n *arithmeticNode) ID() int64 { return n.id }

func (n *arithmeticNode) Eval(bindings interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(bindings, n.Exec)
}

func (n *arithmeticNode) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	left := n.left.Exec(frame)
	if types.IsError(left) {
		return left
	}
	right := n.right.Exec(frame)
	if types.IsError(right) {
		return right
	}
	if isNumber(left) && isNumber(right) {
		return n.applyNumbers(left, right)
	}
	if adder, ok := left.(traits.Adder); ok && n.name == operators.Add {
		return adder.Add(right)
	}
	if subtractor, ok := left.(traits.Subtractor); ok && n.name == operators.Subtract {
		return subtractor.Subtract(right)
	}
	return types.MaybeNoSuchOverloadErr(left)
}

// applyNumbers is exact if both operands and the result are integers of 64 bits, and uses floating point otherwise.
func (n *arithmeticNode) applyNumbers(left, right ref.Val) ref.Val {
	isDivision := n.name == operators.Divide
	if (isDivision || n.name == operators.Modulo) && toFloat(right) == 0 {
		return types.NewErrFromString("division by zero")
	}
	leftInt, isLeftInt := left.(types.Int)
	rightInt, isRightInt := right.(types.Int)
	switch {
	case left.Type() == types.DoubleType || right.Type() == types.DoubleType:
	case isLeftInt && isRightInt && isDivision && leftInt%rightInt != 0:
	case isLeftInt && isRightInt:
		if result := n.applyInts(leftInt, rightInt); !types.IsError(result) {
			return result
		}
		fallthrough
	default:
		a, b := toBigInt(left), toBigInt(right)
		if !isDivision || new(big.Int).Rem(a, b).Sign() == 0 {
			return toCELNumber(n.applyBigInts(a, a, b).Append(nil, 10))
		}
	}
	return types.Double(n.applyFloats(toFloat(left), toFloat(right)))
}

func isNumber(v ref.Val) bool {
	switch v.(type) {
	case types.Int, types.Uint, types.Double:
		return true
	default:
		return false
	}
}

func toFloat(number ref.Val) float64 {
	return float64(number.ConvertToType(types.DoubleType).(types.Double))
}

func toBigInt(integer ref.Val) *big.Int {
	if unsigned, ok := integer.(types.Uint); ok {
		return new(big.Int).SetUint64(uint64(unsigned))
	}
	return big.NewInt(int64(integer.(types.Int)))
}
