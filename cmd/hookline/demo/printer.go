package demo

import (
	"fmt"
	"io"
	"sync"
)

// Select Graphic Rendition codes.
const (
	bold  = 1
	faint = 2
	red   = 31
	green = 32
)

// A printer writes published events in the left column and received requests in the right, within
// 80 characters. It is safe for concurrent use.
type printer struct {
	out   io.Writer
	color bool
	mu    sync.Mutex
}

func (p *printer) printf(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, _ = fmt.Fprintf(p.out, format, args...)
}

func (p *printer) applyStyle(code int, text string) string {
	if !p.color {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", code, text)
}

func (p *printer) printIntroduction(consoleLink, serverURL string) {
	p.printf(`
An application publishes events, and Hookline delivers them to a customer's
receiver that fails intermittently. Later events wait for the retry, and
then arrive in order. Press Ctrl-C to stop.

The customer's console, with every attempt (single-use login link):
  %s
Then the API, in the same browser:
  %s/playground

%s
`, p.applyStyle(bold, consoleLink), serverURL, p.applyStyle(bold, fmt.Sprintf("%-22s%s", "PUBLISHED", "RECEIVED")))
}

func (p *printer) printPublished(number int, eventType string) {
	p.printf("%s\n", p.applyStyle(faint, fmt.Sprintf("#%-3d %s", number, eventType)))
}

func (p *printer) printReceived(sequence int, eventType string, attempt int, failed bool) {
	outcome := p.applyStyle(green, "200")
	switch {
	case failed:
		outcome = p.applyStyle(red, fmt.Sprintf("500 on attempt %d", attempt))
	case attempt > 1:
		outcome = p.applyStyle(green, fmt.Sprintf("200 on attempt %d", attempt))
	}
	p.printf("%22s#%-3d %-15s signature ok   %s\n", "", sequence, eventType, outcome)
}

func (p *printer) printRejected() {
	p.printf("%22s%s\n", "", p.applyStyle(red, "invalid signature: 401"))
}
