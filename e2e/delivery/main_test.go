// Package delivery_test tests the delivery of events from the API to HTTP receivers.
package delivery_test

import (
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/mail"
	"github.com/hookline/hookline/internal/mail/mailtest"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

type vars = harness.Vars

// Policies that differ in their retry schedules.
const (
	fastRetryPolicy = `delivery: {retry_schedule: [20ms, 20ms, 20ms, 20ms, 20ms, 20ms, 20ms, 20ms, 20ms]}`
	slowRetryPolicy = `delivery: {retry_schedule: [1h, 1h, 1h, 1h], timeout: 2m}`
	noRetryPolicy   = `delivery: {retry_schedule: [], pause_after_failed_attempts: 0}`
)

func assertEqual[T any](t testing.TB, description string, got, expected T) {
	t.Helper()
	if !reflect.DeepEqual(got, expected) {
		t.Fatalf("%s:\n     got %.600s\nexpected %.600s", description, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", expected))
	}
}

func assertContains(t testing.TB, description, text, substring string) {
	t.Helper()
	if !strings.Contains(text, substring) {
		t.Fatalf("%s does not contain %q: %.600s", description, substring, text)
	}
}

func assertNotContains(t testing.TB, description, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if index := strings.Index(text, secret); index >= 0 {
			t.Errorf("%s contains %q: %.300s", description, secret, text[max(index-100, 0):])
		}
	}
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runParallel runs test as a parallel subtest.
func runParallel(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}

// newOperatorClient returns an operator client of s that reports failures to t, which may be a subtest.
func newOperatorClient(t testing.TB, s *harness.Server) *harness.Client {
	return harness.NewClient(t, s.URL.String(), harness.OperatorKey)
}

// serveSeparately starts an API server and a separate dispatcher, and returns the API server.
func serveSeparately(t testing.TB, policy string) *harness.Server {
	api, _ := harness.ServeSeparately(t, harness.NewConfig(t, policy))
	return api
}

// serveAPI starts an API server without a dispatcher.
func serveAPI(t testing.TB, policy string) *harness.Server {
	config := harness.NewConfig(t, policy)
	config.Dispatch, config.NATSURL = false, harness.StartNATS(t).ClientURL()
	return harness.Start(t, config)
}

func startDispatcher(t testing.TB, api *harness.Server) *harness.Server {
	config := api.Config
	config.API, config.Dispatch = false, true
	return harness.Start(t, config)
}

func spawnDispatcher(t testing.TB, api *harness.Server, env ...string) *harness.Process {
	process := harness.Spawn(t, harness.NewCommand(t, append(harness.BuildEnv(api.Config.DatabaseURL, api.Config.NATSURL), env...), "dispatch"))
	process.WaitForURL(t)
	return process
}

// killDispatcher kills the only dispatcher and releases its leases without waiting for their TTL.
func killDispatcher(t testing.TB, api *harness.Server, process *harness.Process) {
	process.Stop(syscall.SIGKILL)
	harness.WaitUntil(t, "the dispatcher's leases are released", func() bool {
		renewals, err := api.DB.ListLeaseRenewals(t.Context())
		return err == nil && api.DB.ReleaseLeases(t.Context(), renewals) == nil && len(renewals) == 0
	})
}

func newMailSender(t testing.TB, smtp *mailtest.Server) *mail.Sender {
	sender, err := mail.NewSender(smtp.URL(), "alerts@example.com")
	requireNoError(t, err)
	return sender
}

// A testDatabase gives a test direct SQL access to a server's database.
type testDatabase struct {
	t testing.TB
	*sql.DB
}

func openDatabase(t testing.TB, s *harness.Server) testDatabase {
	return testDatabase{t, harness.OpenDatabase(t, s.Config.DatabaseURL)}
}

func (db testDatabase) exec(statement string, args ...any) {
	db.t.Helper()
	_, err := db.ExecContext(db.t.Context(), statement, args...)
	requireNoError(db.t, err)
}

// countRows returns the result of SELECT count(*) FROM fromClause.
func (db testDatabase) countRows(fromClause string) (rowCount int) {
	db.t.Helper()
	requireNoError(db.t, db.QueryRowContext(db.t.Context(), `SELECT count(*) FROM `+fromClause).Scan(&rowCount))
	return rowCount
}

func (db testDatabase) waitForNoRows(fromClause string) {
	db.t.Helper()
	harness.WaitUntil(db.t, "no rows remain in "+fromClause, func() bool { return db.countRows(fromClause) == 0 })
}

// waitUntilIdle waits until no webhook is leased or due, so that no further request can be sent.
func (db testDatabase) waitUntilIdle() {
	db.t.Helper()
	db.waitForNoRows(`webhooks WHERE dispatcher_id IS NOT NULL OR due_at <= now()`)
}

func scrapeMetrics(t testing.TB, s *harness.Server) string {
	t.Helper()
	response, err := http.Get(s.MetricsURL.String() + "/metrics")
	requireNoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	requireNoError(t, err)
	return string(text)
}

func getMetric(t testing.TB, s *harness.Server, series string) float64 {
	t.Helper()
	submatches := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (.+)$`).FindStringSubmatch(scrapeMetrics(t, s))
	if submatches == nil {
		t.Fatalf("/metrics has no series %s", series)
	}
	value, err := strconv.ParseFloat(submatches[1], 64)
	requireNoError(t, err)
	return value
}

func waitForServerLog(t testing.TB, s *harness.Server, substring string) {
	t.Helper()
	harness.WaitUntil(t, "the server log contains "+substring, func() bool { return strings.Contains(s.Log.String(), substring) })
}
