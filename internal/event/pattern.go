package event

import (
	"slices"
	"strings"

	"github.com/hookline/hookline/internal/apierror"
)

// TypePatterns match event types. Each is a type name such as "card.updated", a prefix
// of whole segments with a wildcard such as "card.*", which matches at any depth, or "*".
type TypePatterns []string

// ParseTypePatterns trims, deduplicates and validates patterns. It preserves the
// difference between a nil and an empty list.
func ParseTypePatterns(field string, patterns []string) (TypePatterns, error) {
	patterns, err := NormalizeLabels(field, patterns)
	if err != nil {
		return nil, err
	}
	for _, pattern := range patterns {
		if pattern != "*" && !isValidType(strings.TrimSuffix(pattern, ".*")) {
			return nil, apierror.Invalid(field, "%s is not an event type or a pattern; expected a name such as card.updated, "+
				"a prefix with a wildcard such as card.*, or *", quoteExcerpt(pattern))
		}
	}
	return patterns, nil
}

// Match reports whether any pattern matches eventType.
func (p TypePatterns) Match(eventType string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool { return matchPattern(pattern, eventType) })
}

// Overlap reports whether some type could match both pattern and one of p.
func (p TypePatterns) Overlap(pattern string) bool {
	return slices.ContainsFunc(p, func(candidate string) bool {
		return matchPattern(candidate, pattern) || matchPattern(pattern, candidate)
	})
}

func matchPattern(pattern, eventType string) bool {
	if prefix, ok := strings.CutSuffix(pattern, "*"); ok {
		return strings.HasPrefix(eventType, prefix)
	}
	return pattern == eventType
}

// IsReserved reports whether a type or a pattern is in the built-in "webhook.*" namespace.
func IsReserved(name string) bool { return strings.HasPrefix(name, "webhook.") }

// NormalizeType trims and validates a type name. It rejects reserved names.
func NormalizeType(field, name string) (string, error) {
	name, err := normalizeName(field, name)
	switch {
	case err != nil:
		return "", err
	case !isValidType(name):
		return "", apierror.Invalid(field, "%s is not an event type; expected segments of letters, digits, _ and - "+
			"separated by dots, such as order.paid", quoteExcerpt(name))
	case IsReserved(name):
		return "", apierror.Invalid(field, "%s is reserved: webhook.* is for built-in types; use another prefix", quoteExcerpt(name))
	}
	return name, nil
}

func isValidType(name string) bool {
	inSegment := false
	for _, c := range []byte(name) {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '_', c == '-':
			inSegment = true
		case c == '.' && inSegment:
			inSegment = false
		default:
			return false
		}
	}
	return inSegment
}
