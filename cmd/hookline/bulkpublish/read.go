package bulkpublish

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hookline/hookline/internal/event"
)

// maxLineBytes allows for whitespace in addition to the 1 MiB limit on an event's data.
const maxLineBytes = 4 << 20

const formatHint = "Expected JSON Lines: uncompressed UTF-8 text with one JSON object per line, " +
	"LF or CRLF line endings, and no byte order mark after the start"

// A LineError is an error caused by one input line. Line is 1-based.
type LineError struct {
	Line int64
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// readLines adds each line of input to batches, and stops at the first invalid line.
func (p *Publisher) readLines(ctx context.Context, input io.Reader, batches batchQueue) error {
	reader := bufio.NewReaderSize(input, maxLineBytes)
	for l := (line{number: 1}); ; l.number++ {
		text, readErr := reader.ReadSlice('\n')
		l.endOffset += int64(len(text))
		for l.number < p.FromLine && errors.Is(readErr, bufio.ErrBufferFull) {
			text, readErr = reader.ReadSlice('\n')
			l.endOffset += int64(len(text))
		}
		if errors.Is(readErr, bufio.ErrBufferFull) {
			err := fmt.Errorf("the line exceeds %d MiB (an event's data is limited to 1 MiB)", maxLineBytes>>20)
			return &LineError{l.number, addFormatHint(bytes.TrimSpace(text), err)}
		} else if readErr != nil && readErr != io.EOF {
			return readErr
		}
		if text = bytes.TrimSpace(text); len(text) > 0 && l.number >= p.FromLine {
			var err error
			if l.input, err = p.encodeLine(text, l.number); err != nil {
				return &LineError{l.number, addFormatHint(text, err)}
			}
			if err := batches.addLine(ctx, l); err != nil {
				return err
			}
		}
		if readErr == io.EOF {
			return nil
		}
	}
}

func (p *Publisher) encodeLine(text []byte, number int64) ([]byte, error) {
	eventInput, err := event.ParseInput(text)
	if err != nil {
		return nil, err
	}
	eventInput.OrganizationID = cmp.Or(eventInput.OrganizationID, p.Organization)
	if eventInput.IdempotencyKey == "" {
		eventInput.IdempotencyKey = fmt.Sprintf("%s-%09d", p.RunID, number) // Sequential keys are cheap to index.
	}
	data := eventInput.Data
	eventInput.Data = nil // json.Marshal would normalize its escape sequences.
	otherFields, err := json.Marshal(&eventInput)
	if err != nil || data == nil {
		return otherFields, err
	}
	return slices.Concat([]byte(`{"data":`), data, []byte(","), otherFields[1:]), nil
}

// addFormatHint describes the expected input format if text, which failed with err, is not a JSON
// object.
func addFormatHint(text []byte, err error) error {
	switch {
	case bytes.HasPrefix(text, []byte("[")):
		return errors.New("expected one event per line, found a JSON array; pipe the input through `jq -c '.[]'`")
	case string(text) == "{":
		return errors.New("expected one event per line, found an object that spans several lines; pipe the input through `jq -c .`")
	case !jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)):
		return fmt.Errorf("%w\n%s", err, formatHint)
	}
	return err
}
