package rawjson

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"unicode/utf8"
)

// ErrTooDeep is returned by Compact for a value nested more than maxDepth levels.
var ErrTooDeep = errors.New("maximum nesting depth exceeded")

// Compact validates that source is one JSON value in UTF-8, nested at most maxDepth
// levels, and removes the white space between tokens. It returns source itself if
// there is none to remove, and never modifies it.
func Compact(source []byte, maxDepth int) (jsontext.Value, error) {
	// The option that permits lone surrogates also disables jsontext's UTF-8 validation.
	if !utf8.Valid(source) {
		return nil, fmt.Errorf("invalid UTF-8 at byte offset %d", indexInvalidUTF8(source))
	}
	if exceedsDepth(source, maxDepth) {
		return nil, ErrTooDeep
	}
	compacted, err := jsontext.AppendFormat(nil, source, Options)
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, fmt.Errorf("%w at byte offset %d", syntaxErr.Err, syntaxErr.ByteOffset)
	} else if err != nil {
		return nil, err
	}
	if len(compacted) == len(source) {
		return source, nil
	}
	return compacted, nil
}

func indexInvalidUTF8(source []byte) int {
	for offset := 0; offset < len(source); {
		r, size := utf8.DecodeRune(source[offset:])
		if r == utf8.RuneError && size == 1 {
			return offset
		}
		offset += size
	}
	return -1
}

// exceedsDepth reports whether source nests more than maxDepth levels before its first
// syntax error. The depth limit of jsontext is not configurable.
func exceedsDepth(source []byte, maxDepth int) bool {
	if bytes.Count(source, []byte("{"))+bytes.Count(source, []byte("[")) <= maxDepth {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(source), Options)
	for decoder.StackDepth() <= maxDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}
