package policy

import (
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/rawjson"
)

// compileSchema compiles a JSON Schema, by default as draft 2020-12. It loads no files or URLs.
func compileSchema(schema jsontext.Value) (*jsonschema.Schema, error) {
	const location = "hookline:///schema"
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(location, readValue(rawjson.NewReader(schema))); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(location)
	if loadErr, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, fmt.Errorf("external reference to %q is not allowed; put that schema under $defs", loadErr.URL)
	}
	if schemaErr, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return nil, toViolation(schemaErr.Err)
	}
	return compiled, err
}

// validateData checks an event's data against the type's schema.
func (t *Type) validateData(data jsontext.Value) error {
	err := t.findViolation(data)
	if v, ok := errors.AsType[*violation](err); ok {
		field := strings.Join(append([]string{"data"}, v.path...), ".")
		return apierror.New(apierror.InvalidData, "%s does not match the schema of %s: %s", field, t.Name, v.reason).At(field)
	}
	return err
}

func (t *Type) findViolation(data jsontext.Value) error {
	if t.schema == nil {
		return nil
	}
	return toViolation(t.schema.Validate(readValue(rawjson.NewReader(data))))
}

// A violation is one schema validation failure and the path of the invalid value.
type violation struct {
	path   []string
	reason string
}

func (v *violation) Error() string {
	if len(v.path) == 0 {
		return v.reason
	}
	return "at " + strings.Join(v.path, ".") + ": " + v.reason
}

// toViolation reduces the validator's error tree to one deterministically chosen violation.
func toViolation(err error) error {
	cause, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	for len(cause.Causes) > 0 {
		cause = slices.MinFunc(cause.Causes, func(a, b *jsonschema.ValidationError) int {
			return slices.Compare(a.InstanceLocation, b.InstanceLocation)
		})
	}
	v := &violation{reason: fmt.Sprintf("%.300s", cause.BasicOutput().Error)}
	for _, name := range cause.InstanceLocation {
		v.path = append(v.path, formatKey(name))
	}
	return v
}

// readValue decodes the reader's next value for the validator, keeping numbers exact.
// For a duplicate name, the last value wins.
func readValue(reader *rawjson.Reader) any {
	switch reader.PeekKind() {
	case jsontext.KindBeginObject:
		object := map[string]any{}
		for quotedName := range reader.Members() {
			name, _ := rawjson.Unquote(quotedName)
			object[string(name)] = readValue(reader)
		}
		return object
	case jsontext.KindBeginArray:
		array := []any{}
		for range reader.Elements() {
			array = append(array, readValue(reader))
		}
		return array
	case jsontext.KindString:
		text, _ := rawjson.Unquote(reader.ReadValue())
		return string(text)
	case jsontext.KindNumber:
		return boundNumber(string(reader.ReadValue()))
	case jsontext.KindTrue, jsontext.KindFalse:
		return reader.ReadValue().Kind() == jsontext.KindTrue
	default:
		reader.ReadValue()
		return nil
	}
}

// boundNumber rounds a number of extreme length or exponent to the nearest
// float64. The validator expands numbers to exact fractions, which for 1e999999
// is slow and for 1e9999999 panics.
func boundNumber(digits string) json.Number {
	exponent := strings.IndexAny(digits, "eE")
	if len(digits) <= 400 && (exponent < 0 || len(digits)-exponent <= len("e+99")) {
		return json.Number(digits)
	}
	f, _ := strconv.ParseFloat(digits, 64)
	return json.Number(strconv.FormatFloat(max(-math.MaxFloat64, min(f, math.MaxFloat64)), 'g', -1, 64))
}
