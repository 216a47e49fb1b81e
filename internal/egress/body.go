package egress

import (
	"bytes"
	"io"
	"net"
)

const (
	// maxHTTP2FrameBytes limits a DATA frame, because a connection keeps a buffer as large as its
	// largest frame.
	maxHTTP2FrameBytes = 16 << 10

	// MaxUploadBufferBytes is the most that net/http allocates to send one body over HTTP/2. For a
	// smaller body it allocates the body's size.
	MaxUploadBufferBytes = 512 << 10
)

// newBodyReader returns the body of r, or nil if it is empty, and its length.
func newBodyReader(r *Request, isHTTP2 bool) (io.ReadCloser, int64) {
	length := len(r.Body)
	for _, part := range r.BodyTail {
		length += len(part)
	}
	if length == 0 {
		return nil, 0
	}
	var reader io.Reader
	if len(r.BodyTail) == 0 {
		reader = bytes.NewReader(r.Body) // net/http recognizes it, and sends it in the same write as the header.
	} else {
		reader = new(append(net.Buffers{r.Body}, r.BodyTail...))
	}
	if isHTTP2 && length > maxHTTP2FrameBytes {
		reader = frameReader{reader}
	}
	return io.NopCloser(reader), int64(length)
}

// A frameReader returns at most maxHTTP2FrameBytes from each Read.
type frameReader struct{ reader io.Reader }

func (r frameReader) Read(buffer []byte) (int, error) {
	return r.reader.Read(buffer[:min(len(buffer), maxHTTP2FrameBytes)])
}
