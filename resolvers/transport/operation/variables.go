package operation

import (
	"encoding/json/jsontext"

	"github.com/vektah/gqlparser/v2/ast"
)

// listItemBytes is the estimated memory of a decoded list item, beyond its text.
const listItemBytes = 128

// bindVariables coerces the variables in text, which is a JSON object or nil. It adds the default
// values and the placeholder variables for inline JSON values, and estimates their memory.
func (p *plan) bindVariables(schema *ast.Schema, text []byte) (_ map[string]any, sizeBytes int, _ error) {
	if len(p.variables)+len(p.literals) == 0 {
		return nil, 0, nil
	}
	values := make(map[string]any, len(p.variables)+len(p.literals))
	rawVariables := map[string][]byte{}
	decoder := coercer{jsonReader: newJSONReader(text), schema: schema}
	defer decoder.release()

	readVariable := func(v *variable) error {
		start := decoder.offset()
		value, mismatch := decoder.coerce(v.Type)
		if mismatch == nil && value == nil && v.required {
			mismatch = newCoercionError("cannot be null")
		}
		if mismatch != nil {
			return mismatch.toAPIError(v.Variable)
		}
		values[v.Variable], rawVariables[v.Variable] = value, decoder.sliceFrom(start)
		return nil
	}
	if text != nil {
		for name := range decoder.members() {
			if v := p.variables[string(name)]; v == nil {
				decoder.readValue()
			} else if err := readVariable(v); err != nil {
				return nil, 0, err
			}
		}
	}

	expandedBytes := 0
	for _, definition := range p.definition.VariableDefinitions {
		v := p.variables[definition.Variable]
		switch {
		case rawVariables[v.Variable] != nil:
		case v.DefaultValue != nil:
			decoder.reset(appendJSON(nil, v.DefaultValue, nil))
			if err := readVariable(v); err != nil {
				return nil, 0, err
			}
		case v.Type.NonNull:
			return nil, 0, newCoercionError("is required").toAPIError(v.Variable)
		}
		expandedBytes += v.useCount * len(rawVariables[v.Variable])
	}
	if expandedBytes > MaxRequestBytes {
		return nil, 0, newTooLargeError("With every variable reference expanded, the request is larger than %d MiB. Split it.", MaxRequestBytes>>20)
	}

	for name, literal := range p.literals {
		values[name] = jsontext.Value(appendJSON(nil, literal, rawVariables))
	}
	return values, expandedBytes + decoder.itemCount*listItemBytes, nil
}
