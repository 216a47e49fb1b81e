package operation

import (
	"encoding/json/jsontext"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator"
)

// jsonScalar is the name of the scalar type whose inputs are passed through as raw JSON.
const jsonScalar = "JSON"

// preserveNumberLiteral marks a number inside a custom scalar as an enum value, which gqlparser
// does not parse. As a number, it would be rejected if it did not fit in 64 bits.
func preserveNumberLiteral(_ *validator.Walker, value *ast.Value) {
	isCustomScalar := value.Definition == nil || value.Definition.Kind == ast.Scalar && !value.Definition.BuiltIn
	if isCustomScalar && (value.Kind == ast.IntValue || value.Kind == ast.FloatValue) {
		value.Kind = ast.EnumValue
	}
}

// appendJSON appends a GraphQL literal as JSON. A variable is replaced by its text in rawVariables.
// A variable that was not provided is omitted from an object, and is null elsewhere.
func appendJSON(out []byte, value *ast.Value, rawVariables map[string][]byte) []byte {
	switch value.Kind {
	case ast.Variable:
		if text := rawVariables[value.Raw]; text != nil {
			return append(out, text...)
		}
		return append(out, "null"...)
	case ast.ListValue:
		return append(appendChildren(append(out, '['), value, rawVariables), ']')
	case ast.ObjectValue:
		return append(appendChildren(append(out, '{'), value, rawVariables), '}')
	case ast.StringValue, ast.BlockValue:
		return appendString(out, value.Raw)
	case ast.EnumValue:
		if isNumber := value.Raw[0] <= '9'; !isNumber { // see preserveNumberLiteral
			return appendString(out, value.Raw)
		}
	}
	return append(out, value.Raw...)
}

func appendChildren(out []byte, parent *ast.Value, rawVariables map[string][]byte) []byte {
	start, isObject := len(out), parent.Kind == ast.ObjectValue
	for _, child := range parent.Children {
		if isObject && child.Value.Kind == ast.Variable && rawVariables[child.Value.Raw] == nil {
			continue
		}
		if len(out) > start {
			out = append(out, ',')
		}
		if isObject {
			out = append(appendString(out, child.Name), ':')
		}
		out = appendJSON(out, child.Value, rawVariables)
	}
	return out
}

func appendString(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // fails only on invalid UTF-8, which a Request never contains
	return out
}
