package main

import (
	"fmt"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// printStderr writes a formatted line to standard error, with control characters escaped.
func printStderr(format string, args ...any) {
	fmt.Fprintln(os.Stderr, escapeControlCharacters(fmt.Sprintf(format, args...)))
}

// escapeControlCharacters escapes terminal control characters, bidirectional controls and Unicode
// line separators, except LF. It uses JSON's \u syntax, so compact JSON keeps its value.
func escapeControlCharacters(text string) string {
	var escaped strings.Builder
	escaped.Grow(len(text))
	for _, r := range text {
		if r != '\n' && unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
