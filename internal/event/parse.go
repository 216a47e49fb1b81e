package event

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/rawjson"
)

// jsonInput overrides the fields of Input that need more than the default unmarshaling.
type jsonInput struct {
	Input
	OrganizationID jsonID      `json:"organizationId"`
	Data           *jsonData   `json:"data"`
	Object         *jsonObject `json:"object"`
	BranchID       jsonID      `json:"branchId"`
	Tags           []*string   `json:"tags"`
	MinRole        *string     `json:"minRole"`
	CreatedAt      *string     `json:"createdAt"`
}

type jsonObject struct {
	Type string `json:"type"`
	ID   jsonID `json:"id"`
}

// A jsonID is written as a JSON string or an integer.
type jsonID string

func (id *jsonID) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != jsontext.KindNumber {
		return json.UnmarshalDecode(decoder, (*string)(id))
	}
	number, err := decoder.ReadValue()
	if bytes.ContainsAny(number, ".eE") {
		return errors.New("not an integer")
	}
	*id = jsonID(number)
	return err
}

// jsonData is the only field that may contain duplicate names and lone surrogates.
type jsonData jsontext.Value

func (d *jsonData) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	return json.UnmarshalDecode(decoder, (*jsontext.Value)(d), rawjson.Options)
}

// ParseInput parses one EventInput encoded as JSON. Data is preserved except for white
// space, an ID may be a string or an integer, and null is equivalent to an absent
// field. The result does not alias source.
func ParseInput(source []byte) (Input, error) {
	object, err := rawjson.Compact(source, MaxDataDepth+1)
	switch {
	case errors.Is(err, rawjson.ErrTooDeep):
		return Input{}, newDataDepthError()
	case err != nil:
		return Input{}, apierror.New(apierror.InvalidInput, "the event is not valid JSON: %v", err)
	case object.Kind() != jsontext.KindBeginObject:
		return Input{}, apierror.New(apierror.InvalidInput, `the event must be a JSON object, such as {"type":"order.paid","data":{}}`)
	}
	var parsed jsonInput
	if err := json.Unmarshal(object, &parsed, json.RejectUnknownMembers(true)); err != nil {
		return Input{}, toFieldError(err)
	}
	return parsed.toInput()
}

func (j *jsonInput) toInput() (in Input, err error) {
	in = j.Input
	in.OrganizationID, in.BranchID = string(j.OrganizationID), string(j.BranchID)
	if j.Data != nil {
		in.Data = jsontext.Value(*j.Data)
	}
	if j.Object != nil {
		in.Object = &Object{Type: j.Object.Type, ID: string(j.Object.ID)}
	}
	for i, tag := range j.Tags {
		if tag == nil {
			return Input{}, apierror.Invalid("tags", "entry %d of tags must be a string", i+1)
		}
		in.Tags = append(in.Tags, *tag)
	}
	if j.MinRole != nil {
		if in.MinRole, err = ParseRole("minRole", *j.MinRole); err != nil {
			return Input{}, err
		}
	}
	if j.CreatedAt != nil {
		createdAt, err := ParseTime(*j.CreatedAt)
		if err != nil {
			return Input{}, apierror.Invalid("createdAt",
				"createdAt must be an RFC 3339 time with an offset, such as 2027-01-04T09:30:00Z, not %s", quoteExcerpt(*j.CreatedAt))
		}
		in.CreatedAt = &createdAt
	}
	return in, nil
}

// ParseTime parses an RFC 3339 timestamp. Unlike time.Parse, it accepts the RFC's
// alternative forms: lowercase letters, and a space in place of the T.
func ParseTime(text string) (time.Time, error) {
	return time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1))
}

// expectedTypes describes the fields whose JSON type is not a string.
var expectedTypes = map[string]string{
	"organizationId": "a string or an integer",
	"branchId":       "a string or an integer",
	"object.id":      "a string or an integer",
	"object":         `an object, such as {"type":"order","id":"7"}`,
	"tags":           "an array of strings",
}

// toFieldError converts an error from unmarshaling well-formed JSON into one that names the field.
func toFieldError(err error) error {
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		field := toFieldName(syntaxErr.JSONPointer)
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return apierror.Invalid(field, "duplicate field %q", field)
		}
		return apierror.Invalid(field, "%s contains a lone surrogate, which is not valid Unicode", cmp.Or(field, "a field name"))
	}
	semanticErr, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	field := toFieldName(semanticErr.JSONPointer)
	if !errors.Is(err, json.ErrUnknownName) {
		return apierror.Invalid(field, "%s must be %s", field, cmp.Or(expectedTypes[field], "a string"))
	}
	parent := reflect.TypeFor[Input]()
	if semanticErr.JSONPointer.Parent() == "/object" {
		parent = reflect.TypeFor[Object]()
	}
	return apierror.Invalid(field, `unknown field "%s"; the fields are %s`, field, listJSONNames(parent))
}

// toFieldName returns the dotted, printable name of the field at pointer. An error in
// an element of tags is reported on the list.
func toFieldName(pointer jsontext.Pointer) string {
	if pointer.Parent() == "/tags" {
		return "tags"
	}
	return strings.Trim(quoteExcerpt(strings.Join(slices.Collect(pointer.Tokens()), ".")), `"`)
}

func listJSONNames(structType reflect.Type) string {
	var names []string
	for field := range structType.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}
