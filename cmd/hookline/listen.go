package main

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/hookline/hookline/cmd/hookline/client"
	"github.com/hookline/hookline/cmd/hookline/forward"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/signing"
)

type listenCommand struct {
	Connection connectionFlags `embed:""`
	Types      []string        `name:"type" short:"t" env:"-" placeholder:"TYPE" help:"Event type names or patterns to include, such as order.paid or order.*."`
	After      string          `env:"-" placeholder:"CURSOR" help:"Start after this cursor (default: the feed's head)."`
	Forward    string          `env:"-" placeholder:"URL" help:"POST each event to this URL as a signed webhook request."`
	Secret     string          `placeholder:"SECRET" help:"The whsec_ secret that --forward signs with (default: generate and print one)."`
}

func (*listenCommand) Help() string {
	return `Prints each event as one line of JSON: the request body that a webhook would receive. After a disconnection, it resumes from its cursor without losing events.

With --forward, it sends the events in order and retries each until the response status is 2xx.

Examples:

  hookline listen --organization 481
  hookline listen --organization 481 --type 'order.*' | jq .data
  hookline listen --url https://hooks.example.com --forward localhost:9000/webhooks`
}

func (c *listenCommand) Run(ctx context.Context) error {
	api, err := c.Connection.newClient()
	if err != nil {
		return err
	}
	listener := client.Listener{
		Client: api, Organization: c.Connection.organizationID(), Types: c.Types, Cursor: strings.TrimSpace(c.After),
		Handle:       printEvent,
		OnConnect:    func() { printStderr("Listening for events.") },
		OnDisconnect: func(err error) { printStderr("Reconnecting: %v", err) },
	}
	if c.Forward != "" {
		forwarder, err := c.newForwarder(ctx, api)
		if err != nil {
			return c.Connection.addErrorHint(err)
		}
		listener.Handle = forwarder.Send
	}
	signal.Ignore(syscall.SIGPIPE) // Writing to a closed pipe then returns an error.
	err = listener.Run(ctx)
	if listener.Cursor != "" && !apierror.Is(err, apierror.CursorInvalid) && !apierror.Is(err, apierror.CursorExpired) {
		printStderr("\nStopped. To resume, add --after=%s", listener.Cursor)
	}
	if ctx.Err() != nil {
		return nil
	}
	return c.Connection.addErrorHint(err)
}

func printEvent(_ context.Context, e client.Event) error {
	_, err := fmt.Println(escapeControlCharacters(e.Envelope))
	return err
}

func (c *listenCommand) newForwarder(ctx context.Context, api *client.Client) (*forward.Forwarder, error) {
	target, err := parseURL(strings.TrimSpace(c.Forward))
	if err != nil {
		return nil, errors.New("--forward must be a URL, such as http://localhost:9000/webhooks")
	}
	encodedSecret := c.Secret
	if encodedSecret == "" {
		encodedSecret = signing.NewSecret()
	}
	secret, err := signing.ParseSecret(encodedSecret)
	if err != nil {
		return nil, fmt.Errorf("--secret: %w", err)
	}
	var result struct{ Policy struct{ HeaderPrefix string } }
	if err := api.Call(ctx, `{ policy { headerPrefix } }`, nil, &result); err != nil {
		return nil, err
	}

	printStderr("Forwarding to %s, with %s headers.", target.Host, result.Policy.HeaderPrefix)
	if c.Secret == "" {
		printStderr("The signing secret is %s\nPass it as --secret to reuse it.", secret.Reveal())
	}
	return &forward.Forwarder{
		URL: target, Headers: payload.NewHeaderBuilder(result.Policy.HeaderPrefix, secret, nil),
		Report: func(e client.Event, outcome string) {
			fmt.Println(escapeControlCharacters(strings.Join([]string{time.Now().Format(time.TimeOnly), e.Type, e.ID, outcome}, "  ")))
		},
	}, nil
}
