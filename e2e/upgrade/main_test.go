// Package upgrade tests this release on a database that an earlier release wrote. See README.md.
package upgrade

import (
	"database/sql"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/pgtest"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// A recording is the earlier release's behavior on the dump: testdata/format1.json.
type recording struct {
	ReceiverAddress string `json:"receiverAddress"`
	Responses       []struct {
		Name      string         `json:"name"`
		Token     string         `json:"token"`
		Cookie    string         `json:"cookie"`
		Query     string         `json:"query"`
		Variables harness.Vars   `json:"variables"`
		Response  jsontext.Value `json:"response"`
	} `json:"responses"`
	Webhooks map[string]struct {
		ID       string            `json:"id"`
		Secrets  []string          `json:"secrets"`
		Requests []recordedRequest `json:"requests"`
	} `json:"webhooks"`
}

type recordedRequest struct {
	DeliveryID string `json:"deliveryId"`
	Attempt    string `json:"attempt"`
	Body       string `json:"body"`
}

// A fixture is a new database that contains the dump.
type fixture struct {
	recording
	t        *testing.T
	url      string
	env      []string
	database *sql.DB
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{t: t, url: pgtest.URL(t)}
	f.env, f.database = harness.BuildEnv(f.url, harness.StartNATS(t).ClientURL()), harness.OpenDatabase(t, f.url)

	recorded, err := os.ReadFile("testdata/format1.json")
	requireNoError(t, err)
	requireNoError(t, json.Unmarshal(recorded, &f.recording))
	dump, err := os.ReadFile("testdata/format1.sql")
	requireNoError(t, err)
	_, err = f.database.Exec(string(dump) + "RESET ALL") // The dump clears search_path.
	requireNoError(t, err)
	return f
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) spawn(args ...string) *harness.Process {
	f.t.Helper()
	return harness.Spawn(f.t, harness.NewCommand(f.t, f.env, args...))
}

func (f *fixture) queryValue[T any](query string) (value T) {
	f.t.Helper()
	requireNoError(f.t, f.database.QueryRow(query).Scan(&value))
	return value
}
