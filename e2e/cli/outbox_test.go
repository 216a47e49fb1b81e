package cli

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/pgtest"
)

const insertEvent = `INSERT INTO hookline_outbox (event) VALUES ($1)`

// An application is a test database with an outbox table.
type application struct {
	*sql.DB
	t   testing.TB
	url string
}

func newApplication(t testing.TB) application {
	url := pgtest.URL(t)
	app := application{harness.OpenDatabase(t, url), t, url}
	app.mustExec(db.OutboxSchema)
	return app
}

func (a application) mustExec(query string, args ...any) {
	a.t.Helper()
	if _, err := a.Exec(query, args...); err != nil {
		a.t.Fatal(err)
	}
}

func (a application) countRows(where string) (n int) {
	a.t.Helper()
	if err := a.QueryRow(`SELECT count(*) FROM hookline_outbox WHERE ` + where).Scan(&n); err != nil {
		a.t.Fatal(err)
	}
	return n
}

func (a application) waitUntilDrained() {
	a.t.Helper()
	harness.WaitUntil(a.t, "the outbox is drained", func() bool { return a.countRows("id = (SELECT min(id) FROM hookline_outbox WHERE error IS NULL)") == 0 })
}

// startServer starts a server that drains the outbox, and creates the organization "1".
func (a application) startServer(policy string) *harness.Server {
	config := harness.NewConfig(a.t, policy)
	config.OutboxURL = a.url
	server := harness.Start(a.t, config)
	server.Operator.CreateOrganization(harness.Vars{"id": "1"})
	return server
}

func formatOrderEvent(data string) string {
	return `{"organizationId":1,"type":"order.paid","data":` + data + `}`
}

func TestOutboxPublishesExactlyOnceAcrossCrashes(t *testing.T) {
	t.Parallel()
	const writerCount, transactionCount = 4, 10_000
	app, config := newApplication(t), harness.NewConfig(t, "")
	config.Dispatch, config.NATSURL = false, harness.StartNATS(t).ClientURL()
	api := harness.Start(t, config)
	api.Operator.CreateOrganization(harness.Vars{"id": "1"})
	env := append(harness.BuildEnv(config.DatabaseURL, config.NATSURL), "HOOKLINE_OUTBOX_URL="+app.url)
	startDispatcher := func() *harness.Process {
		p := harness.Spawn(t, harness.NewCommand(t, env, "dispatch"))
		p.WaitForURL(t)
		return p
	}
	drainers := []*harness.Process{startDispatcher(), startDispatcher()}

	// Each kill releases a fixed quota of transactions, so the number of kills is independent of
	// machine speed.
	const killCount = 20
	var allowedCount, startedCount atomic.Int64
	var writers sync.WaitGroup
	committed := make([][]string, writerCount)
	for w := range writerCount {
		writers.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(w)))
			for n := range transactionCount / writerCount {
				for ticket := startedCount.Add(1); ticket > allowedCount.Load() && t.Context().Err() == nil; {
					time.Sleep(time.Millisecond)
				}
				data := []string{fmt.Sprintf(`{"w":%d,"n":%d}`, w, n), fmt.Sprintf(`{"w":%d,"n":%d.5}`, w, n)}[:1+random.IntN(2)]
				script, end := "BEGIN;", "ROLLBACK"
				for _, d := range data {
					script += strings.Replace(insertEvent, "$1", "'"+formatOrderEvent(d)+"'", 1) + ";"
				}
				if random.IntN(4) > 0 {
					end, committed[w] = "COMMIT", append(committed[w], data...)
				}
				if _, err := app.Exec(script + end); err != nil {
					t.Error(err)
				}
			}
		})
	}
	random := rand.New(rand.NewPCG(2, 0))
	for range killCount {
		killThreshold := allowedCount.Add(transactionCount/killCount) - random.Int64N(transactionCount/killCount)
		harness.WaitUntil(t, "the writers reach the kill threshold", func() bool { return startedCount.Load() >= killThreshold })
		drainerIndex := random.IntN(len(drainers))
		drainers[drainerIndex].Stop(syscall.SIGKILL)
		drainers[drainerIndex] = startDispatcher()
	}
	writers.Wait()
	app.waitUntilDrained()

	got := make([][]string, writerCount)
	for _, data := range listFeedData(api.Operator, "1") {
		var origin struct{ W int }
		json.Unmarshal([]byte(data), &origin)
		got[origin.W] = append(got[origin.W], data)
	}
	for w := range writerCount {
		if !slices.Equal(got[w], committed[w]) {
			t.Errorf("writer %d committed %d events, but the feed's %d events differ in content or order", w, len(committed[w]), len(got[w]))
		}
	}
	if remainingCount := app.countRows("true"); remainingCount != 0 {
		t.Errorf("%d rows were rejected, expected 0", remainingCount)
	}
}

