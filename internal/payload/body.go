package payload

// maxCopiedDataBytes is the size above which a Body references an event's data instead of copying
// it. It is the size of net/http's write buffer: a smaller body is sent in one write with the header.
const maxCopiedDataBytes = 4 << 10

// A Body is Head followed by the parts of Tail. It may reference the data of its events, and must
// not be modified.
type Body struct {
	Head []byte
	Tail [][]byte // nil if the body has no large event
}

// A bodyWriter assembles a Body in one buffer, which it splits around each large event's data.
type bodyWriter struct {
	format    Format
	completed [][]byte
	current   []byte
}

func newBodyWriter(format Format, items ...Item) bodyWriter {
	size := 0
	if len(items) > 1 {
		size = envelopeOverheadBytes
	}
	for _, item := range items {
		size += EstimateSize(item.Event, format.IsThin || len(item.Event.Data) > maxCopiedDataBytes)
	}
	return bodyWriter{format: format, current: make([]byte, 0, size)}
}

func (w *bodyWriter) writeString(text string) { w.current = append(w.current, text...) }

func (w *bodyWriter) writeEnvelope(item Item) {
	envelope := Envelope{Style: w.format.Style, Thin: w.format.IsThin, Test: item.IsTest, Sequence: item.Sequence}
	data := item.Event.Data
	if envelope.Thin || len(data) <= maxCopiedDataBytes {
		w.current = envelope.Append(w.current, item.Event)
		return
	}
	prefix := envelope.appendPrefix(w.current, item.Event)
	w.completed = append(w.completed, prefix, data)
	w.current = envelope.appendSuffix(prefix[len(prefix):])
}

func (w *bodyWriter) finish() Body {
	if w.completed == nil {
		return Body{Head: w.current}
	}
	return Body{Head: w.completed[0], Tail: append(w.completed[1:], w.current)}
}
