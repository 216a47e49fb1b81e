package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/hookline/hookline/cmd/hookline/server"
	"github.com/hookline/hookline/internal/telemetry"
)

type (
	serveCommand struct {
		Settings settings `embed:""`
	}
	apiCommand struct {
		Settings settings `embed:""`
	}
	dispatchCommand struct {
		Settings settings `embed:""`
	}
)

func (*serveCommand) Help() string {
	return `By default, it runs a private PostgreSQL and an embedded NATS, and stores their data and its generated keys in the data directory.

Examples:

  hookline serve
  hookline serve --policy policy.yaml --public-url https://hooks.example.com
  hookline serve --allowed-networks 127.0.0.0/8`
}

func (c *serveCommand) Run(ctx context.Context) error {
	return c.Settings.runServer(ctx, func(config *server.Config) { config.API, config.Dispatch = true, true })
}

func (c *apiCommand) Run(ctx context.Context) error {
	return c.Settings.runServer(ctx, func(config *server.Config) { config.API = true })
}

func (c *dispatchCommand) Run(ctx context.Context) error {
	return c.Settings.runServer(ctx, func(config *server.Config) { config.Dispatch = true })
}

// runServer runs the components that enableComponents selects, until ctx is done.
func (s *settings) runServer(ctx context.Context, enableComponents func(*server.Config)) error {
	config, err := s.buildConfig()
	if err != nil {
		return err
	}
	enableComponents(&config)
	if os.Getenv("GOMEMLIMIT") == "" {
		setSoftMemoryLimit(cmp.Or(config.Memory, server.DefaultMemory))
	}
	if os.Getenv("GOGC") == "" {
		go tuneGC(ctx)
	}
	// Libraries use the default logger. Package log is limited to the debug level because net/http
	// writes unsolicited response bytes to it, which a receiver controls.
	slog.SetLogLoggerLevel(slog.LevelDebug)
	slog.SetDefault(config.Log)
	flushTraces, err := telemetry.StartTracing(ctx, os.Getenv, config.Version)
	if err != nil {
		return err
	}
	instance, err := server.Start(ctx, config)
	if err != nil {
		return err
	}
	printBanner(ctx, instance, config.DataDir)

	select {
	case <-ctx.Done():
		config.Log.Info("stopping after in-flight requests complete")
	case err = <-instance.FatalErrors():
	}
	err = errors.Join(err, instance.Stop())
	flushCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = flushTraces(flushCtx) // The exporter logs its own failures.
	return err
}

// printBanner prints the server's URLs. Standard output is often logged, so it never prints a key,
// and prints a login link only to a terminal.
func printBanner(ctx context.Context, s *server.Server, dir string) {
	fmt.Printf("Hookline %s is listening on %s\n", getVersion(), s.URL)
	if s.MetricsURL != nil {
		fmt.Printf("  Metrics     %s/metrics\n", s.MetricsURL)
	}
	if s.API == nil {
		return
	}
	console := s.PublicURL.String() + "/console  (`" + formatLoginCommand(s.URL.String(), dir) + "` prints a login link)"
	if isTerminal(os.Stdout) {
		if link, err := s.API.CreateOperatorLink(ctx); err == nil {
			console = link + "  (single-use login link)"
		}
	}
	key := "$HOOKLINE_OPERATOR_KEY"
	if s.OperatorKeyFile != "" {
		key = "$(cat " + quoteShellArgument(s.OperatorKeyFile) + ")"
	}
	fmt.Printf(`  API         %[1]s/graphql
  Playground  %[1]s/playground
  Console     %[2]s

A first request:

  curl %[3]s/graphql -H "Authorization: Bearer %[4]s" \
    -H 'Content-Type: application/json' \
    -d '{"query":"mutation { createOrganization(input: {name: \"First customer\"}) { id name } }"}'

`, s.PublicURL, console, s.URL, key)
}

// formatLoginCommand returns the login command for the server at address with data directory dir.
func formatLoginCommand(address, dir string) string {
	command := "hookline login"
	if address != defaultServerURL {
		command += " --url " + quoteShellArgument(address)
	}
	if defaultDir, _ := resolveDataDir(""); dir != defaultDir { // Without a default directory, the flag is always needed.
		command += " --data-dir " + quoteShellArgument(dir)
	}
	return command
}

func quoteShellArgument(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
