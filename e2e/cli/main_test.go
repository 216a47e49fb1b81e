// Package cli contains end-to-end tests of the command line, the outbox and the examples.
package cli

import (
	"encoding/json/jsontext"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// A commandResult holds the output and exit code of a finished command.
type commandResult struct {
	stdout, stderr string
	exitCode       int
}

func runCommand(t *testing.T, env []string, stdin string, args ...string) commandResult {
	t.Helper()
	var stdout, stderr strings.Builder
	command := harness.NewCommand(t, env, args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return commandResult{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// expectExit checks the exit code, and that the output contains every substring.
func (r commandResult) expectExit(t *testing.T, exitCode int, substrings ...string) {
	t.Helper()
	output := r.stdout + r.stderr
	if r.exitCode != exitCode || slices.ContainsFunc(substrings, func(substring string) bool { return !strings.Contains(output, substring) }) {
		t.Fatalf("expected exit code %d and %q, got %d and:\n%s", exitCode, substrings, r.exitCode, output)
	}
}

// newOperatorEnv returns the environment of a command that calls the server at url with the
// operator key.
func newOperatorEnv(url, organization string) []string {
	return []string{"HOOKLINE_URL=" + url, "HOOKLINE_TOKEN=" + harness.OperatorKey, "HOOKLINE_ORGANIZATION=" + organization}
}

// listFeedData returns the data of every event in an organization's feed.
func listFeedData(c *harness.Client, organization string) (data []string) {
	for vars := (harness.Vars{"id": organization}); ; {
		page := c.MustQuery[struct {
			Nodes    []struct{ Data jsontext.Value }
			PageInfo struct {
				HasNextPage bool
				EndCursor   string
			}
		}](`query($id: ID, $after: String) {
			events(organizationId: $id, first: 1000, after: $after) { nodes { data } pageInfo { hasNextPage endCursor } }
		}`, vars)
		for _, node := range page.Nodes {
			data = append(data, string(node.Data))
		}
		if vars["after"] = page.PageInfo.EndCursor; !page.PageInfo.HasNextPage {
			return data
		}
	}
}

func expectFeedData(t *testing.T, c *harness.Client, organization string, expected ...string) {
	t.Helper()
	if got := listFeedData(c, organization); !slices.Equal(got, expected) {
		t.Fatalf("the feed has %d events, %.80s, expected %d, %.80s", len(got), got[:min(len(got), 8)], len(expected), expected[:min(len(expected), 8)])
	}
}

func waitForLog(t *testing.T, server *harness.Server, substring string) {
	t.Helper()
	harness.WaitUntil(t, "the log contains "+substring, func() bool { return strings.Contains(server.Log.String(), substring) })
}
