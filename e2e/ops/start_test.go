package ops

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/pgtest"
)

const nobodyID = 65534

func TestServeWithNoSettings(t *testing.T) {
	t.Parallel()
	users := map[string]*syscall.Credential{"as this user": nil}
	if os.Geteuid() == 0 {
		users["as an ordinary user"] = &syscall.Credential{Uid: nobodyID, Gid: nobodyID}
	}
	for name, user := range users {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			serveWithNoSettings(t, user)
		})
	}
}

func serveWithNoSettings(t *testing.T, user *syscall.Credential) {
	home := createHomeDirectory(t, user)
	serve := func() *exec.Cmd {
		command := harness.NewCommand(t, []string{"HOME=" + home, "XDG_STATE_HOME="}, "serve", "--listen", "127.0.0.1:0")
		command.Dir, command.SysProcAttr = home, &syscall.SysProcAttr{Credential: user}
		return command
	}
	runExampleRequest := func(p *harness.Process) (response string) {
		shell := exec.CommandContext(t.Context(), "sh", "-c", p.WaitForOutput(t, `(?s)A first request:\n\n(.*?)\n\n`)[1])
		shell.Env, shell.SysProcAttr = []string{"PATH=" + os.Getenv("PATH")}, &syscall.SysProcAttr{Credential: user}
		output, err := shell.Output()
		if err != nil {
			t.Fatalf("the first request: %v", err)
		}
		return string(output)
	}

	first := harness.Spawn(t, serve())
	if response := runExampleRequest(first); !strings.Contains(response, `"id":"1","name":"First customer"`) {
		t.Errorf("the first request got %s", response)
	}
	for _, page := range []string{"/graphql", "/playground", "/console"} {
		first.WaitForOutput(t, first.WaitForURL(t)+page)
	}
	expectPrivateKeys(t, home, first.Output.String())
	expectStartupError(t, serve(), "in use")

	first.Stop(syscall.SIGKILL)
	second := harness.Spawn(t, serve())
	if response := runExampleRequest(second); !strings.Contains(response, `"id":"2"`) {
		t.Errorf("after SIGKILL, the first request got %s", response)
	}
	if code := second.Stop(syscall.SIGTERM); code != 0 {
		t.Errorf("exit code %d after SIGTERM, expected 0", code)
	}
}

// createHomeDirectory creates a directory whose name needs shell quoting. It does not
// use t.TempDir, which another user cannot access.
func createHomeDirectory(t *testing.T, user *syscall.Credential) string {
	home, err := os.MkdirTemp("", "o'neil $x ") //nolint:usetesting // See above.
	if err == nil && user != nil {
		err = os.Chown(home, int(user.Uid), int(user.Gid))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(home) })
	return home
}

func expectPrivateKeys(t *testing.T, home, output string) {
	var keys []string
	filepath.WalkDir(home, func(path string, _ os.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".key") {
			keys = append(keys, path)
		}
		return nil
	})
	if len(keys) != 2 {
		t.Errorf("the key files are %q", keys)
	}
	for _, path := range keys {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s is not private: %v, %v", path, info, err)
		}
		if strings.Contains(output, readText(t, path)) {
			t.Errorf("%s was printed", path)
		}
	}
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(text))
}

// expectStartupError runs a command that must fail at startup with output that matches
// expected, and returns the output.
func expectStartupError(t *testing.T, command *exec.Cmd, expected string) string {
	t.Helper()
	p := harness.Spawn(t, command)
	p.WaitForOutput(t, `(?s)hookline: .*`+expected)
	if code := p.Stop(syscall.Signal(0)); code <= 0 {
		t.Errorf("exit code %d, expected a failure", code)
	}
	return p.Output.String()
}

