// Package bulkpublish publishes JSON Lines through the API: in order, exactly once and in bounded
// memory.
//
// A line without an idempotency key gets one derived from the run ID and its line number, so a
// batch whose outcome is unknown can be retried.
package bulkpublish

import (
	"context"
	"errors"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/hookline/hookline/cmd/hookline/client"
	"github.com/hookline/hookline/internal/apierror"
)

// A Publisher publishes one input stream.
type Publisher struct {
	Client       *client.Client
	Organization string // default for lines without an organizationId
	RunID        string // idempotency key prefix; reuse it only to resume the same input
	FromLine     int64  // 1-based; earlier lines are skipped
	// RetryTimeout is how long one batch is retried while the server is unavailable.
	RetryTimeout time.Duration

	// OnProgress is called after each batch, and OnRetry before the first retry of a batch.
	OnProgress func(Progress)
	OnRetry    func(error)

	progress Progress
}

// Progress describes how much of the input has been published.
type Progress struct {
	EventCount int64
	ByteOffset int64 // input offset after the last published line
	// The lines from FromLine to NextLine-1 are published. Those from NextLine to LastUnconfirmedLine
	// may be published, and later ones are not.
	NextLine, LastUnconfirmedLine int64
}

// HasUnconfirmedLines reports whether any line was sent with an unknown outcome.
func (p Progress) HasUnconfirmedLines() bool { return p.LastUnconfirmedLine >= p.NextLine }

// Publish reads UTF-8 JSON Lines from input and publishes them. At the first invalid line it
// returns a LineError, after publishing all earlier lines. If ctx is cancelled, it waits for the
// request in flight.
func (p *Publisher) Publish(ctx context.Context, input io.Reader) (Progress, error) {
	p.progress = Progress{NextLine: p.FromLine}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	batches := make(batchQueue, 1)
	var readErr error
	go func() {
		defer close(batches)
		readErr = p.readLines(ctx, input, batches)
	}()

	for ctx.Err() == nil {
		select {
		case b, ok := <-batches:
			if !ok {
				return p.finish(readErr)
			} else if err := p.publishBatch(ctx, b.lines); err != nil {
				return p.finish(err)
			}
		case <-ctx.Done():
		}
	}
	return p.finish(ctx.Err())
}

func (p *Publisher) finish(err error) (Progress, error) {
	if lineErr, ok := errors.AsType[*LineError](err); ok {
		p.progress.NextLine = max(lineErr.Line, p.FromLine)
	}
	return p.progress, err
}

var inputIndexPattern = regexp.MustCompile(`^inputs\[(\d+)]`)

func (p *Publisher) publishBatch(ctx context.Context, lines []line) error {
	err := p.sendWithRetry(ctx, lines)
	if err == nil {
		last := lines[len(lines)-1]
		p.progress.EventCount += int64(len(lines))
		p.progress.ByteOffset, p.progress.NextLine = last.endOffset, last.number+1
		p.OnProgress(p.progress)
		return nil
	}
	apiErr, ok := errors.AsType[*apierror.Error](err)
	if !ok {
		return err
	}
	match := inputIndexPattern.FindStringSubmatch(apiErr.Field)
	if match == nil {
		return err
	}
	invalidIndex, _ := strconv.Atoi(match[1])
	if invalidIndex >= len(lines) {
		return err
	} else if invalidIndex > 0 {
		if err := p.publishBatch(ctx, lines[:invalidIndex]); err != nil {
			return err
		}
	}
	return &LineError{lines[invalidIndex].number, apiErr}
}

// sendWithRetry retries for up to RetryTimeout, unless no request has ever reached the server.
func (p *Publisher) sendWithRetry(ctx context.Context, lines []line) error {
	request := encodeRequest(lines)
	for failureCount, start := 0, time.Now(); ; failureCount++ {
		err := p.Client.CallEncoded(context.WithoutCancel(ctx), request, nil)
		if err == nil || !client.IsRetryable(err) {
			return err
		}
		if !client.IsConnectError(err) {
			p.progress.LastUnconfirmedLine = max(p.progress.LastUnconfirmedLine, lines[len(lines)-1].number)
		} else if p.progress.EventCount == 0 && !p.progress.HasUnconfirmedLines() {
			return err
		}
		if time.Since(start) >= p.RetryTimeout {
			return err
		} else if failureCount == 0 {
			p.OnRetry(err)
		}
		if client.SleepBackoff(ctx, failureCount); ctx.Err() != nil {
			return ctx.Err()
		}
	}
}
