package event

import "strings"

// A FieldPath locates a value within a JSON object. Each step is a member name or AnyElement.
type FieldPath []string

// AnyElement is the step of a FieldPath into the elements of an array.
const AnyElement = "[]"

// String formats the path as in items[].price.
func (p FieldPath) String() string {
	return strings.ReplaceAll(strings.Join(p, "."), "."+AnyElement, AnyElement)
}
