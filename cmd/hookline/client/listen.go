package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// idleTimeout is three times the server's heartbeat interval.
const idleTimeout = 45 * time.Second

// An Event is a feed event. Envelope is the request body that a webhook would receive.
type Event struct{ ID, Type, Envelope string }

// A Listener subscribes to one organization's feed.
type Listener struct {
	Client       *Client
	Organization string   // defaults to the API key's organization
	Types        []string // type names or patterns; empty matches all types
	// Cursor is the position of the last handled event. If empty, Run starts at the feed's head.
	Cursor string

	// Handle is called once for each event, in order. If it fails, Run returns its error.
	Handle func(context.Context, Event) error
	// OnConnect is called each time the stream opens, and OnDisconnect when an open stream fails.
	OnConnect    func()
	OnDisconnect func(error)
}

// Run handles events until ctx is done or a non-retryable error occurs. If its first request
// succeeds, it reconnects indefinitely.
func (l *Listener) Run(ctx context.Context) error {
	if err := l.resolveStartCursor(ctx); err != nil {
		return err
	}
	var handleErr error
	handle := func(e Event) error {
		handleErr = l.Handle(ctx, e)
		return handleErr
	}
	for failureCount := 0; ; failureCount++ {
		opened, err := l.readStream(ctx, handle)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case handleErr != nil, !IsRetryable(err):
			return err
		case opened:
			failureCount = 0
			l.OnDisconnect(err)
		}
		SleepBackoff(ctx, failureCount)
	}
}

func (l *Listener) buildVariables() Vars {
	vars := Vars{}
	if l.Organization != "" {
		vars["organization"] = l.Organization
	}
	if l.Cursor != "" {
		vars["after"] = l.Cursor
	}
	if len(l.Types) > 0 {
		vars["filter"] = Vars{"types": l.Types}
	}
	return vars
}

// resolveStartCursor validates the arguments and sets l.Cursor, so that a disconnection before the
// first event skips nothing.
func (l *Listener) resolveStartCursor(ctx context.Context) error {
	var result struct {
		Events struct{ PageInfo struct{ EndCursor string } }
	}
	err := l.Client.Call(ctx, `query($organization: ID, $filter: EventFilter, $after: String) {
		events(organizationId: $organization, filter: $filter, after: $after, last: 0) { pageInfo { endCursor } }
	}`, l.buildVariables(), &result)
	if l.Cursor == "" {
		l.Cursor = result.Events.PageInfo.EndCursor
	}
	return err
}

// readStream reads one subscription as server-sent events until it ends. The opened result reports
// whether the server accepted it.
func (l *Listener) readStream(ctx context.Context, handle func(Event) error) (opened bool, err error) {
	body, err := encodeRequest(`subscription($organization: ID, $filter: EventFilter, $after: String) {
		events(organizationId: $organization, filter: $filter, after: $after) { cursor node { id type envelope } }
	}`, l.buildVariables())
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idleTimer := time.AfterFunc(idleTimeout, func() { cancel(fmt.Errorf("no data received for %v", idleTimeout)) })
	defer idleTimer.Stop()

	response, err := l.Client.postRequest(ctx, body, "text/event-stream")
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return false, cmp.Or(l.Client.readResponse(response, nil), errNotGraphQL)
	}
	for reader := bufio.NewReader(response.Body); ; {
		idleTimer.Reset(idleTimeout)
		line, err := reader.ReadBytes('\n')
		idleTimer.Stop()
		if errors.Is(err, io.EOF) {
			return opened, errors.New("the server closed the stream")
		} else if err != nil {
			return opened, err
		}
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok && len(bytes.TrimSpace(data)) > 0 {
			if err := l.handleMessage(data, handle); err != nil {
				return opened, err
			}
		} else if line[0] == ':' && !opened { // The first heartbeat confirms the subscription.
			opened = true
			l.OnConnect()
		}
	}
}

func (l *Listener) handleMessage(data []byte, handle func(Event) error) error {
	var result struct {
		Events struct {
			Cursor string
			Node   Event
		}
	}
	if err := decodeResponse(data, &result); err != nil {
		return err
	}
	if err := handle(result.Events.Node); err != nil {
		return err
	}
	l.Cursor = result.Events.Cursor
	return nil
}
