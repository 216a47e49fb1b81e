package operation

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"iter"
	"sync"
)

// VerbatimJSONOptions are the options for reading JSON that may contain event data, which is stored verbatim:
// duplicate names and lone surrogates are accepted. Invalid UTF-8 is accepted too, so ParseJSON
// checks for it separately.
var VerbatimJSONOptions = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// A jsonReader iterates over JSON text without copying it. After a syntax error it yields nothing
// more, and checkEnd returns the error.
type jsonReader struct {
	text    []byte
	source  bytes.Buffer
	decoder jsontext.Decoder
	err     error
}

var jsonReaderPool = sync.Pool{New: func() any { return new(jsonReader) }}

func newJSONReader(text []byte) *jsonReader {
	r := jsonReaderPool.Get().(*jsonReader)
	r.reset(text)
	return r
}

func (r *jsonReader) release() {
	r.reset(nil)
	jsonReaderPool.Put(r)
}

func (r *jsonReader) reset(text []byte) {
	r.text, r.source, r.err = text, *bytes.NewBuffer(text), nil
	r.decoder.Reset(&r.source, VerbatimJSONOptions)
}

func (r *jsonReader) peekKind() jsontext.Kind { return r.decoder.PeekKind() }

func (r *jsonReader) offset() int { return int(r.decoder.InputOffset()) }

// sliceFrom returns the text of the value that was read after offset.
func (r *jsonReader) sliceFrom(offset int) []byte {
	return bytes.TrimLeft(r.text[offset:r.offset()], ":, \t\r\n")
}

// readValue returns the next complete value, or nil after a syntax error.
func (r *jsonReader) readValue() jsontext.Value {
	if r.err != nil {
		return nil
	}
	var value jsontext.Value
	if value, r.err = r.decoder.ReadValue(); r.err != nil {
		return nil
	}
	end := r.offset()
	return r.text[end-len(value) : end : end]
}

// elements consumes an array or object and yields an index for each element. The caller must read
// the element.
func (r *jsonReader) elements() iter.Seq[int] {
	return func(yield func(int) bool) {
		r.skipToken()
		for i := 0; r.err == nil && r.peekKind() != ']' && r.peekKind() != '}'; i++ {
			if !yield(i) {
				return
			}
		}
		r.skipToken()
	}
}

// members consumes an object and yields each member's name. The caller must read the value.
func (r *jsonReader) members() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for range r.elements() {
			name, _ := unquote(r.readValue())
			if r.err != nil || !yield(name) {
				return
			}
		}
	}
}

func (r *jsonReader) skipToken() {
	if r.err == nil {
		_, r.err = r.decoder.ReadToken()
	}
}

// checkEnd returns an error unless the text was exactly one valid JSON value.
func (r *jsonReader) checkEnd() error {
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](r.err); ok {
		// Omit the JSON pointer: the client controls its length, and the offset locates the error.
		return &jsontext.SyntacticError{ByteOffset: syntaxErr.ByteOffset, Err: syntaxErr.Err}
	}
	if r.err == nil && len(bytes.TrimLeft(r.text[r.offset():], " \t\r\n")) > 0 {
		return errors.New("unexpected data after the top-level value")
	}
	return r.err
}

// unquote returns the content of a JSON string. It reports false for any other kind of value, and
// for a string that contains a lone surrogate.
func unquote(value jsontext.Value) ([]byte, bool) {
	if value.Kind() != '"' {
		return nil, false
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1], true
	}
	text, err := jsontext.AppendUnquote(make([]byte, 0, len(value)), value)
	return text, err == nil
}
