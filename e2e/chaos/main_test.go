// Package chaos injects faults into a cluster of real processes, and checks what publishers,
// receivers and feed readers observed against Hookline's guarantees.
//
//	go test ./e2e/chaos    every kind of fault, once
//	make chaos             over 300 faults, and recovery times
//	make soak              resource leaks under steady load
//
// The recovery time and soak tests require the build tag "long".
package chaos

import (
	"flag"
	"fmt"
	"io"
	"os"
	"testing"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/hookline/hookline/e2e/harness"
)

var (
	long         = flag.Bool("long", false, "inject many faults under heavy load")
	scale        = flag.Float64("scale", 1, "multiplier for the long run's fault count and NATS outage duration")
	faultPattern = flag.String("faults", "", "inject only the kinds of fault that match this regular expression")
	seed         = flag.Uint64("seed", 1, "the seed of the fault schedule")
)

// natsConfigVariable names an environment variable. If it is set, the test binary runs as a NATS
// server with that configuration file.
const natsConfigVariable = "CHAOS_NATS_CONFIG"

func TestMain(m *testing.M) {
	config := os.Getenv(natsConfigVariable)
	if config == "" {
		os.Exit(harness.Main(m))
	}
	if err := serveNATS(config); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// serveNATS runs until it receives a signal or standard input closes, which happens when the parent
// exits.
func serveNATS(config string) error {
	options, err := natsserver.ProcessConfigFile(config)
	if err != nil {
		return err
	}
	server, err := natsserver.NewServer(options)
	if err != nil {
		return err
	}
	server.ConfigureLogger()
	server.Start()
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}
