package event

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/apierror"
)

var patternSyntax = regexp.MustCompile(`^(\*|[\w-]+(\.[\w-]+)*(\.\*)?)$`)

// matchBySegments is an independent reference implementation of matchPattern.
func matchBySegments(pattern, eventType string) bool {
	expected, got := strings.Split(pattern, "."), strings.Split(eventType, ".")
	if last := len(expected) - 1; expected[last] == "*" {
		return len(got) > last && slices.Equal(expected[:last], got[:last])
	}
	return slices.Equal(expected, got)
}

func FuzzParseTypePatterns(f *testing.F) {
	for _, list := range []string{"*", "card.*", " card.updated\r\n,card.updated", "card*", "*.updated", "card.*.*", ".*", "a..b", "", "é.*", "\uFEFFa.*,b"} {
		f.Add(list, "card.updated")
		f.Add(list, "cards.comment.added")
	}
	f.Fuzz(func(t *testing.T, list, eventType string) {
		patterns, err := ParseTypePatterns("eventTypes", strings.Split(list, ","))
		if err != nil {
			if !apierror.Is(err, apierror.InvalidInput) && !apierror.Is(err, apierror.TooLarge) || patternSyntax.MatchString(list) && len(list) <= MaxNameLength {
				t.Fatalf("%q: %v", list, err)
			}
			return
		}
		if reparsed, err := ParseTypePatterns("eventTypes", patterns); err != nil || !slices.Equal(reparsed, patterns) {
			t.Fatalf("%q reparses as %q, %v", patterns, reparsed, err)
		}
		for _, pattern := range patterns {
			if !patternSyntax.MatchString(pattern) || !patterns.Overlap(pattern) {
				t.Fatalf("%q was accepted", pattern)
			}
		}
		expected := slices.ContainsFunc(patterns, func(pattern string) bool { return matchBySegments(pattern, eventType) })
		if isValidType(eventType) && patterns.Match(eventType) != expected {
			t.Fatalf("%q matches %q: %v", patterns, eventType, !expected)
		}
	})
}
