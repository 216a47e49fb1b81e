package ops

import (
	"net/http"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

func TestReadinessDependsOnTheDatabaseButNotNATS(t *testing.T) {
	t.Parallel()
	config, nats := harness.NewConfig(t, ""), harness.StartNATS(t)
	config.NATSURL = nats.ClientURL()
	databaseProxy := startDatabaseProxy(t, &config)
	api, dispatcher := harness.ServeSeparately(t, config)
	expectResponse := func(path string, status int, text string, servers ...*harness.Server) {
		t.Helper()
		for _, s := range servers {
			waitForResponse(t, s.URL.String()+path, status, text)
		}
	}
	all := []*harness.Server{api, dispatcher, harness.Start(t, config)}
	expectResponse("/healthz", http.StatusOK, "ok", all...)
	expectResponse("/readyz", http.StatusOK, "ok", all...)
	expectResponse("/graphql", http.StatusNotFound, "", dispatcher)

	databaseProxy.Stall()
	expectResponse("/readyz", http.StatusServiceUnavailable, "the database is unavailable", all...)
	expectResponse("/healthz", http.StatusOK, "ok", all...)

	nats.Shutdown()
	databaseProxy.Resume()
	expectResponse("/readyz", http.StatusOK, "ok", all...)
}

func TestReadinessFailsWhileStopping(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, "delivery: {timeout: 60s}")
	c, release := newTenant(t, s.Operator), make(chan struct{})
	c.receiver.SetHandler(newBlockingHandler(release))
	c.publish(s.Operator, 1)
	c.expectAllDelivered()

	go s.Stop()
	waitForResponse(t, s.URL.String()+"/readyz", http.StatusServiceUnavailable, "stopping")
	waitForResponse(t, s.URL.String()+"/healthz", http.StatusOK, "ok")
	close(release)
	waitForResponse(t, s.URL.String()+"/healthz", 0, "refused")
}

// newBlockingHandler responds with 200 once released is closed, unless the client
// disconnects first.
func newBlockingHandler(released <-chan struct{}) http.HandlerFunc {
	return func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-released:
		case <-r.Context().Done():
		}
	}
}
