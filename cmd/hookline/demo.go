package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/hookline/hookline/cmd/hookline/demo"
)

type demoCommand struct {
	Port uint16 `default:"8080" env:"-" placeholder:"N" help:"Port of the API and the console; a free port is chosen if it is in use (default: ${default})."`
}

func (*demoCommand) Help() string {
	return `Runs a server in a temporary directory, publishes sample events, and delivers them to a receiver that verifies their signatures and fails intermittently. Ctrl-C stops the server and removes the directory. HOOKLINE_ variables are ignored.`
}

func (c *demoCommand) Run(ctx context.Context) error {
	// Also remove the temporary directory when the terminal or the output pipe is closed.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	return demo.Run(ctx, demo.Config{
		Port: c.Port, Version: getVersion(),
		Out: os.Stdout, Color: isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "",
		Log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
}
