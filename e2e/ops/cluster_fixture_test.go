package ops

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/e2e/pgcluster"
)

// A clusterFixture is a Hookline process on a PostgreSQL cluster of its own, with one tenant.
type clusterFixture struct {
	*tenant
	cluster *pgcluster.Cluster
	process *harness.Process
	api     *harness.Client
}

func spawnServer(t *testing.T, cluster *pgcluster.Cluster, env ...string) *harness.Process {
	env = append(harness.BuildEnv(cluster.URL(), harness.StartNATS(t).ClientURL()), env...)
	return harness.Spawn(t, harness.NewCommand(t, env, "serve"))
}

func newClusterFixture(t *testing.T, options pgcluster.Options, env ...string) clusterFixture {
	t.Helper()
	f := clusterFixture{cluster: pgcluster.Start(t, options)}
	f.process = spawnServer(t, f.cluster, env...)
	f.api = harness.NewClient(t, f.process.WaitForURL(t), harness.OperatorKey)
	f.tenant = newTenant(t, f.api)
	return f
}

// tryPublish publishes one event, and returns its ID. idempotencyKey may be empty.
func (f clusterFixture) tryPublish(idempotencyKey string) (string, error) {
	input := harness.Vars{"organizationId": f.organization, "type": "order.paid"}
	if idempotencyKey != "" {
		input["idempotencyKey"] = idempotencyKey
	}
	var published struct{ ID string }
	err := f.api.Execute(harness.PublishEvent, harness.Vars{"in": input}, &published)
	return published.ID, err
}

// expectUnavailable fails the test unless err is an unavailable error whose message contains text.
func (f clusterFixture) expectUnavailable(description string, err error, text string) {
	f.t.Helper()
	if apiErr, ok := errors.AsType[*harness.GraphQLError](err); !ok || apiErr.Extensions.Code != "unavailable" || !strings.Contains(apiErr.Message, text) {
		f.t.Errorf("%s: got error %v, expected unavailable with %q", description, err, text)
	}
}

func (f clusterFixture) waitUntilNotReady(cause string) {
	f.t.Helper()
	waitForResponse(f.t, f.api.URL+"/readyz", http.StatusServiceUnavailable, cause)
}

// expectRecovery waits until the process is ready, and publishes and delivers an event.
func (f clusterFixture) expectRecovery() {
	f.t.Helper()
	f.receiver.AllowExtraRequests()
	waitForResponse(f.t, f.api.URL+"/readyz", http.StatusOK, "ok")
	var id string
	harness.WaitUntil(f.t, "publishing recovers", func() bool {
		var err error
		id, err = f.tryPublish("recovery")
		return err == nil
	})
	harness.WaitUntil(f.t, "delivery recovers", func() bool { return slices.Contains(harness.CollectEventIDs(f.receiver.Requests()), id) })
}

// queryInteger runs a query on the primary that returns one integer.
func (f clusterFixture) queryInteger(query string) (value int) {
	f.t.Helper()
	if err := f.cluster.Primary.DB.QueryRow(query).Scan(&value); err != nil {
		f.t.Fatal(err)
	}
	return value
}
