// Command hookline is a webhook server and its command-line client.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
)

// version is set by the linker in a release.
var version string

type commands struct {
	Version kong.VersionFlag `help:"Print the version." env:"-"`

	Serve     serveCommand     `cmd:"" group:"Running a server" help:"Run the API, the console and the dispatcher in one process."`
	API       apiCommand       `cmd:"" group:"Running a server" help:"Run the API and the console only."`
	Dispatch  dispatchCommand  `cmd:"" group:"Running a server" help:"Run the dispatcher only."`
	OutboxSQL outboxSQLCommand `cmd:"" group:"Running a server" name:"outbox-sql" help:"Print the SQL that creates the outbox table."`
	Demo      demoCommand      `cmd:"" group:"Running a server" help:"Deliver sample events to a receiver, on a temporary server."`

	Publish publishCommand `cmd:"" group:"Using a server" help:"Publish events from JSON Lines."`
	Listen  listenCommand  `cmd:"" group:"Using a server" help:"Print live events, or forward them to a URL as signed requests."`
	Login   loginCommand   `cmd:"" group:"Using a server" help:"Print a console login link."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal terminates the process immediately.

	parser := kong.Must(new(commands),
		kong.Name("hookline"),
		kong.Description("Hookline delivers your application's events as signed webhooks in strict order, a feed, and live subscriptions. For a demonstration, run `hookline demo`."),
		kong.DefaultEnvars("HOOKLINE"),
		kong.Vars{"version": getVersion(), "defaultServerURL": defaultServerURL},
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}),
	)
	arguments := os.Args[1:]
	if len(arguments) == 0 {
		arguments = []string{"--help"}
	}
	parser.FatalIfErrorf(normalizeEnvironment())
	command, err := parser.Parse(arguments)
	parser.FatalIfErrorf(err)
	if err := command.Run(); err != nil {
		printStderr("hookline: %v", err)
		os.Exit(1)
	}
}

// normalizeEnvironment trims whitespace from the HOOKLINE_ variables and unsets the empty ones,
// because environment files often contain padding and empty assignments.
func normalizeEnvironment() (err error) {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if !strings.HasPrefix(name, "HOOKLINE_") {
			continue
		}
		if value = strings.TrimSpace(value); value == "" {
			err = errors.Join(err, os.Unsetenv(name))
		} else {
			err = errors.Join(err, os.Setenv(name, value))
		}
	}
	return err
}

func getVersion() string {
	if version != "" {
		return version
	}
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") {
		return build.Main.Version[1:]
	}
	return "0.0.0-dev"
}
