package operation

import "github.com/vektah/gqlparser/v2/ast"

// Cost estimates the work of an operation, in units of one scalar field. It is a float64 so that
// very large page sizes cannot overflow it.
const (
	maxCost = 250_000

	lookupCost  = 100   // a root field or a paginated field runs a database query
	backlogCost = 200   // Webhook.backlog reads at least one chunk of the feed
	scanCost    = 5_000 // a field that may scan thousands of rows, regardless of how many it returns

	defaultPageSize = 100 // used if the page size argument is omitted and has no default in the schema
)

// estimateListLength returns the length charged for an unpaginated list of objects.
func estimateListLength(fieldName string) float64 {
	switch fieldName {
	case "types":
		return 70
	case "webhooks", "apiKeys", "eventTypes":
		return 20
	case "fields":
		return 6
	case "interfaces", "possibleTypes":
		return 1
	default:
		return 3
	}
}

func (p *plan) checkCost(variables map[string]any) error {
	total := 0.0
	for _, f := range p.fields {
		total += lookupCost + f.estimateCost(variables, 0) + f.countScans()*scanCost
	}
	if total > maxCost {
		return newTooLargeError("The query's cost of %.0f exceeds the limit of %d. Request smaller pages or fewer nested lists.", total, maxCost)
	}
	return nil
}

// countScans counts the fields in the subtree of f that may scan many more rows than they return. A
// field inside a list counts once, because one statement serves all of the list's items.
func (f *field) countScans() (count float64) {
	switch f.Name {
	case "events", "backlog", "stats":
		count++
	}
	for _, child := range f.children {
		count += child.countScans()
	}
	return count
}

// estimateCost returns the cost of the subtree of f. pageSize is the page size of the enclosing
// connection, which determines the length of its lists, or 0 outside a connection.
func (f *field) estimateCost(variables map[string]any, pageSize float64) float64 {
	if len(f.children) == 0 {
		return 1
	}
	ownCost := 1.0
	if f.Name == "backlog" {
		ownCost = backlogCost
	}
	if size := f.getPageSize(variables); size > 0 {
		ownCost, pageSize = lookupCost+size, size
	}
	length := 1.0
	if f.Definition.Type.Elem != nil {
		if length, pageSize = pageSize, 0; length == 0 {
			length = estimateListLength(f.Name)
		}
	}
	itemCost := 0.0
	for _, child := range f.children {
		itemCost += child.estimateCost(variables, pageSize)
	}
	return ownCost + length*itemCost
}

// getPageSize returns the number of items that the arguments of f request, or 0 if f has no page
// size argument.
func (f *field) getPageSize(variables map[string]any) float64 {
	var requestedSize, defaultSize float64
	for _, definition := range f.Definition.Arguments {
		switch definition.Name {
		case "first", "last", "buckets", "inputs":
			defaultSize = defaultPageSize
			if definition.DefaultValue != nil {
				defaultSize = evaluateSize(definition.DefaultValue, nil)
			}
			if argument := f.Arguments.ForName(definition.Name); argument != nil {
				requestedSize = max(requestedSize, evaluateSize(argument.Value, variables))
			}
		}
	}
	if requestedSize > 0 {
		return requestedSize
	}
	return defaultSize
}

// evaluateSize returns the value of an integer, the length of a list, or 0 for any other value.
func evaluateSize(value *ast.Value, variables map[string]any) float64 {
	if value.Kind == ast.ListValue {
		return float64(len(value.Children))
	}
	v, _ := value.Value(variables) // validation has already rejected values that fail here
	switch v := v.(type) {
	case int64:
		return float64(v)
	case []any:
		return float64(len(v))
	}
	return 0
}
