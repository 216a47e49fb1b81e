package cli

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

type viewer struct {
	Name         string
	Operator     bool
	Organization struct{ ID string }
}

// logIn redeems a console link and returns the session's viewer.
func logIn(t *testing.T, link string) viewer {
	t.Helper()
	url, _, _ := strings.Cut(link, "/console")
	_, token, _ := strings.Cut(strings.TrimSpace(link), "#token=")
	response, err := http.Post(url+"/console/session", "application/json", strings.NewReader(fmt.Sprintf(`{"token":%q}`, token)))
	if err != nil || len(response.Cookies()) != 1 {
		t.Fatalf("log in with %s: %v, %v", link, response, err)
	}
	response.Body.Close()
	sessionClient := harness.NewClient(t, url, "")
	sessionClient.Cookie = response.Cookies()[0]
	return sessionClient.MustQuery[viewer](`{ viewer { name operator organization { id } } }`, nil)
}

func TestLoginUsesOperatorKeyFromDataDirectory(t *testing.T) {
	t.Parallel()
	config := harness.NewConfig(t, "")
	config.OperatorKey = ""
	server := harness.Start(t, config)
	organization := harness.NewClient(t, server.URL.String(), server.OperatorKey).CreateOrganization()
	env := []string{"HOOKLINE_URL=" + server.URL.String() + "/graphql/", "HOOKLINE_DATA_DIR=" + config.DataDir}

	if got := logIn(t, runCommand(t, env, "", "login").stdout); !got.Operator {
		t.Errorf("logged in as %+v, expected the operator", got)
	}
	if got := logIn(t, runCommand(t, env, "", "login", "-o", organization, "--name", "support").stdout); got.Operator || got.Organization.ID != organization || got.Name != "support" {
		t.Errorf("logged in as %+v, expected support in organization %s", got, organization)
	}
	runCommand(t, env, "", "login", "--data-dir", t.TempDir()).expectExit(t, 1, "no operator key found")
	runCommand(t, append(env, "HOOKLINE_OPERATOR_KEY="+server.OperatorKey), "", "login", "--data-dir", t.TempDir()).expectExit(t, 0, "#token=")
}

func TestBlankDataDirectoryUsesDefault(t *testing.T) {
	t.Parallel()
	stateDir, config := t.TempDir(), harness.NewConfig(t, "")
	config.OperatorKey, config.DataDir = "", filepath.Join(stateDir, "hookline")
	url := harness.Start(t, config).URL.String()
	for _, blank := range []string{"", " \r"} {
		runCommand(t, []string{"HOOKLINE_URL=" + url, "XDG_STATE_HOME=" + stateDir, "HOOKLINE_DATA_DIR=" + blank}, "", "login").expectExit(t, 0, "#token=")
	}
}
