package cli

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

func TestDemoRetriesInOrderAndRemovesItsDirectory(t *testing.T) {
	t.Parallel()
	portHolder := httptest.NewServer(http.NotFoundHandler())
	defer portHolder.Close()
	_, usedPort, _ := strings.CutLast(portHolder.URL, ":")
	demo := harness.Spawn(t, harness.NewCommand(t, nil, "demo", "--port", usedPort))
	dir := demo.WaitForOutput(t, `server in (.*)\n`)[1]
	t.Cleanup(func() { os.RemoveAll(dir) })

	if got := logIn(t, demo.WaitForOutput(t, `http\S+#token=\S+`)[0]); got.Organization.ID != "1" {
		t.Errorf("logged in as %+v, expected organization 1", got)
	}
	demo.WaitForOutput(t, `#5 .* signature ok`)
	if exitCode := demo.Stop(syscall.SIGINT); exitCode != 0 {
		t.Errorf("exit code %d after Ctrl-C", exitCode)
	}

	var attempts []string
	for _, match := range regexp.MustCompile(`#(\d+) .* signature ok +(\d+)`).FindAllStringSubmatch(demo.Output.String(), 7) {
		attempts = append(attempts, match[1]+":"+match[2])
	}
	if got, expected := strings.Join(attempts, " "), "1:200 2:200 3:500 3:500 3:200 4:200 5:200"; got != expected {
		t.Errorf("the receiver got %s, expected %s", got, expected)
	}
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("the temporary directory was not removed: %v", err)
	}
}
