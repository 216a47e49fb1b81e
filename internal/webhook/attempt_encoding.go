package webhook

import (
	"encoding/binary"
	"errors"

	"github.com/hookline/hookline/internal/egress"
)

// An attempt is stored as varints and length-prefixed strings, which saves more
// bytes over JSON than encryption adds. A new field requires a new attemptFormat.

func (a *Attempt) encode(dst []byte) []byte {
	for _, n := range [...]int64{int64(a.Number), a.StartedMicros, a.DurationMicros, int64(a.ResponseStatus)} {
		dst = binary.AppendVarint(dst, n)
	}
	for _, text := range [...]string{a.URL, a.ResponseExcerpt, string(a.Error), a.ErrorMessage} {
		dst = append(binary.AppendVarint(dst, int64(len(text))), text...)
	}
	return dst
}

// decodeAttempts parses the concatenated output of encode.
func decodeAttempts(raw []byte) (attempts []Attempt, err error) {
	r := fieldReader{rest: raw}
	for len(r.rest) > 0 && r.err == nil {
		attempts = append(attempts, Attempt{
			Number: int(r.readInt()), StartedMicros: r.readInt(), DurationMicros: r.readInt(), ResponseStatus: int(r.readInt()),
			URL: r.readString(), ResponseExcerpt: r.readString(), Error: egress.Failure(r.readString()), ErrorMessage: r.readString(),
		})
	}
	return attempts, r.err
}

var errTruncatedAttempt = errors.New("a stored attempt is truncated")

// A fieldReader returns a zero value and sets err if a field is truncated.
type fieldReader struct {
	rest []byte
	err  error
}

func (r *fieldReader) readInt() int64 {
	value, size := binary.Varint(r.rest)
	if size <= 0 {
		r.err = errTruncatedAttempt
		return 0
	}
	r.rest = r.rest[size:]
	return value
}

func (r *fieldReader) readString() string {
	length := r.readInt()
	if length < 0 || length > int64(len(r.rest)) {
		r.err = errTruncatedAttempt
		return ""
	}
	text := string(r.rest[:length])
	r.rest = r.rest[length:]
	return text
}
