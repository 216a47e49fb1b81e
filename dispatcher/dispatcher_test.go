package dispatcher

import (
	"context"
	"encoding/json/v2"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/cpu"
	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/pgtest"
	"github.com/hookline/hookline/internal/signing"
	"github.com/hookline/hookline/internal/telemetry"
	"github.com/hookline/hookline/internal/webhook"
)

const waitTimeout = time.Minute

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// A fixture is one organization with one webhook, on real PostgreSQL and NATS.
type fixture struct {
	t            *testing.T
	config       Config
	organization *db.Organization
	hook         *webhook.Webhook
	sequences    chan int64 // of the requests that the receiver got
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFixture(t *testing.T) *fixture {
	log, metrics := slog.New(slog.NewTextHandler(t.Output(), nil)), telemetry.NewMetrics()
	database := must(db.Open(t.Context(), pgtest.URL(t), 8))
	t.Cleanup(func() { database.Close() })
	natsServer := must(embedded.StartNATS(t.TempDir(), log))
	t.Cleanup(natsServer.Stop)
	eventBus := must(bus.Connect("", database.Namespace(), log, metrics.NATSConnected, natsServer.Option()))
	t.Cleanup(eventBus.Close)
	client := egress.NewClient(egress.Options{Guard: egress.Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}})
	t.Cleanup(client.Close)

	f := &fixture{t: t, organization: &db.Organization{ID: "1", Name: "Acme", AdminEmails: []string{}}, sequences: make(chan int64, 100), config: Config{
		DB: database, Bus: eventBus, Publisher: feed.NewPublisher(database, eventBus, metrics), Client: client, Throttle: cpu.NewThrottle(2),
		Keys: must(keyring.Parse(keyring.GenerateKey())), Metrics: metrics, Log: log, MaxRequests: 10, MaxBytes: 64 << 20,
		Intervals: Intervals{Sweep: 20 * time.Millisecond},
	}}
	receiver := httptest.NewServer(http.HandlerFunc(f.receive))
	t.Cleanup(receiver.Close)
	f.hook = &webhook.Webhook{
		ID: 1, Name: "Orders", Origin: receiver.URL, EventTypes: []string{"order.*"}, Access: access.Unrestricted(),
		PayloadMode: webhook.Full, BatchSize: 1, Status: webhook.Active,
	}
	must(database.LoadKeys(t.Context(), f.config.Keys))
	f.hook.EncryptSecrets(f.config.Keys, webhook.Secrets{URL: receiver.URL, Current: signing.NewSecret()})
	must(0, database.InTransaction(t.Context(), func(ctx context.Context, tx *db.Tx) error {
		must(0, tx.CreateOrganization(ctx, f.organization))
		f.hook.OrganizationKey = f.organization.Key
		_, err := tx.CreateWebhook(ctx, f.hook, 1)
		return err
	}))
	return f
}

func (f *fixture) receive(_ http.ResponseWriter, r *http.Request) {
	var envelope struct {
		Sequence int64 `json:"sequence"`
	}
	if err := json.UnmarshalRead(r.Body, &envelope); err != nil {
		f.t.Error(err)
	}
	f.sequences <- envelope.Sequence
}

// start runs a dispatcher until stop is called or the test ends.
func (f *fixture) start() (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	running.Go(func() { Run(ctx, f.config) })
	stop = func() {
		cancel()
		running.Wait()
	}
	f.t.Cleanup(func() {
		if stop(); len(f.sequences) > 0 {
			f.t.Errorf("the receiver got %d extra requests", len(f.sequences))
		}
	})
	return stop
}

func (f *fixture) publish(eventTypes ...string) {
	for _, eventType := range eventTypes {
		draft := &event.Draft{ID: event.NewID(), Type: eventType, MinRole: access.Viewer, CreatedAt: time.Now(), Data: []byte(`{}`)}
		must(f.config.Publisher.PublishTo(f.t.Context(), f.organization, []*event.Draft{draft}))
	}
}

func (f *fixture) expectSequences(expected ...int64) {
	f.t.Helper()
	for _, sequence := range expected {
		select {
		case got := <-f.sequences:
			if got != sequence {
				f.t.Fatalf("got sequence %d, expected %d", got, sequence)
			}
		case <-time.After(waitTimeout):
			f.t.Fatalf("timed out waiting for sequence %d", sequence)
		}
	}
}

func (f *fixture) waitUntilReleased() {
	f.t.Helper()
	for deadline := time.Now().Add(waitTimeout); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		leaseCount := 0
		for _, id := range must(f.config.DB.ListDispatchers(f.t.Context())) {
			leaseCount += len(must(f.config.DB.ListLeases(f.t.Context(), id)))
		}
		if leaseCount == 0 {
			return
		}
	}
	f.t.Fatal("timed out waiting for the webhook to be released")
}

func TestAnIdleWebhookIsReleasedAndClaimedAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.config.Intervals.IdleTimeout = 50 * time.Millisecond
	f.start()
	f.publish("order.paid", "user.created", "order.paid")
	f.expectSequences(1, 2)
	f.waitUntilReleased()
	f.publish("order.paid")
	f.expectSequences(3)
}

func TestShutdownCommitsEverythingAndEndsTheLease(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	stop := f.start()
	f.publish("order.paid", "order.paid")
	f.expectSequences(1, 2)
	stop()
	stored := must(f.config.DB.ListWebhooksByID(t.Context(), f.hook.ID))[0]
	if dispatchers := must(f.config.DB.ListDispatchers(t.Context())); stored.Cursor != 2 || stored.Sequence != 2 || len(dispatchers) > 0 {
		t.Errorf("got cursor %d, sequence %d and dispatchers %v", stored.Cursor, stored.Sequence, dispatchers)
	}
}

func TestTheWebhooksOfACrashedDispatcherAreTakenOver(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ttl            time.Duration
		singleInstance bool
	}{"after its TTL": {time.Second, false}, "at once by a single instance": {time.Hour, true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const crashedID = 1
			f := newFixture(t)
			f.publish("order.paid")
			must(0, f.config.DB.RegisterDispatcher(t.Context(), crashedID, time.Hour))
			if claimed := must(f.config.DB.ClaimWebhooks(t.Context(), crashedID, []int64{f.organization.Key}, 1)); len(claimed) != 1 {
				t.Fatalf("claimed %d webhooks, expected 1", len(claimed))
			}
			must(0, f.config.DB.RenewLease(t.Context(), crashedID, c.ttl))
			f.config.SingleInstance = c.singleInstance
			f.start()
			f.expectSequences(1)
		})
	}
}
