package expression

import (
	"maps"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/hookline/hookline/internal/event"
)

// Fields returns the fields that the condition reads by constant names, each after its parents.
// A path starts with its variable, "data" or "object".
func (c *Condition) Fields() []event.FieldPath { return c.fields }

// A scope maps variables to the paths of their values. A nil path is unknown.
type scope map[string]event.FieldPath

type fieldCollector struct{ fields []event.FieldPath }

func collectFields(root ast.Expr) []event.FieldPath {
	var c fieldCollector
	c.visit(root, scope{"data": {"data"}, "object": {"object"}})
	return c.fields
}

// visit collects the fields within e, and returns the path of e's value or nil.
func (c *fieldCollector) visit(e ast.Expr, variables scope) event.FieldPath {
	var children []ast.Expr
	switch e.Kind() {
	case ast.IdentKind:
		return variables[e.AsIdent()]
	case ast.SelectKind:
		return c.addMember(c.visit(e.AsSelect().Operand(), variables), e.AsSelect().FieldName())
	case ast.ComprehensionKind:
		loop, loopVariables := e.AsComprehension(), maps.Clone(variables)
		loopVariables[loop.IterVar()] = appendStep(c.visit(loop.IterRange(), variables), event.AnyElement)
		c.visit(loop.LoopStep(), loopVariables)
	case ast.CallKind:
		call := e.AsCall()
		if children = call.Args(); call.FunctionName() == operators.Index {
			return c.visitIndex(children[0], children[1], variables)
		} else if call.IsMemberFunction() {
			c.visit(call.Target(), variables)
		}
	case ast.ListKind:
		children = e.AsList().Elements()
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			children = append(children, entry.AsMapEntry().Value())
		}
	}
	for _, child := range children {
		c.visit(child, variables)
	}
	return nil
}

func (c *fieldCollector) visitIndex(container, index ast.Expr, variables scope) event.FieldPath {
	parent := c.visit(container, variables)
	switch literal := index.AsLiteral().(type) {
	case types.String:
		return c.addMember(parent, string(literal))
	case types.Int:
		return appendStep(parent, event.AnyElement)
	default:
		c.visit(index, variables)
		return nil
	}
}

func (c *fieldCollector) addMember(parent event.FieldPath, name string) event.FieldPath {
	if parent == nil || name == event.AnyElement {
		return nil
	}
	path := appendStep(parent, name)
	c.fields = append(c.fields, path)
	return path
}

func appendStep(parent event.FieldPath, step string) event.FieldPath {
	if parent == nil {
		return nil
	}
	return append(slices.Clip(parent), step)
}
