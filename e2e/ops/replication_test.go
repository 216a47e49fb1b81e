package ops

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/e2e/pgcluster"
	"github.com/hookline/hookline/internal/pgtest"
)

const (
	cancelBackend    = "pg_cancel_backend"
	terminateBackend = "pg_terminate_backend"

	fromWaitingCommits = ` FROM pg_stat_activity WHERE wait_event = 'SyncRep'`
	fromWaitingAppends = fromWaitingCommits + ` AND query LIKE '%UPDATE feeds f SET head%'`
)

var synchronousCluster = pgcluster.Options{Replication: pgcluster.Synchronous}

// interruptCommitsUntil applies signalFunction to each backend that waits for the standby,
// until condition is true. Their commits then become visible without being replicated.
func (f clusterFixture) interruptCommitsUntil(signalFunction, description string, condition func() bool) {
	f.t.Helper()
	harness.WaitUntil(f.t, description, func() bool {
		f.queryInteger(`SELECT count(` + signalFunction + `(pid))` + fromWaitingCommits)
		return condition()
	})
}

// callWithInterruptedCommits interrupts commits until call returns, and returns its error.
func (f clusterFixture) callWithInterruptedCommits(signalFunction string, call func() error) error {
	f.t.Helper()
	result := startCall(call)
	f.interruptCommitsUntil(signalFunction, "the call returns", func() bool { return len(result) > 0 })
	return <-result
}

func startCall(call func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	return result
}

func (f clusterFixture) publishKeyedEvent() error {
	_, err := f.tryPublish("unreplicated")
	return err
}

func TestUnreplicatedEventIsNeitherAcknowledgedNorRead(t *testing.T) {
	t.Parallel()
	for name, publishUnreplicated := range map[string]func(clusterFixture) error{
		"cancelled wait": func(f clusterFixture) error { return f.callWithInterruptedCommits(cancelBackend, f.publishKeyedEvent) },
		"terminated backend": func(f clusterFixture) error {
			return f.callWithInterruptedCommits(terminateBackend, f.publishKeyedEvent)
		},
		"restarted primary": func(f clusterFixture) error {
			result := startCall(f.publishKeyedEvent)
			harness.WaitUntil(f.t, "the append waits for the standby", func() bool { return f.queryInteger(`SELECT count(*)`+fromWaitingAppends) > 0 })
			f.cluster.Primary.Crash()
			err := <-result
			f.cluster.Primary.Start()
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newClusterFixture(t, synchronousCluster)
			f.publish(f.api, 1)
			f.expectAllDelivered()
			harness.WaitUntil(t, "the delivery is recorded", func() bool { return f.queryInteger(`SELECT count(*) FROM deliveries`) == 1 })

			f.cluster.CutReplication()
			f.expectUnavailable("publish", publishUnreplicated(f), "may have been published")
			harness.WaitUntil(t, "the primary has the unreplicated event", func() bool {
				f.expectUnavailable("retry", f.callWithInterruptedCommits(cancelBackend, f.publishKeyedEvent), "")
				return f.queryInteger(`SELECT count(*) FROM events`) == 2
			})
			f.expectUnavailable("read", f.callWithInterruptedCommits(cancelBackend, func() error {
				return f.api.Execute(feedQuery, harness.Vars{"organizationId": f.organization}, nil)
			}), "standby")

			f.cluster.Failover()
			f.expectRecovery()
			delivered := slices.Compact(harness.CollectEventIDs(f.receiver.Requests()))
			if stored := listFeedEventIDs(f.api, f.organization); len(stored) != 2 || !slices.Equal(delivered, stored) {
				t.Errorf("delivered %v and stored %v, expected the same 2 events", delivered, stored)
			}
		})
	}
}

// Workers and subscriptions read through ListEventEntries, at times that a client cannot control.
func TestFollowerQueryWaitsForStandby(t *testing.T) {
	t.Parallel()
	f := newClusterFixture(t, synchronousCluster)
	f.publish(f.api, 1)
	database, err := db.Open(t.Context(), f.cluster.URL(), 4)
	if err != nil {
		t.Fatal(err)
	}
	defer database.Close()
	firstEvent := db.Range{OrganizationKey: int64(f.queryInteger(`SELECT key FROM organizations`)), Through: 1, Limit: 1, MaxBytes: 1 << 20}

	f.cluster.CutReplication()
	err = f.callWithInterruptedCommits(cancelBackend, func() error {
		_, err := database.ListEventEntries(t.Context(), firstEvent)
		return err
	})
	if !strings.Contains(db.DescribeOutage(err), "standby") {
		t.Errorf("got error %v, expected one about the standby", err)
	}
}

