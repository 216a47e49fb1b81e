package ops

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/pgtest"
)

// runDocumentedCommands runs the first shell block under a heading of the backup page.
func runDocumentedCommands(t *testing.T, heading, dir string, env ...string) {
	t.Helper()
	block := regexp.MustCompile("(?s)## " + heading + "\n.*?```sh\n(.*?)```").FindStringSubmatch(readText(t, "../../docs/backup.md"))
	if block == nil {
		t.Fatalf("backup.md has no commands under %q", heading)
	}
	shell := exec.CommandContext(t.Context(), "sh", "-ec", block[1])
	shell.Dir, shell.Env = dir, append(os.Environ(), env...)
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", block[1], err, output)
	}
}

func newServeCommand(t *testing.T, dataDir string) *exec.Cmd {
	return harness.NewCommand(t, nil, "serve", "--data-dir", dataDir, "--listen", "127.0.0.1:0", "--allowed-networks", "127.0.0.0/8")
}

func TestRestoredBackupResumesDelivery(t *testing.T) {
	t.Parallel()
	t.Run("external", func(t *testing.T) { backUpAndRestore(t, restoreToExternal) })
	t.Run("private", func(t *testing.T) { backUpAndRestore(t, restoreToPrivate) })
}

func restoreToExternal(t *testing.T, backupDirectory string) *exec.Cmd {
	databaseURL := pgtest.URL(t)
	runDocumentedCommands(t, "Restore to an external PostgreSQL", backupDirectory, "HOOKLINE_DATABASE_URL="+databaseURL)
	env := harness.BuildEnv(databaseURL, harness.StartNATS(t).ClientURL())
	expectStartupError(t, harness.NewCommand(t, env, "serve"), "cannot read the stored secrets")
	return harness.NewCommand(t, append(env,
		"HOOKLINE_ENCRYPTION_KEY="+readText(t, filepath.Join(backupDirectory, "encryption.key")),
		"HOOKLINE_OPERATOR_KEY="+readText(t, filepath.Join(backupDirectory, "operator.key"))), "serve")
}

func restoreToPrivate(t *testing.T, backupDirectory string) *exec.Cmd {
	dataDir := createHomeDirectory(t, nil)
	for _, key := range []string{"encryption.key", "operator.key"} {
		os.WriteFile(filepath.Join(dataDir, key), []byte(readText(t, filepath.Join(backupDirectory, key))), 0o600)
	}
	temporaryServer := harness.Spawn(t, newServeCommand(t, dataDir))
	url := temporaryServer.WaitForURL(t)
	runDocumentedCommands(t, "Restore to the private PostgreSQL", backupDirectory, "HOOKLINE_DATA_DIR="+dataDir, "pid="+strconv.Itoa(temporaryServer.Cmd.Process.Pid))
	waitForResponse(t, url+"/healthz", 0, "refused")
	return newServeCommand(t, dataDir)
}

// backUpAndRestore calls restore with the backup directory, to get the command that serves the restored data.
func backUpAndRestore(t *testing.T, restore func(t *testing.T, backupDirectory string) *exec.Cmd) {
	t.Parallel()
	dataDir, backupDirectory := createHomeDirectory(t, nil), t.TempDir()
	original := harness.Spawn(t, newServeCommand(t, dataDir))
	url := original.WaitForURL(t)
	api := harness.NewClient(t, url, readText(t, filepath.Join(dataDir, "operator.key")))
	organization, receiver := api.CreateOrganization(), harness.NewReceiver(t)
	webhook, secret := api.CreateWebhook(organization, receiver.URL)

	// At the backup, two events are delivered, one is retrying and two are in the backlog.
	receiver.SetStatuses(http.StatusOK, http.StatusOK, http.StatusInternalServerError)
	published := api.PublishNumberedEvents(organization, "order.paid", 5)
	harness.WaitUntil(t, "the failure is recorded", func() bool {
		return api.MustQuery[struct{ ConsecutiveFailures int }](
			`query($id: ID!) { webhook(id: $id) { consecutiveFailures } }`, harness.Vars{"id": webhook}).ConsecutiveFailures > 0
	})
	runDocumentedCommands(t, "Back up the private PostgreSQL", backupDirectory, "HOOKLINE_DATA_DIR="+dataDir)
	original.Stop(syscall.SIGTERM)
	before := len(receiver.Requests())
	receiver.SetStatuses(http.StatusOK)

	serve := restore(t, backupDirectory)
	if sent := len(receiver.Requests()) - before; sent > 0 {
		t.Fatalf("%d requests were sent during the restore", sent)
	}
	api.URL = harness.Spawn(t, serve).WaitForURL(t)
	api.MustExecute(`mutation($id: ID!) { resumeWebhook(id: $id) { id } }`, harness.Vars{"id": webhook}) // The next retry may be scheduled minutes later.
	published = append(published, api.PublishNumberedEvents(organization, "order.paid", 1)...)

	after := receiver.WaitForRequests(before + 4)[before:]
	if got := harness.CollectEventIDs(after); !slices.Equal(got, published[2:]) {
		t.Errorf("after the restore, got %v, expected %v", got, published[2:])
	}
	for i, r := range after {
		if err := must(standardwebhooks.NewWebhook(secret)).Verify(r.Body, r.Header); err != nil || r.Sequence != int64(i+3) {
			t.Errorf("request %d has sequence %d: %v", i, r.Sequence, err)
		}
	}
}

func TestEncryptionKeyRotatesAcrossProcesses(t *testing.T) {
	t.Parallel()
	const oldKey = harness.EncryptionKey
	api, dispatcher := harness.ServeSeparately(t, harness.NewConfig(t, ""))
	var tenants []*tenant
	restart := func(s *harness.Server, keys string) *harness.Server {
		s.Stop()
		config := s.Config
		config.EncryptionKey = keys
		return harness.Start(t, config)
	}
	assertDelivery := func() {
		tenants = append(tenants, newTenant(t, api.Operator))
		for _, c := range tenants {
			c.publish(api.Operator, 1)
			c.expectAllDelivered()
		}
	}
	newKey := keyring.GenerateKey()
	for _, keys := range []string{oldKey + "," + newKey, newKey + "," + oldKey, newKey + "," + oldKey, newKey} {
		dispatcher = restart(dispatcher, keys)
		assertDelivery()
		api = restart(api, keys)
	}
	assertDelivery()
}
