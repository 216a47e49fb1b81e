package operation

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/hookline/hookline/internal/apierror"
)

// maxListItems limits the total number of list items in a request's variables, because an item of a
// few bytes can occupy hundreds of bytes once decoded.
const maxListItems = 200_000

// A coercer decodes valid JSON, according to a GraphQL type, into the Go values that gqlgen
// expects.
type coercer struct {
	*jsonReader
	schema    *ast.Schema
	itemCount int
}

func (c *coercer) coerce(valueType *ast.Type) (any, *coercionError) {
	if c.peekKind() == 'n' {
		if c.readValue(); valueType.NonNull {
			return nil, newCoercionError("cannot be null")
		}
		return nil, nil
	}
	if valueType.Elem != nil {
		return c.coerceList(valueType.Elem)
	}
	switch definition := c.schema.Types[valueType.NamedType]; definition.Kind {
	case ast.InputObject:
		return c.coerceObject(definition)
	case ast.Enum:
		return coerceEnum(definition, c.readValue())
	default:
		return coerceScalar(definition.Name, c.readValue())
	}
}

func (c *coercer) coerceList(elementType *ast.Type) (any, *coercionError) {
	if c.peekKind() != '[' { // GraphQL coerces a single value to a list of one item
		item, mismatch := c.coerce(elementType)
		return []any{item}, mismatch
	}
	items := []any{}
	for i := range c.elements() {
		if c.itemCount++; c.itemCount > maxListItems {
			return nil, &coercionError{
				code: apierror.TooLarge, reason: fmt.Sprintf("exceeds the limit of %d list items per request", maxListItems),
			}
		}
		item, mismatch := c.coerce(elementType)
		if mismatch != nil {
			return nil, mismatch.prependPath(ast.PathIndex(i))
		}
		items = append(items, item)
	}
	return items, nil
}

func (c *coercer) coerceObject(definition *ast.Definition) (any, *coercionError) {
	if c.peekKind() != '{' {
		return nil, newCoercionError("must be an object of type %s", definition.Name)
	}
	object := map[string]any{}
	for name := range c.members() {
		i := slices.IndexFunc(definition.Fields, func(inputField *ast.FieldDefinition) bool { return inputField.Name == string(name) })
		if i < 0 {
			if string(name) == "__typename" { // present in query results that clients reuse as inputs
				c.readValue()
				continue
			}
			unknownName := ast.PathName(truncateInput(string(name)))
			return nil, newCoercionError("is not a field of %s", definition.Name).prependPath(unknownName)
		}
		inputField := definition.Fields[i]
		value, mismatch := c.coerce(inputField.Type)
		if mismatch != nil {
			return nil, mismatch.prependPath(ast.PathName(inputField.Name))
		}
		object[inputField.Name] = value
	}
	for _, inputField := range definition.Fields {
		if inputField.Type.NonNull && inputField.DefaultValue == nil && object[inputField.Name] == nil {
			return nil, newCoercionError("is required").prependPath(ast.PathName(inputField.Name))
		}
	}
	return object, nil
}

// coerceEnum matches value case-insensitively and returns the name as the schema spells it.
func coerceEnum(definition *ast.Definition, value jsontext.Value) (any, *coercionError) {
	text, _ := unquote(value)
	names := make([]string, len(definition.EnumValues))
	for i, candidate := range definition.EnumValues {
		if bytes.EqualFold(bytes.TrimSpace(text), []byte(candidate.Name)) {
			return candidate.Name, nil
		}
		names[i] = candidate.Name
	}
	return nil, newCoercionError("must be one of %s", strings.Join(names, ", "))
}

func coerceScalar(typeName string, value jsontext.Value) (any, *coercionError) {
	kind := value.Kind()
	switch typeName {
	case jsonScalar:
		return value, nil
	case "Boolean":
		if kind != 't' && kind != 'f' {
			return nil, newCoercionError("must be true or false")
		}
		return kind == 't', nil
	case "Float":
		number, err := strconv.ParseFloat(string(value), 64)
		if err != nil {
			return nil, newCoercionError("must be a number")
		}
		return number, nil
	case "Int":
		number, err := strconv.ParseFloat(string(value), 64)
		if err != nil || number != math.Trunc(number) || number < math.MinInt32 || number > math.MaxInt32 {
			return nil, newCoercionError("must be an integer of at most 32 bits")
		}
		return int64(number), nil
	case "ID", "Int64":
		if kind == '0' && !bytes.ContainsAny(value, ".eE") {
			return string(value), nil
		}
		if kind != '"' {
			return nil, newCoercionError("must be a string or an integer")
		}
	}
	text, ok := unquote(value)
	if !ok {
		return nil, newCoercionError("must be a string of valid Unicode")
	}
	return string(text), nil
}
