package operation

import (
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/lexer"

	"github.com/hookline/hookline/internal/apierror"
)

const (
	maxQueryBytes = 4 << 20
	maxTokens     = 10_000
	maxNameBytes  = 128
	maxDepth      = 15

	// maxNodes limits the size of a document with its fragments expanded, which is what validation
	// and execution traverse. A long string counts as one node per bytesPerNode.
	maxNodes     = 30_000
	bytesPerNode = 256
)

func newTooLargeError(format string, args ...any) error {
	return apierror.New(apierror.TooLarge, format, args...)
}

func countTokens(source *ast.Source) (int, error) {
	tokens := lexer.New(source)
	for count := range maxTokens + 1 {
		token, err := tokens.ReadToken()
		switch {
		case err != nil:
			return 0, wrapAsInvalidInput(gqlerror.WrapIfUnwrapped(err))
		case token.Kind == lexer.EOF:
			return count, nil
		case token.Kind == lexer.Name && len(token.Value) > maxNameBytes:
			return 0, newTooLargeError("A name on line %d is longer than %d characters.", token.Pos.Line, maxNameBytes)
		}
	}
	return 0, newTooLargeError("The query has more than %d tokens. Split it, or send its values as variables.", maxTokens)
}

// countNodes counts the nodes of a document that has not been validated. It stops as soon as a
// limit is exceeded, so exponentially expanding fragments cost at most maxNodes steps.
func countNodes(tree *ast.QueryDocument) (int, error) {
	c := nodeCounter{fragments: map[string]*ast.FragmentDefinition{}, expanding: map[string]bool{}}
	for _, fragment := range tree.Fragments {
		if c.fragments[fragment.Name] == nil {
			c.fragments[fragment.Name] = fragment
		}
	}
	for _, op := range tree.Operations {
		for _, variable := range op.VariableDefinitions {
			c.countVariable(variable)
		}
		c.countSelections(op.Directives, op.SelectionSet, 1)
	}
	for _, fragment := range tree.Fragments {
		c.countSelections(fragment.Directives, fragment.SelectionSet, 1)
	}
	return c.nodeCount, c.err
}

type nodeCounter struct {
	fragments map[string]*ast.FragmentDefinition
	expanding map[string]bool // the fragments that are being expanded
	nodeCount int
	err       error
}

// addNodes counts nodes at the given depth and reports whether the document is still within the
// limits.
func (c *nodeCounter) addNodes(count, depth int) bool {
	c.nodeCount += count
	switch {
	case c.err != nil:
	case depth > maxDepth:
		c.err = newTooLargeError("The query is more than %d levels deep. Split it.", maxDepth)
	case c.nodeCount > maxNodes:
		c.err = newTooLargeError("With its fragments expanded, the query has more than %d fields and values. Split it.", maxNodes)
	}
	return c.err == nil
}

func (c *nodeCounter) countSelections(directives ast.DirectiveList, set ast.SelectionSet, depth int) {
	c.countDirectives(directives)
	for _, selection := range set {
		if !c.addNodes(1, depth) {
			return
		}
		switch s := selection.(type) {
		case *ast.Field:
			c.countArguments(s.Arguments)
			c.countSelections(s.Directives, s.SelectionSet, depth+1)
		case *ast.InlineFragment:
			c.countSelections(s.Directives, s.SelectionSet, depth)
		case *ast.FragmentSpread:
			c.countDirectives(s.Directives)
			// Validation reports unknown fragments and cycles.
			if fragment := c.fragments[s.Name]; fragment != nil && !c.expanding[s.Name] {
				c.expanding[s.Name] = true
				c.countSelections(fragment.Directives, fragment.SelectionSet, depth)
				c.expanding[s.Name] = false
			}
		}
	}
}

func (c *nodeCounter) countVariable(countVariable *ast.VariableDefinition) {
	depth := 0
	for t := countVariable.Type; t != nil; t = t.Elem {
		depth++
	}
	c.addNodes(1, depth)
	c.countDirectives(countVariable.Directives)
	if countVariable.DefaultValue != nil {
		c.countValue(countVariable.DefaultValue)
	}
}

func (c *nodeCounter) countDirectives(countDirectives ast.DirectiveList) {
	for _, directive := range countDirectives {
		c.addNodes(1, 0)
		c.countArguments(directive.Arguments)
	}
}

func (c *nodeCounter) countArguments(countArguments ast.ArgumentList) {
	for _, argument := range countArguments {
		c.countValue(argument.Value)
	}
}

func (c *nodeCounter) countValue(countValue *ast.Value) {
	c.addNodes(1+len(countValue.Raw)/bytesPerNode, 0)
	for _, child := range countValue.Children {
		c.countValue(child.Value)
	}
}
