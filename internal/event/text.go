package event

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
)

// Limits on published events. Two names of the maximum length fit in one entry
// of a PostgreSQL btree.
const (
	MaxNameLength = 255     // characters in a type, an ID, a label or a key
	MaxTags       = 100     // per event
	MaxLabels     = 1000    // collections, tags or type patterns per filter or access
	MaxDataBytes  = 1 << 20 // not counting white space between tokens
	MaxDataDepth  = 100
)

// NormalizeText trims text, which may be empty. It rejects invalid UTF-8, control
// characters and more than maxLength characters.
func NormalizeText(field, text string, maxLength int) (string, error) {
	text = strings.TrimSpace(text)
	if len(text) > maxLength && utf8.RuneCountInString(text) > maxLength {
		return "", apierror.Invalid(field, "%s is too long; the limit is %d characters", field, maxLength)
	}
	if !utf8.ValidString(text) {
		return "", apierror.Invalid(field, "%s is not valid UTF-8", field)
	}
	for _, r := range text {
		if unicode.IsControl(r) {
			return "", apierror.Invalid(field, "%s contains the control character %U; remove it", field, r)
		}
	}
	return text, nil
}

// normalizeName is NormalizeText for a required name.
func normalizeName(field, name string) (string, error) {
	name, err := NormalizeText(field, name, MaxNameLength)
	if err == nil && name == "" {
		return "", apierror.Invalid(field, "%s must not be blank", field)
	}
	return name, err
}

// NormalizeLabels trims and deduplicates collections or tags. It preserves the
// difference between nil (unrestricted) and empty (nothing allowed).
func NormalizeLabels(field string, labels []string) ([]string, error) {
	return normalizeList(field, labels, MaxLabels)
}

func normalizeList(field string, names []string, limit int) ([]string, error) {
	if names == nil {
		return nil, nil
	}
	if len(names) > limit {
		return nil, apierror.Invalid(field, "%s has %d entries; the limit is %d", field, len(names), limit)
	}
	normalized := make([]string, 0, len(names))
	for i, name := range names {
		name, err := normalizeName(field, name)
		if err != nil {
			return nil, apierror.Invalid(field, "entry %d of %v", i+1, err)
		}
		if !slices.Contains(normalized, name) {
			normalized = append(normalized, name)
		}
	}
	return normalized, nil
}

// ParseRole parses a role, ignoring case.
func ParseRole(field, text string) (access.Role, error) {
	switch role := access.Role(strings.ToUpper(strings.TrimSpace(text))); role {
	case access.Viewer, access.Editor, access.Admin:
		return role, nil
	default:
		return "", apierror.Invalid(field, "%s must be VIEWER, EDITOR or ADMIN, not %s", field, quoteExcerpt(text))
	}
}

// quoteExcerpt quotes the first 60 characters of text for an error message.
func quoteExcerpt(text string) string { return fmt.Sprintf("%.60q", text) }
