// Package forward posts events to a developer's own machine, signed as a webhook's are.
package forward

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hookline/hookline/cmd/hookline/client"
	"github.com/hookline/hookline/internal/payload"
)

const (
	timeout       = 10 * time.Second
	maxDrainBytes = 64 << 10 // read, so that the connection can be reused
)

// A Forwarder sends to one URL, one event at a time.
type Forwarder struct {
	URL     *url.URL
	Headers *payload.HeaderBuilder
	// Report receives a description of each attempt's result.
	Report func(e client.Event, outcome string)
}

// Send retries until the receiver responds with 2xx or ctx ends, so that a receiver
// that is being restarted or fixed misses nothing.
func (f *Forwarder) Send(ctx context.Context, e client.Event) error {
	m := payload.Message{ID: e.ID, Type: e.Type, DeliveryID: "dlv_" + strings.TrimPrefix(e.ID, "evt_"), Body: []byte(e.Envelope)}
	for m.AttemptNumber = 1; ctx.Err() == nil; m.AttemptNumber++ {
		status, err := f.post(ctx, m)
		if err == nil {
			f.Report(e, status)
			return nil
		} else if ctx.Err() == nil {
			f.Report(e, fmt.Sprintf("attempt %d failed: %v; later events wait", m.AttemptNumber, err))
			client.SleepBackoff(ctx, m.AttemptNumber+2)
		}
	}
	return ctx.Err()
}

func (f *Forwarder) post(ctx context.Context, m payload.Message) (status string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, f.URL.String(), bytes.NewReader(m.Body))
	if err != nil {
		return "", errors.Unwrap(err) // The outer error quotes the URL.
	}
	m.Time = time.Now()
	request.Header = f.Headers.Build(m)
	response, err := (&http.Client{Timeout: timeout, CheckRedirect: client.DisableRedirects}).Do(request)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxDrainBytes)
	if response.StatusCode/100 != 2 {
		return "", errors.New(response.Status)
	}
	return response.Status, nil
}
