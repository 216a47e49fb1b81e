package rawjson

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hookline/hookline/internal/event/eventtest"
)

func FuzzCompactMatchesEncodingJSON(f *testing.F) {
	eventtest.AddJSONSeeds(f)
	f.Fuzz(func(t *testing.T, text []byte) {
		got, err := Compact(text, 100)
		if errors.Is(err, ErrTooDeep) {
			return
		}
		var expected bytes.Buffer
		valid := json.Compact(&expected, text) == nil && utf8.Valid(text)
		if valid != (err == nil) || valid && !bytes.Equal(got, expected.Bytes()) {
			t.Errorf("%q: got %q, %v; expected %q, valid %v", text, got, err, &expected, valid)
		}
	})
}

func TestCompactLimitsDepthNotContainerCount(t *testing.T) {
	t.Parallel()
	for source, expected := range map[string]error{
		`[[1]]`:                     nil,
		`[[],[],{},{}]`:             nil,
		`["[[[{{{"]`:                nil,
		`[[],{"a":[]}]`:             ErrTooDeep,
		strings.Repeat("[", 20_000): ErrTooDeep, // beyond the limit of jsontext
	} {
		if _, err := Compact([]byte(source), 2); !errors.Is(err, expected) {
			t.Errorf("%.20s: got %v, expected %v", source, err, expected)
		}
	}
}

// FuzzReaderCopiesSource also checks that a traversal of invalid JSON terminates.
func FuzzReaderCopiesSource(f *testing.F) {
	eventtest.AddJSONSeeds(f)
	f.Fuzz(func(t *testing.T, source []byte) {
		original := bytes.Clone(source)
		got := copyValue(NewReader(source))
		if !bytes.Equal(source, original) {
			t.Errorf("the source %q was modified to %q", original, source)
		}
		if expected, err := Compact(source, 100); err == nil && got != string(expected) {
			t.Errorf("got %s, expected %s", got, expected)
		}
	})
}

func copyValue(reader *Reader) string {
	var parts []string
	switch reader.PeekKind() {
	case jsontext.KindBeginObject:
		for name := range reader.Members() {
			parts = append(parts, string(name)+":"+copyValue(reader))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case jsontext.KindBeginArray:
		for range reader.Elements() {
			parts = append(parts, copyValue(reader))
		}
		return "[" + strings.Join(parts, ",") + "]"
	default:
		return string(reader.ReadValue())
	}
}
