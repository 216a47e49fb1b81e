package api

import (
	"net/http"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/e2e/pgcluster"
)

const day = 24 * time.Hour

// A clockFixture is a server with one webhook, on a PostgreSQL server whose clock the test sets.
// Its workers release their webhook for every retry delay.
type clockFixture struct {
	*harness.Server
	t            *testing.T
	postgres     *pgcluster.Server
	receiver     *harness.Receiver
	org, webhook string
}

func startWithClockOffset(t *testing.T, offset time.Duration) *clockFixture {
	t.Parallel()
	f := &clockFixture{t: t, postgres: pgcluster.Start(t, pgcluster.Options{}).Primary, receiver: harness.NewReceiver(t)}
	f.postgres.SetClockOffset(offset)
	config := harness.NewConfig(t, `delivery: {timeout: 1m, retry_schedule: [2s]}`)
	config.DatabaseURL, config.NATSURL = f.postgres.URL(), harness.StartNATS(t).ClientURL()
	config.DispatcherIntervals.IdleTimeout = 100 * time.Millisecond
	f.Server = harness.Start(t, config)
	f.org = f.Operator.CreateOrganization()
	f.webhook, _ = f.Operator.CreateWebhook(f.org, f.receiver.URL)
	return f
}

func (f *clockFixture) publish() string { return f.Operator.Publish(f.org, "card.created", `{}`) }

func (f *clockFixture) queryInt(query string) (value int) {
	f.t.Helper()
	if err := f.postgres.DB.QueryRowContext(f.t.Context(), query).Scan(&value); err != nil {
		f.t.Fatal(err)
	}
	return value
}

func (f *clockFixture) waitForRowCount(fromClause string, expected int) {
	f.t.Helper()
	harness.WaitUntil(f.t, "the expected rows are in "+fromClause, func() bool { return f.queryInt(`SELECT count(*) FROM `+fromClause) == expected })
}

// waitForBackgroundTasks waits for enough statements to include several sweeps, renewals and retention passes.
func (f *clockFixture) waitForBackgroundTasks() {
	target := f.DB.StatementCount() + 120
	harness.WaitUntil(f.t, "the background tasks have run", func() bool { return f.DB.StatementCount() >= target })
}

func TestForwardClockStepEndsNoLease(t *testing.T) {
	f := startWithClockOffset(t, 0)
	harness.Start(t, f.Config)
	released := make(chan struct{})
	f.receiver.SetHandler(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-released:
		case <-r.Context().Done():
		}
	})
	ids := []string{f.publish(), f.publish()}
	f.receiver.WaitForMinRequests(1)

	f.postgres.SetClockOffset(15 * time.Second)
	f.waitForBackgroundTasks()
	close(released)
	f.waitForRowCount("deliveries", 2)
	assertEqual(t, "delivered events", harness.CollectEventIDs(f.receiver.Requests()), ids)
	assertEqual(t, "overlapping requests", f.receiver.OverlapCount(), 0)
}

func TestClockSkewChangesNoDelayOrExpiry(t *testing.T) {
	t.Parallel()
	for name, offset := range map[string]time.Duration{"ahead": day, "behind": -day} {
		t.Run(name, func(t *testing.T) {
			f := startWithClockOffset(t, offset)
			f.receiver.SetStatuses(http.StatusInternalServerError, http.StatusOK)
			f.publish()
			requests := f.receiver.WaitForRequests(2)
			assertEqual(t, "the retry waited for its delay", requests[1].ReceivedAt.Sub(requests[0].ReceivedAt) > 1700*time.Millisecond, true)
			assertEqual(t, "the webhook was claimed at most 5 times", f.queryInt(`SELECT lease_epoch FROM webhooks`) <= 5, true)

			f.waitForRowCount(`deliveries WHERE created_at BETWEEN now() - interval '2 minutes' AND now()`, 1)
			readPage(f.Operator.CreateSession(f.org), vars{"org": f.org})
		})
	}
}

func TestClockJumpAheadAndBackAffectsNoLaterEvent(t *testing.T) {
	f := startWithClockOffset(t, 0)
	before := f.publish()
	f.waitForRowCount("deliveries", 1)
	f.postgres.SetClockOffset(day)
	f.waitForBackgroundTasks()
	f.receiver.SetStatuses(http.StatusInternalServerError, http.StatusOK)
	during := f.publish()
	_, cursor := readForward(f.Operator, vars{"org": f.org}, 10)
	f.waitForRowCount(`webhooks WHERE dispatcher_id IS NULL AND retry_at IS NOT NULL`, 1)

	f.postgres.SetClockOffset(0)
	first := f.publish()
	between := time.Now()
	second := f.publish()
	assertEqual(t, "delivered events", harness.CollectEventIDs(f.receiver.WaitForRequests(5)), []string{before, during, during, first, second})
	f.waitForRowCount(`events WHERE created_at <= now()`, 3)
	f.waitForRowCount(`deliveries WHERE created_at <= now()`, 3)
	for description, c := range map[string]struct {
		variables vars
		expected  []string
	}{
		"since":  {vars{"filter": vars{"since": between}}, []string{second}},
		"until":  {vars{"filter": vars{"until": between}}, []string{before, during, first}},
		"cursor": {vars{"after": cursor}, []string{first, second}},
	} {
		c.variables["org"] = f.org
		ids, _ := readForward(f.Operator, c.variables, 10)
		assertEqual(t, "events selected by "+description, ids, c.expected)
	}
}

func TestWrongClockExpiresNoLiveEvent(t *testing.T) {
	t.Parallel()
	for name, offsets := range map[string][2]time.Duration{
		"the dispatcher is 40 days ahead":  {-40 * day, -40 * day},
		"the database jumps 40 days ahead": {0, 40 * day},
	} {
		t.Run(name, func(t *testing.T) {
			f := startWithClockOffset(t, offsets[0])
			id := f.publish()
			f.receiver.WaitForRequests(1)
			f.postgres.SetClockOffset(offsets[1])
			f.waitForBackgroundTasks()
			assertEqual(t, "retained events", listEventIDs(f.Operator, f.org), []string{id})
			f.waitForRowCount("deliveries", 1)
		})
	}
}
