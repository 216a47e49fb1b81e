package operation

import (
	"maps"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
	"github.com/vektah/gqlparser/v2/validator/rules"

	"github.com/hookline/hookline/internal/apierror"
)

// documentOverheadBytes is the minimum estimated size of a document.
const documentOverheadBytes = 1024

// A document is a parsed query that has passed every check that does not depend on variables.
type document struct {
	tree      *ast.QueryDocument
	plans     []*plan // one for each operation
	sizeBytes int     // estimated heap memory that the document retains
}

// compileDocument parses and validates query in stages. Each stage bounds the work of the next.
func compileDocument(schema *ast.Schema, query string) (*document, error) {
	source := &ast.Source{Input: query}
	tokenCount, err := countTokens(source)
	if err != nil {
		return nil, err
	}
	tree, err := parser.ParseQuery(source)
	if err != nil {
		return nil, wrapAsInvalidInput(gqlerror.WrapIfUnwrapped(err))
	}
	nodeCount, err := countNodes(tree)
	if err != nil {
		return nil, err
	}
	if errs := validateDocument(schema, tree); len(errs) > 0 {
		return nil, wrapAsInvalidInput(errs...)
	}
	plans, err := buildPlans(tree)
	if err != nil {
		return nil, err
	}
	return &document{tree: tree, plans: plans, sizeBytes: documentOverheadBytes + 2*len(query) + 320*tokenCount + 96*nodeCount}, nil
}

func (d *document) findPlan(name string) (*plan, error) {
	if name == "" {
		if len(d.plans) != 1 {
			return nil, apierror.Invalid("operationName",
				"The query has %d operations. Send exactly one, or select one with operationName.", len(d.plans))
		}
		return d.plans[0], nil
	}
	for _, p := range d.plans {
		if p.definition.Name == name {
			return p, nil
		}
	}
	return nil, apierror.Invalid("operationName", "The query has no operation named %q.", truncateInput(name))
}

// maxValidationErrors limits the number of validation errors in a response.
const maxValidationErrors = 10

// validateDocument applies the validation rules of the GraphQL specification, except field
// selection merging: gqlparser's rule is quadratic, and buildPlans checks it in linear time.
func validateDocument(schema *ast.Schema, tree *ast.QueryDocument) (errs gqlerror.List) {
	ruleSet := rules.NewDefaultRules()
	ruleSet.RemoveRule(rules.OverlappingFieldsCanBeMergedRule.Name)
	// Computing suggestions takes time proportional to the length of the invalid string.
	ruleSet.ReplaceRule(rules.ValuesOfCorrectTypeRule.Name, rules.ValuesOfCorrectTypeRuleWithoutSuggestions.RuleFunc)

	// A panic is the only way to stop gqlparser's walk.
	type stopWalk struct{}
	defer func() {
		if recovered := recover(); recovered != nil && recovered != (stopWalk{}) {
			panic(recovered)
		}
	}()
	addError := func(options ...validator.ErrorOption) {
		err := new(gqlerror.Error)
		for _, apply := range options {
			apply(err)
		}
		if errs = append(errs, err); len(errs) == maxValidationErrors {
			panic(stopWalk{})
		}
	}

	// This needs a separate walk, because the rules check a variable's default value before
	// visiting it.
	var numberEvents validator.Events
	numberEvents.OnValue(preserveNumberLiteral)
	validator.Walk(schema, tree, &numberEvents)

	var ruleEvents validator.Events
	rulesByName := ruleSet.GetInner()
	for _, name := range slices.Sorted(maps.Keys(rulesByName)) {
		rulesByName[name](&ruleEvents, addError)
	}
	validator.Walk(schema, tree, &ruleEvents)
	return errs
}

// wrapAsInvalidInput gives each of gqlparser's errors the code apierror.InvalidInput.
func wrapAsInvalidInput(errs ...*gqlerror.Error) error {
	for _, err := range errs {
		err.Err = apierror.New(apierror.InvalidInput, "%s", truncateInput(err.Message))
	}
	return gqlerror.List(errs)
}

// truncateInput limits the length of text that contains client input, for use in an error message.
func truncateInput(text string) string {
	const maxBytes = 500
	if len(text) <= maxBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxBytes], "") + "…"
}
