package operation

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
)

// A plan is the precomputed data that every request for one operation needs.
type plan struct {
	definition *ast.OperationDefinition
	fields     []*field
	variables  map[string]*variable
	literals   map[string]*ast.Value // inline JSON values, by placeholder variable name
}

// A field is one response key, with all of its occurrences in the query merged.
type field struct {
	*ast.Field
	children []*field
}

type variable struct {
	*ast.VariableDefinition
	useCount int
	required bool // its declared type, or the expected type at one of its uses, is non-null
}

// buildPlans returns a plan for each operation of a validated document. It modifies the document,
// replacing inline JSON values with placeholder variables and removing @defer.
func buildPlans(tree *ast.QueryDocument) ([]*plan, error) {
	plans := make([]*plan, len(tree.Operations))
	placeholders := map[*ast.Value]string{}
	for i, op := range tree.Operations {
		p := planner{
			plan:         &plan{definition: op, variables: map[string]*variable{}, literals: map[string]*ast.Value{}},
			placeholders: placeholders,
		}
		for _, v := range op.VariableDefinitions {
			p.variables[v.Variable] = &variable{VariableDefinition: v, required: v.Type.NonNull}
		}
		if p.fields = p.mergeFields(op.SelectionSet); p.conflict != nil {
			return nil, wrapAsInvalidInput(p.conflict)
		}
		plans[i] = p.plan
	}
	// gqlparser would decode an inline JSON value into maps and floats, but passes a variable's
	// value through unchanged.
	for literal, name := range placeholders {
		*literal = ast.Value{Kind: ast.Variable, Raw: name, Position: literal.Position}
	}
	return plans, nil
}

type planner struct {
	*plan
	placeholders map[*ast.Value]string // shared between operations, because fragments are
	conflict     *gqlerror.Error
}

// mergeFields groups set by response key. The schema has no abstract types, so the occurrences of a
// key can be merged only if all have the same name and arguments.
func (p *planner) mergeFields(set ast.SelectionSet) []*field {
	var fields []*field
	firstByKey := map[string]*ast.Field{}
	childrenByKey := map[string]ast.SelectionSet{}
	p.walkFields(set, func(occurrence *ast.Field) {
		first := firstByKey[occurrence.Alias]
		if first == nil {
			firstByKey[occurrence.Alias] = occurrence
			fields = append(fields, &field{Field: occurrence})
		} else if p.conflict == nil && !isSameField(first, occurrence) {
			p.conflict = gqlerror.ErrorPosf(occurrence.Position,
				"The fields with response key %q differ in name or arguments. Give them different aliases.", occurrence.Alias)
		}
		childrenByKey[occurrence.Alias] = append(childrenByKey[occurrence.Alias], occurrence.SelectionSet...)
	})
	for _, f := range fields {
		if set := childrenByKey[f.Alias]; len(set) > 0 {
			f.children = p.mergeFields(set)
		}
	}
	return fields
}

// walkFields visits the fields of set and of its fragments, and records their variables and
// literals.
func (p *planner) walkFields(set ast.SelectionSet, visit func(*ast.Field)) {
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			p.recordDirectives(&s.Directives)
			p.recordArguments(s.Arguments)
			visit(s)
		case *ast.InlineFragment:
			p.recordDirectives(&s.Directives)
			p.walkFields(s.SelectionSet, visit)
		case *ast.FragmentSpread:
			p.recordDirectives(&s.Directives)
			p.walkFields(s.Definition.SelectionSet, visit)
		}
	}
}

// recordDirectives records the arguments of directives and removes @defer, which a server may
// ignore. Incremental delivery is not supported.
func (p *planner) recordDirectives(directives *ast.DirectiveList) {
	*directives = slices.DeleteFunc(*directives, func(d *ast.Directive) bool { return d.Name == "defer" })
	for _, directive := range *directives {
		p.recordArguments(directive.Arguments)
	}
}

func (p *planner) recordArguments(arguments ast.ArgumentList) {
	for _, argument := range arguments {
		p.recordValue(argument.Value)
	}
}

func (p *planner) recordValue(value *ast.Value) {
	switch {
	case value.Kind == ast.Variable:
		v := p.variables[value.Raw]
		v.useCount++
		v.required = v.required || value.ExpectedType != nil && value.ExpectedType.NonNull
		// In a shared fragment this refers to the last operation's definition, whose default value
		// must not apply to the other operations.
		value.VariableDefinition = nil
	case value.Kind != ast.NullValue && value.ExpectedType != nil && value.ExpectedType.NamedType == jsonScalar:
		if p.placeholders[value] == "" {
			p.placeholders[value] = "#" + strconv.Itoa(len(p.placeholders)) // not a valid GraphQL name, so it cannot collide
		}
		p.literals[p.placeholders[value]] = new(*value)
	}
	for _, child := range value.Children {
		p.recordValue(child.Value)
	}
}

func isSameField(a, b *ast.Field) bool {
	if a.Name != b.Name || len(a.Arguments) != len(b.Arguments) {
		return false
	}
	return !slices.ContainsFunc(a.Arguments, func(argument *ast.Argument) bool {
		other := b.Arguments.ForName(argument.Name)
		return other == nil || !isSameValue(argument.Value, other.Value)
	})
}

func isSameValue(a, b *ast.Value) bool {
	if a.Kind != b.Kind || a.Raw != b.Raw {
		return false
	}
	return slices.EqualFunc(sortByName(a.Children), sortByName(b.Children), func(a, b *ast.ChildValue) bool {
		return a.Name == b.Name && isSameValue(a.Value, b.Value)
	})
}

// sortByName returns an object's members sorted by name. List items have no names and keep their
// order.
func sortByName(children ast.ChildValueList) ast.ChildValueList {
	return slices.SortedStableFunc(slices.Values(children), func(a, b *ast.ChildValue) int {
		return strings.Compare(a.Name, b.Name)
	})
}