func TestInvalidSettingsAreReportedWithoutSecrets(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	natsURL := harness.StartNATS(t).ClientURL()
	validEnv := harness.BuildEnv(pgtest.URL(t), natsURL)
	for setting, expected := range map[string]string{
		"OPERATOR_KEY=" + secret:   "OPERATOR_KEY needs 32 characters",
		"ENCRYPTION_KEY=" + secret: "ENCRYPTION_KEY: .*32",
		"ENCRYPTION_KEY=":          "needs HOOKLINE_ENCRYPTION_KEY",
		"DATABASE_URL=postgres://me:" + secret + "%@127.0.0.1/x":                            "database URL is malformed",
		"DATABASE_URL=me:" + secret + "@127.0.0.1/x":                                        "database URL is malformed",
		"DATABASE_URL=postgres://me:" + secret + "@" + pgtest.Addr() + "/x?sslmode=disable": "connect to PostgreSQL: .*authentication failed",
		"DATABASE_URL=postgres://me:" + secret + "@" + pgtest.Addr() + "/x":                 `SSL is not enabled.*\?sslmode=disable`,
		"DATABASE_CONNECTIONS=1":                                                            "DATABASE_CONNECTIONS must be 4 or more",
		"NATS_URL=nats://me:" + secret + "%@127.0.0.1":                                      "NATS URL is malformed",
		"NATS_URL=":            "need HOOKLINE_DATABASE_URL and HOOKLINE_NATS_URL",
		"NATS_CA=no-such-file": "nats-ca",
		"SMTP_URL=imap://me:" + secret + "@127.0.0.1":    "SMTP_URL: ",
		"EGRESS_PROXY=ftp://me:" + secret + "@127.0.0.1": "EGRESS_PROXY: ",
		"SMTP_URL=smtp://me:" + secret + "@127.0.0.1":    "MAIL_FROM: a sender address",
		"PUBLIC_URL=hooks.example.com":                   "--public-url or HOOKLINE_PUBLIC_URL: expected a scheme",
		"ALLOWED_NETWORKS=10.0.0.0/33":                   "ALLOWED_NETWORKS: .*not a network",
		"POLICY=no-such-file":                            "POLICY: .*no-such-file",
		"LISTEN=" + pgtest.Addr():                        "choose another address with --listen",
		"LISTEN=8080":                                    "--listen or HOOKLINE_LISTEN: expected a host and a port",
		"LOG_LEVEL=loud":                                 "log-level",
	} {
		command := harness.NewCommand(t, append(validEnv, "HOOKLINE_"+setting), "api")
		if output := expectStartupError(t, command, expected); strings.Contains(output, secret) {
			t.Errorf("the error for %s contains the secret: %s", setting, output)
		}
	}
}

func TestSettingsMayBeBlankOrPadded(t *testing.T) {
	t.Parallel()
	var env []string
	for _, setting := range harness.BuildEnv(pgtest.URL(t), harness.StartNATS(t).ClientURL()) {
		env = append(env, strings.Replace(setting, "=", "= ", 1)+"\r")
	}
	for _, blank := range []string{"NATS_CREDENTIALS", "NATS_CA", "NATS_CERT", "NATS_KEY", "POLICY", "LOG_LEVEL", "SMTP_URL", "DATA_DIR"} {
		env = append(env, "HOOKLINE_"+blank+"=")
	}
	p := harness.Spawn(t, harness.NewCommand(t, append(env, "HOOKLINE_LOG_FORMAT=JSON"), "api"))
	harness.NewClient(t, p.WaitForURL(t), harness.OperatorKey).CreateOrganization()
	p.Stop(syscall.SIGTERM)
	p.WaitForOutput(t, `"msg":"stopping`)
}

func TestEverySettingIsDocumented(t *testing.T) {
	t.Parallel()
	help := harness.Spawn(t, harness.NewCommand(t, nil, "serve", "--help"))
	help.WaitForOutput(t, `HOOKLINE_LOG_FORMAT`)
	expectDocumented(t, "settings.md", `HOOKLINE_\w+`, help.Output.String())
}
