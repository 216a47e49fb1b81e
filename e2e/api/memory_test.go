package api

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

// These tests are serial: under the race detector each needs the cores to finish within the server's timeouts.

var megabyteData = `{"x":"` + strings.Repeat("x", 1_000_000) + `"}`

// startSmallServer returns the keys of two organizations, on a server whose budgets for requests
// and for results are 32 MiB each.
func startSmallServer(t *testing.T) (greedy, other *client) {
	config := harness.NewConfig(t, "")
	config.Memory = 256 << 20
	operator, scopes := harness.Start(t, config).Operator, []string{"EVENTS_PUBLISH", "EVENTS_READ"}
	greedy, _ = operator.CreateKey(operator.CreateOrganization(), scopes)
	other, _ = operator.CreateKey(operator.CreateOrganization(), scopes)
	return greedy, other
}

// stallRequests sends count concurrent requests, and counts the status codes of their first
// responses. It reads no response body, and leaves the connections open.
func stallRequests(t *testing.T, c *client, count int, headerLines, body string) map[int]int {
	statusCodes := make([]int, count)
	var requests sync.WaitGroup
	for i := range count {
		conn, err := net.Dial("tcp", strings.TrimPrefix(c.URL, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		requests.Go(func() {
			fmt.Fprintf(conn, "POST /graphql HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nAuthorization: Bearer %s\r\n%s\r\n\r\n%s",
				c.Token, headerLines, body)
			if response, err := http.ReadResponse(bufio.NewReader(conn), nil); err == nil {
				statusCodes[i] = response.StatusCode
			}
		})
	}
	requests.Wait()
	countByStatus := map[int]int{}
	for _, code := range statusCodes {
		countByStatus[code]++
	}
	return countByStatus
}

func TestLargePublishesAreAdmittedWithinTheOrganizationsShare(t *testing.T) {
	greedy, other := startSmallServer(t)
	assertEqual(t, "responses by status", stallRequests(t, greedy, 20, "Expect: 100-continue\r\nContent-Length: 6000000", ""),
		map[int]int{http.StatusContinue: 1, http.StatusServiceUnavailable: 19})
	greedy.Publish("", "card.created", `{}`)
	other.Publish("", "card.created", megabyteData)
}

func TestLargePagesAreHeldWithinTheOrganizationsShare(t *testing.T) {
	greedy, other := startSmallServer(t)
	for range 15 {
		greedy.Publish("", "card.created", megabyteData)
	}
	other.Publish("", "card.created", megabyteData)
	const query = `{ events { nodes { data } } }`
	body := `{"query":"` + query + `"}`

	countByStatus := stallRequests(t, greedy, 12, fmt.Sprint("Content-Length: ", len(body)), body)
	if heldCount := countByStatus[http.StatusOK]; heldCount < 1 || heldCount > 2 || countByStatus[http.StatusServiceUnavailable] != 12-heldCount {
		t.Errorf("responses by status: %v, expected one or two 200, and otherwise 503", countByStatus)
	}
	greedy.MustExecute(viewerQuery, nil)
	other.MustExecute(query, nil)
}

func TestPagesThatTogetherExceedTheBudgetAllComplete(t *testing.T) {
	key, _ := startSmallServer(t)
	for range 4 {
		key.Publish("", "card.created", megabyteData)
	}
	var readers sync.WaitGroup
	for range 6 {
		readers.Go(func() {
			var page struct{ Nodes []struct{ Envelope string } }
			if err := key.Execute(`{ events { nodes { envelope } } }`, nil, &page); err != nil || len(page.Nodes) != 4 {
				t.Errorf("got %d events and error %v, expected 4 events", len(page.Nodes), err)
			}
		})
	}
	readers.Wait()
}

func TestNestedDeliveriesCountTowardSizeLimit(t *testing.T) {
	config := harness.NewConfig(t, "")
	config.Dispatch, config.NATSURL = false, harness.StartNATS(t).ClientURL()
	operator, database := harness.Start(t, config).Operator, harness.OpenDatabase(t, config.DatabaseURL)
	org, receiver := operator.CreateOrganization(), harness.NewReceiver(t)
	for range 20 {
		operator.CreateWebhook(org, receiver.URL)
	}
	inputs := make([]vars, 1000)
	for i := range inputs {
		inputs[i] = vars{"organizationId": org, "type": "card.created"}
	}
	operator.MustExecute(`mutation($in: [EventInput!]!) { publishEvents(inputs: $in) { id } }`, vars{"in": inputs})
	// The deliveries of the last event have 200 KB of attempts each.
	if _, err := database.Exec(`
		INSERT INTO deliveries (webhook_id, position, nonce, sequence, created_at, event_id, thin, kind, status, event_type, style, note, test_body, attempts)
		SELECT w.id, position, 1, position, now(), e.id, false, 'EVENT', 'SUCCEEDED', type, '', '', '',
			('[{"excerpt":"' || repeat('x', CASE WHEN position = (SELECT max(head) FROM feeds) THEN 200000 ELSE 10 END) || '"}]')::bytea
		FROM events e, webhooks w WHERE type = 'card.created'`); err != nil {
		t.Fatal(err)
	}

	const query = `query($org: ID) {
		events(organizationId: $org, first: 1000, filter: {types: ["card.created"]}) { nodes { deliveries { id webhook { id } } } }
	}`
	deliveryCount := 0
	for _, e := range operator.MustQuery[struct{ Nodes []struct{ Deliveries []node } }](query, vars{"org": org}).Nodes {
		deliveryCount += len(e.Deliveries)
	}
	assertEqual(t, "deliveries", deliveryCount, 1000*20)
	operator.ExpectError("too_large", `{ events(organizationId: `+org+`, last: 1) { nodes {`+repeatWithAliases(18, `deliveries { id }`)+` } } }`, nil)

	// The static cost assumes 3 deliveries for each event, and so 81 objects here instead of 160,000.
	cycle := strings.Repeat(`deliveries { event { `, 4) + `id type apiVersion` + strings.Repeat(` } }`, 4)
	operator.ExpectError("too_large", `{ events(organizationId: `+org+`, first: 1, filter: {types: ["card.created"]}) { nodes { `+cycle+` } } }`, nil)
}
