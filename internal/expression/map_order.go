package expression

import (
	"cmp"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// CEL iterates over its own maps in random order, on which a macro's result and cost can depend.
// Sequence numbers are derived again after a crash, so every evaluation must give the same result.

const orderFunction = "@order" // not a valid CEL identifier

var orderDeclaration = cel.Function(orderFunction, cel.Overload("order", []*cel.Type{cel.DynType}, cel.DynType, cel.UnaryBinding(orderRange)))

// orderMacroRanges wraps the range of each macro in a call to orderFunction.
func orderMacroRanges(parsed *cel.Ast) {
	tree := parsed.NativeRep()
	wrapper := newCallWrapper(tree)
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() == ast.ComprehensionKind {
			wrapper.wrap(e.AsComprehension().IterRange(), orderFunction)
		}
	}))
}

// orderRange replaces a map by the sorted list of its keys. A lazyObject already iterates in document order.
func orderRange(v ref.Val) ref.Val {
	mapper, isMap := v.(traits.Mapper)
	if _, isOrdered := v.(*lazyObject); isOrdered || !isMap {
		return v
	}
	var keys []ref.Val
	for it := mapper.Iterator(); it.HasNext() == types.True; {
		keys = append(keys, it.Next())
	}
	slices.SortFunc(keys, func(a, b ref.Val) int {
		if comparer, ok := a.(traits.Comparer); ok && a.Type() == b.Type() {
			order, _ := comparer.Compare(b).(types.Int)
			return int(order)
		}
		return cmp.Compare(a.Type().TypeName(), b.Type().TypeName())
	})
	return types.NewRefValList(types.DefaultTypeAdapter, keys)
}
