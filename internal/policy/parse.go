package policy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Parse decodes and validates a policy file in UTF-8, or in UTF-16 with a byte order
// mark. Absent keys take their defaults. An error names the offending line.
func Parse(source []byte) (*Policy, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), source)
	if err != nil {
		return nil, fmt.Errorf("decode the policy file: %w", err)
	}
	root, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	file, err := decodeFile(text)
	if err := cmp.Or(err, rejectNulls(root)); err != nil {
		return nil, locateError(root, err)
	}
	p, err := file.toPolicy()
	if err != nil {
		return nil, locateError(root, err)
	}
	return p, nil
}

// decodeFile decodes text over the defaults, rejecting unknown keys.
func decodeFile(text []byte) (*policyFile, error) {
	file := newPolicyFile(Default())
	file.Plans = nil // the decoder would merge into the default plans instead of replacing them
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	for { // empty documents may surround the policy, and decode to nothing
		if err := decoder.Decode(file); errors.Is(err, io.EOF) {
			return file, nil
		} else if err != nil {
			return nil, err
		}
	}
}

// rejectNulls rejects the nulls that the decoder silently skips. Otherwise "event_types:"
// with no value would grant every type, and a type named null would vanish.
func rejectNulls(root *yaml.Node) error {
	if found, ok := findEntry(root, func(e entry) bool { return e.key != e.value && isNull(e.key) && !isInJSON(e.path) }); ok {
		return &pathError{found.path, errors.New("a null key must be quoted")}
	}
	if found, ok := findEntry(root, func(e entry) bool { return isNull(e.value) && !isNullable(e.path) }); ok {
		return &pathError{found.path, errors.New("the value is missing; a list is written as [a, b], or [] for an empty one")}
	}
	return nil
}

// isNullable reports whether null at path is equivalent to an empty or absent value.
func isNullable(path []string) bool {
	switch len(path) {
	case 0:
		return true
	case 1:
		return slices.Contains([]string{"delivery", "data_profiles", "catalog"}, path[0])
	case 2:
		return path[0] == "plans" || path[0] == "catalog"
	default:
		return isInJSON(path) || path[0] == "catalog" && path[2] == "description"
	}
}

// isInJSON reports whether path is at or within a type's schema or example.
func isInJSON(path []string) bool {
	return len(path) > 2 && path[0] == "catalog" && (path[2] == "schema" || path[2] == "example")
}