func TestUnreplicatedMutationIsNotAcknowledged(t *testing.T) {
	t.Parallel()
	f := newClusterFixture(t, synchronousCluster)
	_, keyID := f.api.CreateKey(f.organization, []string{"EVENTS_READ"})
	f.cluster.CutReplication()
	for _, mutation := range []string{
		fmt.Sprintf(`mutation { revokeApiKey(id: %q) }`, keyID),
		`mutation { createOrganization(input: {id: "unreplicated", name: "Unreplicated"}) { id } }`,
	} {
		// The retry finds the first attempt's change, which would give not_found or conflict.
		for _, attempt := range []string{"first attempt", "retry"} {
			f.expectUnavailable(attempt+" of "+mutation, f.callWithInterruptedCommits(cancelBackend, func() error { return f.api.Execute(mutation, nil, nil) }), "standby")
		}
	}

	f.cluster.RestoreReplication()
	f.expectRecovery()
	f.api.ExpectError("not_found", `mutation($id: ID!) { revokeApiKey(id: $id) }`, harness.Vars{"id": keyID})
}

func TestOutboxKeepsRowUntilItsEventIsReplicated(t *testing.T) {
	t.Parallel()
	applicationURL := pgtest.URL(t)
	application := harness.OpenDatabase(t, applicationURL)
	if _, err := application.Exec(db.OutboxSchema); err != nil {
		t.Fatal(err)
	}
	f := newClusterFixture(t, synchronousCluster, "HOOKLINE_OUTBOX_URL="+applicationURL)

	f.cluster.CutReplication()
	if _, err := application.Exec(`INSERT INTO hookline_outbox (event) VALUES ($1)`, `{"type":"order.paid","organizationId":"`+f.organization+`"}`); err != nil {
		t.Fatal(err)
	}
	f.interruptCommitsUntil(terminateBackend, "the drainer fails or deletes the row", func() (isEmpty bool) {
		if err := application.QueryRow(`SELECT count(*) = 0 FROM hookline_outbox`).Scan(&isEmpty); err != nil || isEmpty {
			t.Fatalf("the outbox row was deleted before its event was replicated (query error: %v)", err)
		}
		return strings.Contains(f.process.Output.String(), "cannot drain the outbox")
	})
	f.cluster.Failover()
	f.receiver.WaitForRequests(1)
}

func TestMissingStandbyBoundsBackendsAndFailsReadiness(t *testing.T) {
	t.Parallel()
	const connectionLimit = 4
	f := newClusterFixture(t, synchronousCluster, fmt.Sprint("HOOKLINE_DATABASE_CONNECTIONS=", connectionLimit))
	f.publish(f.api, 1)
	f.cluster.CutReplication()
	var callers sync.WaitGroup
	for range connectionLimit {
		callers.Go(func() {
			for range 5 {
				f.expectUnavailable("createOrganization", f.api.Execute(`mutation { createOrganization(input: {name: "Blocked"}) { id } }`, nil, nil), "")
			}
		})
	}
	callers.Wait()
	if count := f.queryInteger(`SELECT count(*)` + fromWaitingCommits); count > connectionLimit {
		t.Fatalf("%d backends are waiting for the standby, expected at most %d", count, connectionLimit)
	}
	f.waitUntilNotReady("waiting for a synchronous standby")
	f.expectUnavailable("publish", f.publishKeyedEvent(), "waiting for a synchronous standby. Retry the request. Nothing was published.")

	f.cluster.RestoreReplication()
	f.expectRecovery()
}

func TestUnknownCommitOutcomeIsReportedAfterQueueTimeout(t *testing.T) {
	t.Parallel()
	f := newClusterFixture(t, synchronousCluster)
	f.cluster.CutReplication()
	result := startCall(f.publishKeyedEvent)
	harness.WaitUntil(t, "the append has waited longer than the queue timeout", func() bool {
		return f.queryInteger(`SELECT count(*)`+fromWaitingAppends+` AND query_start < now() - interval '5 seconds'`) > 0
	})
	f.cluster.Proxy.CloseConnections()
	f.expectUnavailable("publish", <-result, "may have been published")

	f.cluster.RestoreReplication()
	harness.WaitUntil(t, "the event is committed", func() bool { return f.queryInteger(`SELECT count(*) FROM events`) == 1 })
}

func TestAcceptedEventsSurviveCrashWithSynchronousCommitOff(t *testing.T) {
	t.Parallel()
	f := newClusterFixture(t, pgcluster.Options{Settings: []string{"synchronous_commit=off", "wal_writer_delay=10s"}})
	for range 20 {
		f.publish(f.api, 1)
	}
	f.cluster.Primary.Crash()
	f.cluster.Primary.Start()
	if count := f.queryInteger(`SELECT count(*) FROM events`); count != len(f.published) {
		t.Errorf("%d events survived the crash, expected %d", count, len(f.published))
	}
}
