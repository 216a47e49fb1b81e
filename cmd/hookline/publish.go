package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hookline/hookline/cmd/hookline/bulkpublish"
)

type publishCommand struct {
	Connection   connectionFlags `embed:""`
	File         string          `arg:"" optional:"" default:"-" help:"JSON Lines file (default: standard input)."`
	FromLine     int64           `default:"1" env:"-" placeholder:"N" help:"Start at this line number, to resume after an error."`
	RunID        string          `name:"run" env:"-" placeholder:"ID" help:"Run ID. Lines already published with the same ID are not published again (default: random)."`
	RetryTimeout time.Duration   `name:"retry-for" default:"1m" env:"-" placeholder:"TIME" help:"How long to retry a batch while the server is unavailable (default: ${default})."`
}

func (*publishCommand) Help() string {
	return `Each line is one EventInput. Lines are published in order, exactly once. At an invalid line, the command stops after publishing all earlier lines and prints the flags to resume.

Examples:

  echo '{"type":"order.paid","data":{"id":7}}' | hookline publish --organization 481
  hookline publish events.jsonl
  hookline publish events.jsonl --from-line 5120`
}

func (c *publishCommand) Run(ctx context.Context) error {
	if c.FromLine < 1 {
		return fmt.Errorf("--from-line must be at least 1, got %d", c.FromLine)
	}
	api, err := c.Connection.newClient()
	if err != nil {
		return err
	}
	input := os.Stdin
	if c.File != "-" {
		if input, err = os.Open(c.File); err != nil {
			return err
		}
		defer input.Close()
	}
	if isTerminal(input) {
		printStderr(`Enter one event per line, such as {"type":"order.paid","data":{}}. Press Ctrl-D to finish.`)
	}

	c.RunID = cmp.Or(strings.TrimSpace(c.RunID), strings.ToLower(rand.Text()[:16]))
	bar := newProgressBar(input)
	progress, err := (&bulkpublish.Publisher{
		Client: api, Organization: c.Connection.organizationID(), RunID: c.RunID, FromLine: c.FromLine, RetryTimeout: c.RetryTimeout,
		OnProgress: func(p bulkpublish.Progress) {
			bar.Describe(formatEventCount(p.EventCount))
			_ = bar.Set64(p.ByteOffset) // Fails only if the file grew past its initial size.
		},
		OnRetry: func(err error) {
			_ = bar.Clear()
			printStderr("Retrying for up to %v: %v", c.RetryTimeout, err)
		},
	}).Publish(ctx, transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
	_ = bar.Finish()

	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	if err != nil {
		return fmt.Errorf("%w\n%s", c.Connection.addErrorHint(err), c.formatProgress(progress))
	}
	_, err = fmt.Printf("Published %s.\n", formatEventCount(progress.EventCount))
	return err
}

// formatProgress describes which lines were published, and the flags to resume.
func (c *publishCommand) formatProgress(p bulkpublish.Progress) string {
	published := fmt.Sprintf("Published %s.", formatEventCount(p.EventCount))
	if p.EventCount > 0 {
		published = fmt.Sprintf("Published %s (lines %d to %d).", formatEventCount(p.EventCount), c.FromLine, p.NextLine-1)
	}
	switch {
	case p.HasUnconfirmedLines():
		return fmt.Sprintf("%s\nLines %d to %d may or may not be published; later lines are not.\nTo resume without duplicates, rerun with --from-line %[2]d --run %[4]s",
			published, p.NextLine, p.LastUnconfirmedLine, c.RunID)
	case p.EventCount == 0:
		return "Nothing was published."
	}
	return fmt.Sprintf("%s\nLine %d and later lines are not published.\nTo resume, rerun with --from-line %[2]d --run %[3]s", published, p.NextLine, c.RunID)
}

func formatEventCount(n int64) string {
	if n == 1 {
		return "1 event"
	}
	return fmt.Sprintf("%d events", n)
}

// newProgressBar returns a bar that tracks input bytes, or a spinner if the input size is unknown.
func newProgressBar(input *os.File) *progressbar.ProgressBar {
	size := int64(-1)
	if info, err := input.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		size = info.Size()
	}
	return progressbar.NewOptions64(size,
		progressbar.OptionSetVisibility(isTerminal(os.Stderr) && !isTerminal(input)), progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionShowBytes(true), progressbar.OptionSetWidth(20), progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionUseANSICodes(true), progressbar.OptionClearOnFinish())
}