func TestOutboxRowThatWasPublishedButNotDeletedIsNotPublishedAgain(t *testing.T) {
	t.Parallel()
	app := newApplication(t)
	server := app.startServer("")
	app.mustExec(`CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'injected failure'; END $$;
		CREATE TRIGGER fail BEFORE DELETE ON hookline_outbox FOR EACH ROW EXECUTE FUNCTION fail()`)
	app.mustExec(insertEvent, formatOrderEvent(`{"n":1}`))
	waitForLog(t, server, "injected failure")
	app.mustExec(`DROP TRIGGER fail ON hookline_outbox`)
	app.waitUntilDrained()
	expectFeedData(t, server.Operator, "1", `{"n":1}`)
}

func TestOutboxNeitherWaitsForNorSkipsAnOpenTransaction(t *testing.T) {
	t.Parallel()
	app := newApplication(t)
	server := app.startServer("")
	openTx, _ := app.Begin()
	defer openTx.Rollback()
	if _, err := openTx.Exec(insertEvent, formatOrderEvent(`{"began":"first"}`)); err != nil {
		t.Fatal(err)
	}
	const verbatimData = `{"z":"<a>&😀 \u00e9","a":"\u0000","n":9007199254740993,"c":1.10,"d":[]}`
	app.mustExec(insertEvent, formatOrderEvent(verbatimData))
	app.waitUntilDrained()
	expectFeedData(t, server.Operator, "1", verbatimData)

	openTx.Commit()
	app.waitUntilDrained()
	expectFeedData(t, server.Operator, "1", verbatimData, `{"began":"first"}`)
}

func TestOutboxMarksRejectedRowsAndContinues(t *testing.T) {
	t.Parallel()
	app := newApplication(t)
	server := app.startServer(`catalog: {order.paid: {schema: {additionalProperties: {type: integer}}}}`)
	rows := []struct{ event, errorCode string }{
		{formatOrderEvent(`{"n":1}`), ""},
		{`[]`, "invalid_input"},
		{`{"type":"order.paid"}`, "invalid_input"},
		{`{"organizationId":"2","type":"order.paid","data":{"late":1}}`, "not_found"},
		{`{"organizationId":1,"type":"order.lost"}`, "events.unknown_type"},
		{formatOrderEvent(`{"\u0000":"text"}`), "events.invalid_data"},
		{`{"organizationId":1,"type":"order.paid","idempotencyKey":"k","data":{"n":2}}`, ""},
		{`{"organizationId":1,"type":"order.paid","idempotencyKey":"k","data":{"n":9}}`, "events.idempotency_conflict"},
		{`{"organizationId":1,"type":"order.paid","idempotencyKey":"k","data":{"n":2}}`, ""},
		{formatOrderEvent(`{"n":"` + strings.Repeat("x", 5<<20) + `"}`), "too_large"},
		{formatOrderEvent(`{"n":3}`), ""},
	}
	tx, _ := app.Begin()
	for _, row := range rows {
		tx.Exec(insertEvent, row.event)
	}
	tx.Exec(`INSERT INTO hookline_outbox (event) SELECT '{"organizationId":"nobody","type":"order.paid"}' FROM generate_series(1, 1200)`)
	tx.Exec(insertEvent, formatOrderEvent(`{"n":4}`))
	if err := tx.Commit(); err != nil {
		t.Fatal(err)
	}
	app.waitUntilDrained()
	expectFeedData(t, server.Operator, "1", `{"n":1}`, `{"n":2}`, `{"n":3}`, `{"n":4}`)
	for i, row := range rows {
		var message string
		app.QueryRow(`SELECT error FROM hookline_outbox WHERE id = $1`, i+1).Scan(&message)
		if code, _, _ := strings.Cut(message, ": "); code != row.errorCode {
			t.Errorf("%.70s: the error is %q, expected %q", row.event, message, row.errorCode)
		}
	}
	if warnings := strings.Count(server.Log.String(), "rejected an outbox row"); warnings != 1 {
		t.Errorf("the log has %d warnings, expected 1", warnings)
	}

	server.Operator.CreateOrganization(harness.Vars{"id": "2"})
	app.mustExec(`UPDATE hookline_outbox SET error = NULL WHERE id = 4`)
	app.waitUntilDrained()
	expectFeedData(t, server.Operator, "2", `{"late":1}`)
}

