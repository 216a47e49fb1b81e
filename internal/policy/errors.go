package policy

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hookline/hookline/internal/apierror"
)

// A nodeError is a decoding error at a YAML node.
type nodeError struct {
	node *yaml.Node
	err  error
}

func (e *nodeError) Error() string { return e.err.Error() }

// A pathError is a validation error at a path of keys and list indexes.
type pathError struct {
	path []string
	err  error
}

func (e *pathError) Error() string { return e.err.Error() }
func (e *pathError) Unwrap() error { return e.err }

// prependKey adds key to the front of the path of err. It returns nil if err is nil.
func prependKey(key string, err error) error {
	if err == nil {
		return nil
	}
	path := []string{formatKey(key)}
	if inner, ok := errors.AsType[*pathError](err); ok {
		return &pathError{append(path, inner.path...), inner.err}
	}
	return &pathError{path, err}
}

// formatKey truncates a key and escapes its control characters for an error message.
func formatKey(key string) string { return strings.Trim(fmt.Sprintf("%.60q", key), `"`) }

// An entry is a value in a document, with its path.
type entry struct {
	path  []string
	key   *yaml.Node // the value itself for the root and for a list element
	value *yaml.Node
}

// findEntry returns the first entry under root, in depth-first order, that satisfies match.
func findEntry(root *yaml.Node, match func(entry) bool) (entry, bool) {
	return entry{key: root, value: root}.find(match)
}

func (e entry) find(match func(entry) bool) (entry, bool) {
	if match(e) {
		return e, true
	}
	for i, value := range e.value.Content {
		key, name := value, strconv.Itoa(i)
		if e.value.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			key = e.value.Content[i-1]
			name = formatKey(key.Value)
		}
		if found, ok := (entry{append(e.path, name), key, value}).find(match); ok {
			return found, true
		}
	}
	return entry{}, false
}

// locateError converts an error from decoding or validating root into one that names its line and path.
func locateError(root *yaml.Node, err error) error {
	if nodeErr, ok := errors.AsType[*nodeError](err); ok {
		node := nodeErr.node
		found, _ := findEntry(root, func(e entry) bool { return e.value.Line == node.Line && e.value.Column == node.Column })
		return newLineError(node.Line, found.path, err)
	}
	if pathErr, ok := errors.AsType[*pathError](err); ok {
		path := pathErr.path
		if v, ok := errors.AsType[*violation](err); ok {
			path = slices.Concat(path, v.path)
		}
		return newLineError(findLine(root, path), pathErr.path, err)
	}
	if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok {
		return translateTypeError(root, typeErr.Errors[0])
	}
	return newLineError(root.Line, nil, err)
}

// findLine returns the line of the longest prefix of path that is in the document.
func findLine(root *yaml.Node, path []string) int {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if found, ok := findEntry(root, func(e entry) bool { return slices.Equal(e.path, path) }); ok {
			return found.key.Line
		}
	}
	return root.Line
}

// The decoder reports its errors only as text, which names Go types.
var (
	typeErrorSyntax    = regexp.MustCompile(`(?s)^(?:line (\d+): )?(.*)$`)
	unknownKeySyntax   = regexp.MustCompile(`(?s)^field (.*) not found in type (\S+)$`)
	typeMismatchSyntax = regexp.MustCompile(`(?s)^cannot unmarshal .* into (\S+)$`)
)

// translateTypeError rewrites a decoder message in the terms of the policy file.
func translateTypeError(root *yaml.Node, message string) error {
	parts := typeErrorSyntax.FindStringSubmatch(message)
	line, _ := strconv.Atoi(parts[1])
	message = parts[2]
	if parts := unknownKeySyntax.FindStringSubmatch(message); parts != nil {
		found, _ := findEntry(root, func(e entry) bool { return e.key.Line == line && e.key.Value == parts[1] })
		return newLineError(line, found.path, fmt.Errorf("unknown key; the valid keys are %s", listKeys(parts[2])))
	}
	if parts := typeMismatchSyntax.FindStringSubmatch(message); parts != nil {
		switch goType := parts[1]; {
		case strings.HasPrefix(goType, "[]"):
			message = "expected a list, such as [a, b], or [] for an empty one"
		case strings.HasPrefix(goType, "map["), listKeys(goType) != "":
			message = "expected a mapping, such as name: value"
		default:
			message = "expected a scalar, not a list or a mapping"
		}
	}
	return newLineError(line, nil, errors.New(message))
}

// listKeys returns the sorted YAML keys of the named struct type, or "" for any other type.
func listKeys(goType string) string {
	var keys []string
	for _, file := range []any{policyFile{}, deliveryFile{}, planFile{}, typeFile{}} {
		if structType := reflect.TypeOf(file); structType.String() == goType {
			for field := range structType.Fields() {
				keys = append(keys, strings.TrimSuffix(field.Tag.Get("yaml"), ",flow"))
			}
		}
	}
	slices.Sort(keys)
	return strings.Join(keys, ", ")
}

func newLineError(line int, path []string, err error) error {
	if len(path) > 0 {
		err = fmt.Errorf("%s: %w", strings.Join(path, "."), err)
	}
	return apierror.Invalid("policy", "line %d: %v", max(line, 1), err)
}
