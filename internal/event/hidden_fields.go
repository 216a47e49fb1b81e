package event

import (
	"bytes"
	"encoding/json/jsontext"
	"strings"

	"github.com/hookline/hookline/internal/rawjson"
)

// HiddenFields is a tree of the member names to remove from an event's data. A
// nil subtree removes the whole member.
type HiddenFields map[string]HiddenFields

// ParseHiddenFields returns the HiddenFields for dotted paths. The path "a.b" also covers
// its previous value, at "previous_attributes.a.b" or "previous_attributes.b".
func ParseHiddenFields(paths []string) HiddenFields {
	const previous = "previous_attributes."
	hidden := HiddenFields{}
	for _, path := range paths {
		hidden.add(path)
		hidden.add(previous + path)
		if _, nestedPath, ok := strings.Cut(path, "."); ok {
			hidden.add(previous + nestedPath)
		}
	}
	return hidden
}

func (h HiddenFields) add(path string) {
	name, rest, nested := strings.Cut(path, ".")
	if !nested {
		h[name] = nil
		return
	}
	if _, found := h[name]; !found {
		h[name] = HiddenFields{}
	}
	if h[name] != nil {
		h[name].add(rest)
	}
}

// Hides reports whether RemoveFrom removes the value at path.
func (h HiddenFields) Hides(path FieldPath) bool {
	for _, step := range path {
		if step == AnyElement {
			continue
		}
		subtree, found := h[step]
		if subtree == nil {
			return found
		}
		h = subtree
	}
	return false
}

// RemoveFrom returns a copy of data, which must be compact, without the hidden members,
// including duplicates and names written with escapes. All other bytes are preserved.
// A path that reaches an array applies to each element.
func (h HiddenFields) RemoveFrom(data jsontext.Value) jsontext.Value {
	if len(h) == 0 {
		return data
	}
	return h.appendVisible(make([]byte, 0, len(data)), rawjson.NewReader(data))
}

func (h HiddenFields) appendVisible(dst []byte, reader *rawjson.Reader) []byte {
	switch kind := reader.PeekKind(); {
	case len(h) > 0 && kind == jsontext.KindBeginObject:
		dst = append(dst, '{')
		for quotedName := range reader.Members() {
			name, _ := rawjson.Unquote(quotedName)
			subtree, found := h[string(name)]
			if found && subtree == nil {
				reader.ReadValue()
				continue
			}
			dst = append(append(dst, quotedName...), ':')
			dst = append(subtree.appendVisible(dst, reader), ',')
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), '}')
	case len(h) > 0 && kind == jsontext.KindBeginArray:
		dst = append(dst, '[')
		for range reader.Elements() {
			dst = append(h.appendVisible(dst, reader), ',')
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), ']')
	default:
		return append(dst, reader.ReadValue()...)
	}
}
