package event

import (
	"reflect"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/apierror"
)

func TestTypePatternsMatchWholeSegments(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		patterns, eventType string
		expected            bool
	}{
		{"card.updated", "card.updated", true},
		{"card.updated", "card.updated.twice", false},
		{"card.updated", "Card.Updated", false},
		{"card.*", "card.updated", true},
		{"card.*", "card.comment.added", true},
		{"card.*", "card", false},
		{"card.*", "cardboard.cut", false},
		{"*", "card", true},
		{"a.b card.*", "card.updated", true},
		{"", "card", false},
	} {
		if got := TypePatterns(strings.Fields(c.patterns)).Match(c.eventType); got != c.expected {
			t.Errorf("%q on %s: got %v", c.patterns, c.eventType, got)
		}
	}
}

func TestParseTypePatterns(t *testing.T) {
	t.Parallel()
	got, err := ParseTypePatterns("types", []string{" card.* ", "*", "card.*", "webhook.ping"})
	if err != nil || !reflect.DeepEqual(got, TypePatterns{"card.*", "*", "webhook.ping"}) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, pattern := range []string{"card*", "*.updated", "card.*.added", ".*", "*.*", "card.", "a, b"} {
		_, err := ParseTypePatterns("types", []string{pattern})
		assertAPIError(t, err, apierror.InvalidInput, "types", pattern)
	}
}

func TestNormalizeLabelsDistinguishesNilFromEmpty(t *testing.T) {
	t.Parallel()
	for _, labels := range [][]string{nil, {}} {
		if got, err := NormalizeLabels("tags", labels); err != nil || !reflect.DeepEqual(got, labels) {
			t.Errorf("%#v became %#v, %v", labels, got, err)
		}
	}
}

func TestNormalizeTextCountsCharacters(t *testing.T) {
	t.Parallel()
	for input, expected := range map[string]string{"": "", " née\u00a0\r\n": "née", "😀😀😀": "😀😀😀"} { //nolint:gocritic // The white space is the input under test.
		if got, err := NormalizeText("name", input, 3); err != nil || got != expected {
			t.Errorf("%q became %q, %v", input, got, err)
		}
	}
	_, err := NormalizeText("name", "four", 3)
	assertAPIError(t, err, apierror.InvalidInput, "name", "3 characters")
}

func TestSelector(t *testing.T) {
	t.Parallel()
	events := map[rune]*Event{
		'n': {Type: "a.x"},
		'c': {Type: "a.x", Collection: "eu"},
		't': {Type: "a.x", Tags: []string{"web", "vip"}},
		'b': {Type: "b.x", Collection: "eu", Tags: []string{"vip"}},
		'o': {Type: "b.x", Collection: "us", Tags: []string{"vip"}},
	}
	for _, c := range []struct {
		selector Selector
		expected string
	}{
		{Selector{}, "nctbo"},
		{Selector{Types: TypePatterns{"a.*"}}, "nct"},
		{Selector{Types: TypePatterns{}}, ""},
		{Selector{Collections: []string{"asia", "eu"}}, "cb"},
		{Selector{Collections: []string{}}, "nt"},
		{Selector{Tags: []string{}}, "nc"},
		{Selector{Tags: []string{"new", "vip"}}, "tbo"},
		{Selector{Collections: []string{"eu"}, Tags: []string{"vip"}}, "b"},
		{Selector{Tags: []string{"vip"}, Types: TypePatterns{"b.x"}}, "bo"},
	} {
		for name, e := range events {
			if got := c.selector.Match(e); got != strings.ContainsRune(c.expected, name) {
				t.Errorf("%+v on event %c: got %v", c.selector, name, got)
			}
		}
	}
}
