// Package rawjson validates and traverses JSON without unmarshaling it, so that number
// literals, escapes and member order are preserved. Unlike the defaults of jsontext,
// it accepts duplicate member names and escaped lone surrogates.
package rawjson

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"iter"
)

// Options makes jsontext and json accept duplicate names and lone surrogates, and
// copy string escapes unchanged.
var Options = json.JoinOptions(
	jsontext.AllowDuplicateNames(true),
	jsontext.AllowInvalidUTF8(true),
	jsontext.PreserveRawStrings(true),
)

// A Reader traverses JSON that has already been validated, for example by Compact.
// It reports no errors: invalid JSON reads as the end of the input.
type Reader struct {
	source  []byte
	decoder *jsontext.Decoder
	failed  bool
}

// NewReader returns a Reader positioned at the start of source.
func NewReader(source []byte) *Reader {
	return &Reader{source: source, decoder: jsontext.NewDecoder(bytes.NewBuffer(source), Options)}
}

// PeekKind returns the kind of the next value without consuming it.
func (r *Reader) PeekKind() jsontext.Kind { return r.decoder.PeekKind() }

// ReadValue consumes the next value and returns it as a subslice of the source.
func (r *Reader) ReadValue() jsontext.Value {
	value, err := r.decoder.ReadValue()
	r.failed = r.failed || err != nil
	end := int(r.decoder.InputOffset())
	return r.source[end-len(value) : end]
}

// Members consumes an object and yields each quoted member name. The loop body must
// consume the member's value.
func (r *Reader) Members() iter.Seq[jsontext.Value] {
	return func(yield func(jsontext.Value) bool) {
		for range r.Elements() {
			if !yield(r.ReadValue()) {
				return
			}
		}
	}
}

// Elements consumes an array and yields each index. The loop body must consume the element.
func (r *Reader) Elements() iter.Seq[int] {
	return func(yield func(int) bool) {
		_, _ = r.decoder.ReadToken() // the opening delimiter
		for i := 0; r.hasNext(); i++ {
			if !yield(i) {
				return
			}
		}
		_, _ = r.decoder.ReadToken() // the closing delimiter
	}
}

func (r *Reader) hasNext() bool {
	kind := r.PeekKind()
	return !r.failed && kind != jsontext.KindEndObject && kind != jsontext.KindEndArray && kind != jsontext.KindInvalid
}

// Unquote decodes a JSON string. The result may alias quoted. A lone surrogate is
// replaced with U+FFFD and makes lossless false.
func Unquote(quoted []byte) (text []byte, lossless bool) {
	if len(quoted) >= len(`""`) && bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1], true
	}
	text, err := jsontext.AppendUnquote(nil, quoted)
	return text, err == nil
}
