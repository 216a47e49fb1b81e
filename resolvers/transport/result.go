package transport

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"sync"

	"github.com/vektah/gqlparser/v2/gqlerror"
)

// A result is a GraphQL response. Its data is nil if execution did not start.
type result struct {
	data   []byte // JSON, written verbatim
	errors gqlerror.List
}

func (r result) appendTo(out []byte) []byte {
	out = append(out, '{')
	if len(r.errors) > 0 {
		out = appendJSON(append(out, `"errors":`...), r.errors)
		if r.data != nil {
			out = append(out, ',')
		}
	}
	if r.data != nil {
		out = append(append(out, `"data":`...), r.data...)
	}
	return append(out, '}')
}

// appendJSON appends a string or presented errors. Marshaling those types cannot fail.
func appendJSON(out []byte, value any) []byte {
	text, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return append(out, text...)
}

// A buffer holds one outgoing message, so that it is sent in a single write. Buffers are pooled, so
// an idle stream retains none.
type buffer struct{ bytes []byte }

var bufferPool = sync.Pool{New: func() any { return new(buffer) }}

func newBuffer() *buffer { return bufferPool.Get().(*buffer) }

func (b *buffer) release() {
	const maxPooledBytes = 2 << 20
	if cap(b.bytes) <= maxPooledBytes {
		b.bytes = b.bytes[:0]
		bufferPool.Put(b)
	}
}
