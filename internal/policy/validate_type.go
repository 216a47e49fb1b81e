package policy

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/event"
)

// toType validates a catalog entry and compiles its schema.
func toType(name string, f typeFile) (*Type, error) {
	name, err := event.NormalizeType("the type", name)
	if err != nil {
		return nil, err
	}
	t := &Type{
		Name:               name,
		Description:        strings.TrimSpace(string(f.Description)),
		MinRole:            access.Viewer,
		RequiresCollection: bool(f.RequiresCollection),
		Deprecated:         bool(f.Deprecated),
		Retired:            bool(f.Retired),
	}
	if f.MinRole != nil {
		if t.MinRole, err = event.ParseRole("the role", *f.MinRole); err != nil {
			return nil, prependKey("min_role", err)
		}
	}
	if len(f.HiddenFields) > 0 {
		if t.HiddenFields, err = normalizeLabels(f.HiddenFields, validateFieldPath); err != nil {
			return nil, prependKey("hidden_fields", err)
		}
	}
	t.hidden = event.ParseHiddenFields(t.HiddenFields)
	if err := t.setSchema(&f.Schema); err != nil {
		return nil, prependKey("schema", err)
	}
	return t, prependKey("example", t.setExample(&f.Example))
}

func (t *Type) setSchema(node *yaml.Node) (err error) {
	if t.Schema, err = convertYAMLToJSON(node); err != nil || t.Schema == nil {
		return err
	}
	if t.schema, err = compileSchema(t.Schema); err != nil {
		return fmt.Errorf("not a valid JSON Schema: %w", err)
	}
	return nil
}

// setExample must be called after setSchema.
func (t *Type) setExample(node *yaml.Node) (err error) {
	if t.Example, err = convertYAMLToJSON(node); err != nil || t.Example == nil {
		return err
	}
	if t.Example.Kind() != jsontext.KindBeginObject {
		return errors.New("expected event data, which is a mapping")
	}
	if err := t.findViolation(t.Example); err != nil {
		return fmt.Errorf("does not match the schema: %w", err)
	}
	return nil
}

// validateFieldPath is strict because a path that matches nothing would silently leak the field.
func validateFieldPath(path string) error {
	isMalformed := func(name string) bool {
		return name == "" || name != strings.TrimSpace(name) || strings.ContainsAny(name, "*[],")
	}
	if slices.ContainsFunc(strings.Split(path, "."), isMalformed) {
		return fmt.Errorf("%q is not a path within data; expected names separated by dots, such as card.access_list "+
			"(arrays are traversed implicitly)", path)
	}
	return nil
}
