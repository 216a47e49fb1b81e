package expression

import "cel.dev/cel-go/common/ast"

// A callWrapper inserts calls into a parsed expression.
type callWrapper struct {
	positions *ast.SourceInfo
	nextID    int64
}

func newCallWrapper(tree *ast.AST) *callWrapper {
	return &callWrapper{positions: tree.SourceInfo(), nextID: ast.MaxID(tree)}
}

// wrap replaces e in place by function(e). The call takes the ID of e, and wrap returns the new ID of its argument.
func (w *callWrapper) wrap(e ast.Expr, function string) (argumentID int64) {
	factory := ast.NewExprFactory()
	argument := factory.NewUnspecifiedExpr(w.nextID)
	w.nextID++
	argument.SetKindCase(e)
	if position, ok := w.positions.GetOffsetRange(e.ID()); ok {
		w.positions.SetOffsetRange(argument.ID(), position)
	}
	e.SetKindCase(factory.NewCall(e.ID(), function, argument))
	return argument.ID()
}
