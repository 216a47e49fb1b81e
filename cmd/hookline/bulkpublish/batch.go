package bulkpublish

import (
	"context"
	"slices"
)

const (
	maxBatchEvents = 1000 // the limit of publishEvents
	maxBatchBytes  = 2 << 20

	requestPrefix = `{"query":"mutation($inputs: [EventInput!]!) { publishEvents(inputs: $inputs) { id } }","variables":{"inputs":[`
	requestSuffix = `]}}`
)

// A line is one parsed input line.
type line struct {
	number    int64
	endOffset int64  // input offset after the line
	input     []byte // JSON-encoded EventInput
}

// A batch is published atomically.
type batch struct {
	lines     []line
	byteCount int
}

func encodeRequest(lines []line) []byte {
	size := len(requestPrefix) + len(requestSuffix)
	for _, l := range lines {
		size += len(l.input) + 1
	}
	request := append(slices.Grow([]byte(nil), size), requestPrefix...)
	for _, l := range lines {
		request = append(append(request, l.input...), ',')
	}
	return append(request[:len(request)-1], requestSuffix...)
}

// A batchQueue is a channel of capacity 1 whose pending batch grows until the sender receives it.
// A batch therefore holds the lines read during the previous request, and needs no flush timer.
type batchQueue chan batch

// addLine blocks while the pending batch is full. It must be called from one goroutine.
func (q batchQueue) addLine(ctx context.Context, l line) error {
	var b batch
	select {
	case b = <-q:
	default:
	}
	if len(b.lines) == maxBatchEvents || b.byteCount >= maxBatchBytes {
		q <- b
		b = batch{}
	}
	select {
	case q <- batch{append(b.lines, l), b.byteCount + len(l.input)}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
