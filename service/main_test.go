package service

import (
	"context"
	"database/sql"
	"log/slog"
	"net/netip"
	"net/url"
	"os"
	"reflect"
	"testing"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/cpu"
	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/pgtest"
	"github.com/hookline/hookline/internal/policy"
	"github.com/hookline/hookline/internal/telemetry"
	"github.com/hookline/hookline/internal/webhook"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

const (
	testOperatorKey = "hlo_an-operator-key-used-only-in-tests"
	// testWebhookURL is only stored: these tests run no dispatcher.
	testWebhookURL = "http://127.0.0.1:9/events"

	testPolicy = `
plans:
  standard: {}
  small: {max_webhooks: 1}
  free: {webhooks: false}
`
)

// A fixture is a Service on a new database and an embedded NATS server, with the organizations "acme" and "other".
type fixture struct {
	*Service
	t        *testing.T
	config   Config
	sql      *sql.DB
	operator context.Context
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	log, metrics, databaseURL := slog.New(slog.DiscardHandler), telemetry.NewMetrics(), pgtest.URL(t)
	natsServer := must(embedded.StartNATS(t.TempDir(), log))
	t.Cleanup(natsServer.Stop)
	database := must(db.Open(t.Context(), databaseURL, 8))
	t.Cleanup(func() { _ = database.Close() })
	requireNoError(t, database.StorePolicy(t.Context(), must(policy.Parse([]byte(testPolicy)))))
	messageBus := must(bus.Connect("", database.Namespace(), log, metrics.NATSConnected, natsServer.Option()))
	t.Cleanup(messageBus.Close)

	f := &fixture{t: t, sql: must(sql.Open("postgres", databaseURL)), config: Config{
		DB: database, Bus: messageBus, Metrics: metrics, Keyring: must(keyring.Parse(keyring.GenerateKey())),
		Publisher: feed.NewPublisher(database, messageBus, metrics), Hub: feed.NewHub(database, messageBus, 64<<20, metrics, slog.New(slog.DiscardHandler)),
		Guard:    egress.Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}},
		Throttle: cpu.NewThrottle(2), GetCPUBudget: func(context.Context) *cpu.Budget { return new(cpu.Budget) },
		ChargeBytes: func(context.Context, int) error { return nil },
		OperatorKey: testOperatorKey, PublicURL: &url.URL{Scheme: "http", Host: "127.0.0.1"},
	}}
	t.Cleanup(func() { _ = f.sql.Close() })
	must(database.LoadKeys(t.Context(), f.config.Keyring))
	f.Service = New(f.config)
	f.operator = must(f.Authenticator.Authenticate(t.Context(), testOperatorKey, ""))
	for _, id := range []string{"acme", "other"} {
		must(f.Organizations.Create(f.operator, CreateOrganizationInput{ID: &id, Name: id}))
	}
	return f
}

// authenticateNewKey creates an API key for an organization, and returns a context that is authenticated with it.
func (f *fixture) authenticateNewKey(organizationID string, scope access.Scope, granted *access.Access) context.Context {
	key := must(f.APIKeys.Create(f.operator, CreateAPIKeyInput{OrganizationID: &organizationID, Name: "test", Scopes: []access.Scope{scope}, Access: granted}))
	return must(f.Authenticator.Authenticate(f.t.Context(), key.Token, ""))
}

func newWebhookInput(organizationID string) CreateWebhookInput {
	return CreateWebhookInput{OrganizationID: &organizationID, Name: "test", URL: testWebhookURL, EventTypes: []string{"card.*"}}
}

func (f *fixture) createWebhook(organizationID string) *webhook.Webhook {
	return must(f.Webhooks.Create(f.operator, newWebhookInput(organizationID))).Webhook
}

// publishEvent publishes an event for "acme".
func (f *fixture) publishEvent(eventType, collection string) *event.Event {
	return must(f.Events.Publish(f.operator, []*event.Input{{OrganizationID: "acme", Type: eventType, Collection: collection}}, nil))[0]
}

func (f *fixture) setPlan(organizationID, plan string) {
	must(f.Organizations.Update(f.operator, organizationID, UpdateOrganizationInput{Plan: newOptional(&plan)}))
}

func (f *fixture) queryText(query string, args ...any) (text string) {
	f.t.Helper()
	requireNoError(f.t, f.sql.QueryRowContext(f.t.Context(), query, args...).Scan(&text))
	return text
}

var salesAdmin = &access.Access{Role: access.Admin, Collections: []string{"sales"}}

func newOptional[T any](value T) Optional[T] { return Optional[T]{Value: value, IsSet: true} }

// must returns value, and panics on an error. It is for calls that a test expects to succeed.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func getError[T any](_ T, err error) error { return err }

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// assertCode checks the code of err. An empty code expects no error.
func assertCode(t *testing.T, name string, err error, expected apierror.Code) {
	t.Helper()
	if expected == "" && err != nil || expected != "" && !apierror.Is(err, expected) {
		t.Errorf("%s: got error %v, expected code %q", name, err, expected)
	}
}

func assertEqual[T any](t *testing.T, name string, actual, expected T) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("%s: got %+v, expected %+v", name, actual, expected)
	}
}
