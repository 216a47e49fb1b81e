package api

import (
	"database/sql"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

func TestQueriesOverLimitsAreRejectedAsTooLarge(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "").Operator
	operator.CreateOrganization()
	var exponentialFragments strings.Builder
	for i := range 40 {
		fmt.Fprintf(&exponentialFragments, "fragment f%d on Query { ...f%d ...f%[2]d }\n", i, i+1)
	}
	for name, query := range map[string]string{
		"tokens":    "{" + strings.Repeat(" __typename", 10_001) + "}",
		"depth":     `{ delivery(id: "x") {` + strings.Repeat("event { deliveries { ", 8) + "id" + strings.Repeat(" } }", 9),
		"cost":      `{ events(organizationId: 1, first: 1000) { nodes { deliveries { webhook { deliveries(first: 200) { nodes { id } } } } } } }`,
		"fragments": "{ ...f0 }\n" + exponentialFragments.String() + "fragment f40 on Query { __typename }",
		"body":      "{ __typename } #" + strings.Repeat("x", 16<<20),
	} {
		assertEqual(t, name, getErrorCode(operator.Execute(query, nil, nil)), "too_large")
	}
	operator.MustExecute(`{ events(organizationId: 1, first: 1000) { nodes { id type data createdAt cursor deliveries { id status } } } }`, nil)
}

// repeatWithAliases repeats field under n aliases.
func repeatWithAliases(n int, field string) string {
	var fields strings.Builder
	for i := range n {
		fmt.Fprintf(&fields, " a%d: %s", i, field)
	}
	return fields.String()
}

// This test is serial: under the race detector it needs the cores to finish within the server's timeouts.
func TestLoadedEventsCountTowardSizeLimitEvenIfDataIsNotSelected(t *testing.T) {
	operator := harness.Serve(t, "").Operator
	org := operator.CreateOrganization()
	active, _ := operator.CreateWebhook(org, harness.NewReceiver(t).URL)
	paused, _ := operator.CreateWebhook(org, harness.NewReceiver(t).URL, vars{"condition": "has(data.x)"})
	operator.UpdateWebhook(paused, vars{"status": "PAUSED"})
	var id string
	for range 3 {
		id = operator.Publish(org, "card.created", `{"x":"`+strings.Repeat("x", 1_000_000)+`"}`)
	}
	waitForDeliveries(t, operator, active, 3)

	for name, query := range map[string]func(megabytes int) string{
		"the log": func(n int) string {
			return `{ deliveries(webhookId: "` + active + `") { nodes {` + repeatWithAliases(n/3, `event { id }`) + `} } }`
		},
		"by ID": func(n int) string { return `{` + repeatWithAliases(n, `event(id: "`+id+`") { id }`) + `}` },
		"the feed": func(n int) string {
			return `{` + repeatWithAliases(n/3, `events(organizationId: `+org+`) { nodes { id } }`) + `}`
		},
	} {
		operator.MustExecute(query(6), nil)
		if apiErr := operator.ExpectError("too_large", query(72), nil); !strings.Contains(apiErr.Message, "event data loaded") {
			t.Errorf("%s: %v", name, apiErr)
		}
	}
	// A backlog count retains no event, so the data that it scans does not accumulate.
	backlogs := queryJSON(operator, `{ webhook(id: "`+paused+`") {`+repeatWithAliases(72/3, `backlog { count }`)+`} }`, nil)
	assertEqual(t, "backlogs in the response", strings.Count(backlogs, `"count"`), 72/3)
}

func TestBlockedQueriesDoNotExhaustConnectionPool(t *testing.T) {
	t.Parallel()
	config := harness.NewConfig(t, "")
	config.Dispatch, config.NATSURL, config.DatabaseConnections = false, harness.StartNATS(t).ClientURL(), 10
	operator, database := harness.Start(t, config).Operator, harness.OpenDatabase(t, config.DatabaseURL)
	var keys []*client
	for range 3 {
		key, _ := operator.CreateKey(operator.CreateOrganization(), []string{"EVENTS_PUBLISH", "WEBHOOKS_MANAGE"})
		keys = append(keys, key)
	}
	tx, _ := database.Begin()
	var wg sync.WaitGroup
	defer wg.Wait()
	defer tx.Rollback()
	if _, err := tx.Exec(`LOCK TABLE webhooks`); err != nil {
		t.Fatal(err)
	}
	blockQueries := func(key *client, expected int) {
		for range 12 {
			wg.Go(func() { key.Execute(`{ webhooks { id } }`, nil, nil) })
		}
		harness.WaitUntil(t, fmt.Sprint(expected, " statements are blocked"), func() bool { return countBlockedStatements(t, database) >= expected })
	}

	blockQueries(keys[0], 4)
	keys[0].Publish("", "card.created", `{}`)
	keys[1].MustExecute(viewerQuery, nil)
	if n := countBlockedStatements(t, database); n > 4 {
		t.Errorf("one organization holds %d connections, expected at most 4", n)
	}
	blockQueries(keys[1], 6)
	blockQueries(keys[2], 6)
	keys[2].Publish("", "card.created", `{}`)
	if n := countBlockedStatements(t, database); n > 6 {
		t.Errorf("queries hold %d connections, expected at most 6", n)
	}
}

func countBlockedStatements(t *testing.T, database *sql.DB) (n int) {
	if err := database.QueryRow(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

// Not parallel: the request rate must exceed the rate limit.
func TestAnonymousCallersShareRateLimit(t *testing.T) {
	operator := harness.Serve(t, "").Operator
	anonymous := harness.NewClient(t, operator.URL, "")
	const query = `{ __typename }`
	successCount, err := 0, anonymous.Execute(query, nil, nil)
	for deadline := time.Now().Add(harness.WaitTimeout); err == nil && time.Now().Before(deadline); successCount++ {
		err = anonymous.Execute(query, nil, nil)
	}
	if getErrorCode(err) != "rate_limited" || successCount < 500 {
		t.Errorf("got %[2]v after %[1]d requests, expected rate_limited after at least 500", successCount, err)
	}
	operator.MustExecute(query, nil)
}
