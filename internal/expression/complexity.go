package expression

import (
	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/overloads"
)

// maxConstructors bounds how deep a condition's types can nest.
const maxConstructors = 50

// checkTypeComplexity rejects expressions that are slow to type-check. The time is cubic
// in a type's depth, and each map like {x: x} doubles a type's size.
func checkTypeComplexity(parsed *cel.Ast) *cel.Issues {
	tree := parsed.NativeRep()
	issues := cel.NewIssuesWithSourceInfo(common.NewErrors(parsed.Source()), tree.SourceInfo())
	constructorCount := 0
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch kind := e.Kind(); {
		case kind == ast.StructKind:
			issues.ReportErrorAtID(e.ID(), "a condition may not build a message")
		case kind == ast.MapKind, kind == ast.ListKind, e.AsCall().FunctionName() == overloads.TypeConvertType:
			if constructorCount++; constructorCount == maxConstructors+1 {
				issues.ReportErrorAtID(e.ID(), "a condition may build at most %d lists, maps and types", maxConstructors)
			}
			for _, entry := range e.AsMap().Entries() {
				if key := entry.AsMapEntry().Key(); key.Kind() != ast.LiteralKind {
					issues.ReportErrorAtID(key.ID(), "a map's key must be a constant, such as a string literal")
				}
			}
		}
	}))
	return issues
}
