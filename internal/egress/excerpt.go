package egress

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	maxExcerptBytes = 1 << 10
	maxMessageBytes = 512
	// A connection is reusable only after its response body is read to EOF. Beyond
	// these limits, closing the connection is cheaper.
	maxDrainBytes = 64 << 10
	drainTimeout  = time.Second
)

// An excerptBuffer has room to complete a rune that starts within the excerpt.
type excerptBuffer [maxExcerptBytes + utf8.UTFMax]byte

var excerptBuffers = sync.Pool{New: func() any { return new(excerptBuffer) }}

// readExcerpt returns the start of body, discards up to maxDrainBytes more, and
// reports whether it reached EOF.
func readExcerpt(body io.Reader) (excerpt string, complete bool) {
	if body == http.NoBody {
		return "", true
	}
	buffer := excerptBuffers.Get().(*excerptBuffer)
	defer excerptBuffers.Put(buffer)
	n, _ := io.ReadFull(body, buffer[:]) // The next read returns any error again.
	_, err := io.CopyN(io.Discard, body, maxDrainBytes)
	return sanitizeText(string(buffer[:n]), maxExcerptBytes), errors.Is(err, io.EOF)
}

// sanitizeText replaces invalid UTF-8 and NUL, which PostgreSQL rejects, and
// truncates text to maxBytes at a rune boundary.
func sanitizeText(text string, maxBytes int) string {
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
	if len(text) <= maxBytes {
		return text
	}
	for !utf8.RuneStart(text[maxBytes]) {
		maxBytes--
	}
	return text[:maxBytes]
}

// sanitizeLine makes untrusted text safe for one line of a log or an email.
func sanitizeLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, sanitizeText(text, maxMessageBytes))
}
