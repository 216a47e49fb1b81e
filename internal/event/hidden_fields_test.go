package event

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hookline/hookline/internal/event/eventtest"
)

func TestRemoveFromRemovesOnlyHiddenFields(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ paths, data, expected string }{
		{"a.b", `{"z":1.10,"a":{"b":[1],"c":"\ud83d"},"b":2}`, `{"z":1.10,"a":{"c":"\ud83d"},"b":2}`},
		{"a.b", `{"a":{"b":1}}`, `{"a":{}}`},
		{"a.b", `{"\u0061":{"\u0062":1,"c":2,"b":3},"a":{"b":4}}`, `{"\u0061":{"c":2},"a":{}}`},
		{"a.b", `{"previous_attributes":{"a":{"b":1,"c":2},"b":3,"c":4}}`, `{"previous_attributes":{"a":{"c":2},"c":4}}`},
		{"a.b", `{"a":[{"b":1,"c":2},[{"b":3}],"b",[]]}`, `{"a":[{"c":2},[{}],"b",[]]}`},
		{"a.b", `{"a":"{\"b\":1}","c":{"a":{"b":1}}}`, `{"a":"{\"b\":1}","c":{"a":{"b":1}}}`},
		{"a", `{"a":1,"previous_attributes":{"a":2}}`, `{"previous_attributes":{}}`},
		{"a a.b", `{"a":{"c":1}}`, `{}`},
		{"a.b a", `{"a":{"c":1}}`, `{}`},
		{"a.b.c", `{"previous_attributes":{"b":{"c":1,"d":2}}}`, `{"previous_attributes":{"b":{"d":2}}}`},
		{"", `{"a":1}`, `{"a":1}`},
	} {
		data := []byte(c.data)
		if got := ParseHiddenFields(strings.Fields(c.paths)).RemoveFrom(data); string(got) != c.expected || string(data) != c.data {
			t.Errorf("removing %s from %s: got %s, and the input is now %s", c.paths, c.data, got, data)
		}
	}
}

func assertRemovalMatchesDecodedData(t rapid.TB, data []byte) {
	expected := decodeJSON(t, data)
	for _, path := range []string{"a.b", "previous_attributes.a.b", "previous_attributes.b"} {
		deletePath(expected, strings.Split(path, "."))
	}
	if got := ParseHiddenFields([]string{"a.b"}).RemoveFrom(data); !reflect.DeepEqual(decodeJSON(t, got), expected) {
		t.Fatalf("%s became %s, expected %v", data, got, expected)
	}
}

func deletePath(value any, path []string) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			deletePath(element, path)
		}
	case map[string]any:
		if len(path) == 1 {
			delete(value, path[0])
		} else {
			deletePath(value[path[0]], path[1:])
		}
	}
}

func TestRemoveFromMatchesDeletionFromDecodedData(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) { assertRemovalMatchesDecodedData(t, drawObject(t, 4)) })
}

func FuzzRemoveFrom(f *testing.F) {
	eventtest.AddJSONSeeds(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		if d, err := (Input{Type: "a", Data: data, IdempotencyKey: "k"}).ToDraft("1"); err == nil {
			assertRemovalMatchesDecodedData(t, d.Data)
		}
	})
}