func TestOutboxRetainsRowWhilePublishingFails(t *testing.T) {
	t.Parallel()
	app := newApplication(t)
	server := app.startServer("")
	hooklineDB := application{DB: harness.OpenDatabase(t, server.Config.DatabaseURL), t: t}
	hooklineDB.mustExec(`CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
		CREATE TRIGGER fail BEFORE INSERT ON events EXECUTE FUNCTION fail()`)
	app.mustExec(insertEvent, formatOrderEvent(`{"n":1}`))
	waitForLog(t, server, "cannot drain the outbox")
	if app.countRows("error IS NULL") != 1 {
		t.Fatal("the row was marked or deleted")
	}
	hooklineDB.mustExec(`DROP TRIGGER fail ON events`)
	app.waitUntilDrained()
	expectFeedData(t, server.Operator, "1", `{"n":1}`)
}

func TestOutboxExampleRunsAfterTableIsCreated(t *testing.T) {
	t.Parallel()
	url, schema := pgtest.URL(t), runCommand(t, nil, "", "outbox-sql").stdout
	app := application{harness.OpenDatabase(t, url), t, url}
	server := app.startServer("")
	waitForLog(t, server, "hookline outbox-sql")
	app.mustExec(schema)
	app.mustExec(schema)
	waitForLog(t, server, "resumed draining the outbox")

	shop := exec.Command(harness.BuildBinary(t, "examples/outbox"))
	shop.Env = append(os.Environ(), "DATABASE_URL="+url, "ORGANIZATION=1")
	harness.DetectRaces(t, shop)
	if output, err := shop.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	app.waitUntilDrained()
	expectFeedData(t, server.Operator, "1", `{"cents":1250}`, `{"cents":4800}`)
	if warnings := strings.Count(server.Log.String(), "cannot drain the outbox"); warnings != 1 {
		t.Errorf("the log has %d warnings, expected 1", warnings)
	}
}

func TestOutboxInAnotherSchemaNeedsOnlyThreePrivileges(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	app := application{harness.OpenDatabase(t, url), t, url + "&search_path=shop&role=outbox_reader"}
	app.mustExec(`CREATE SCHEMA shop; SET LOCAL search_path = shop;` + db.OutboxSchema + `
		DROP ROLE IF EXISTS outbox_reader; CREATE ROLE outbox_reader;
		GRANT USAGE ON SCHEMA shop TO outbox_reader; GRANT SELECT, UPDATE, DELETE ON hookline_outbox TO outbox_reader;
		CREATE VIEW public.hookline_outbox AS TABLE shop.hookline_outbox`)
	server := app.startServer("")
	app.mustExec(insertEvent+`, ('[]')`, formatOrderEvent(`{"n":1}`))
	app.waitUntilDrained()
	expectFeedData(t, server.Operator, "1", `{"n":1}`)
}

func TestServerRunsWhileTheOutboxDatabaseIsDown(t *testing.T) {
	t.Parallel()
	server := application{t: t, url: "postgres://shop:hunter2@/shop?host=" + t.TempDir()}.startServer("")
	waitForLog(t, server, "cannot drain the outbox")
	server.Operator.Publish("1", "order.paid", `{}`)
	if strings.Contains(server.Log.String(), "hunter2") {
		t.Error("the log contains the password")
	}
}

func BenchmarkOutboxCommitToReceiver(b *testing.B) {
	app, receiver, arrived := newApplication(b), harness.NewReceiver(b), make(chan struct{}, 1)
	receiver.SetHandler(func(http.ResponseWriter, *http.Request) { arrived <- struct{}{} })
	app.startServer("").Operator.CreateWebhook("1", receiver.URL)
	for b.Loop() {
		app.mustExec(insertEvent, formatOrderEvent(`{}`))
		<-arrived
	}
}

func BenchmarkOutboxDrain(b *testing.B) {
	const events = 20_000
	app := newApplication(b)
	app.startServer("")
	for b.Loop() {
		b.StopTimer()
		app.mustExec(`INSERT INTO hookline_outbox (event) SELECT $1::json FROM generate_series(1, $2)`, formatOrderEvent(`{"text":"`+strings.Repeat("x", 1000)+`"}`), events)
		b.StartTimer()
		app.waitUntilDrained()
	}
	b.ReportMetric(float64(b.N*events)/b.Elapsed().Seconds(), "events/s")
}
