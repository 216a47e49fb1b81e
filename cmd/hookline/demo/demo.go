// Package demo runs a temporary server, an application that publishes events, and a receiver that
// fails intermittently.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/hookline/hookline/cmd/hookline/client"
	"github.com/hookline/hookline/cmd/hookline/server"
	"github.com/hookline/hookline/examples/policies"
	"github.com/hookline/hookline/internal/policy"
	"github.com/hookline/hookline/internal/signing"
)

const organizationID = "1"

// Config configures the demo's port and output.
type Config struct {
	Port    uint16 // if in use, a free port is chosen
	Version string
	Out     io.Writer
	Color   bool
	Log     *slog.Logger
}

// Run runs the demo until ctx is done, then removes its temporary directory.
func Run(ctx context.Context, config Config) (err error) {
	dir, err := os.MkdirTemp("", "hookline-demo-")
	if err != nil {
		return err
	}
	printer := &printer{out: config.Out, color: config.Color}
	printer.printf("Starting a temporary server in %s\n", dir)
	if err = runInDirectory(ctx, config, dir, printer); ctx.Err() != nil {
		err = nil // Errors caused by cancellation are expected.
	}
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		return err
	}
	printer.printf("\nStopped and removed the temporary directory. For persistent data, use `hookline serve`.\n")
	return nil
}

func runInDirectory(ctx context.Context, config Config, dir string, printer *printer) (err error) {
	demoPolicy, err := policy.Parse(policies.KnowledgeBase)
	if err != nil {
		return err
	}
	demoPolicy.Delivery.RetrySchedule = []time.Duration{time.Second, 2 * time.Second, 4 * time.Second, 8 * time.Second}

	// Start the receiver first so that it stops last and no delivery is interrupted.
	secret := signing.NewSecret()
	receiver, err := newReceiver(secret, demoPolicy.HeaderPrefix, printer)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	receiverServer := &http.Server{Handler: receiver, ReadTimeout: 10 * time.Second}
	go func() { _ = receiverServer.Serve(listener) }() // A failure appears in the delivery log.
	defer receiverServer.Close()

	hookline, err := startServer(ctx, config, dir, demoPolicy)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, hookline.Stop()) }()

	api := client.New(hookline.URL, hookline.OperatorKey)
	err = api.Call(ctx, `mutation($id: ID!, $url: String!, $secret: String!) {
		createOrganization(input: {id: $id, name: "Demo customer"}) { id }
		createWebhook(input: {organizationId: $id, name: "Unreliable receiver", url: $url, eventTypes: ["card.*"], secret: $secret}) { webhook { id } }
	}`, client.Vars{"id": organizationID, "url": fmt.Sprintf("http://%s/webhooks", listener.Addr()), "secret": secret}, nil)
	if err != nil {
		return err
	}
	link, err := api.CreateConsoleLink(ctx, organizationID, "demo")
	if err != nil {
		return err
	}
	printer.printIntroduction(link, hookline.URL.String())
	return publishSampleEvents(ctx, api, printer)
}

func startServer(ctx context.Context, config Config, dir string, demoPolicy *policy.Policy) (*server.Server, error) {
	serverConfig := server.Config{
		API: true, Dispatch: true, Version: config.Version, Log: config.Log, DataDir: dir, Policy: demoPolicy,
		Listen: fmt.Sprintf("127.0.0.1:%d", config.Port), AllowedNetworks: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")},
	}
	hookline, err := server.Start(ctx, serverConfig)
	if errors.Is(err, syscall.EADDRINUSE) {
		serverConfig.Listen = "127.0.0.1:0"
		return server.Start(ctx, serverConfig)
	}
	return hookline, err
}
