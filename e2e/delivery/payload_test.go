package delivery_test

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

type feedEvent struct {
	ID, Type string
	Data     jsontext.Value
}

// listEvents returns an organization's first 1,000 events.
func listEvents(api *harness.Client, org string, types ...string) []feedEvent {
	return api.MustQuery[struct{ Nodes []feedEvent }](
		`query($org: ID, $types: [String!]) { events(organizationId: $org, first: 1000, filter: {types: $types}) { nodes { id type data } } }`,
		vars{"org": org, "types": types}).Nodes
}

func TestGitHubPayloadsArriveInOrderAndSigned(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../node_modules/@octokit/webhooks-examples/api.github.com/index.json")
	if err != nil {
		t.Fatalf("%v; run `npm ci` in e2e", err)
	}
	var eventTypes []struct {
		Name     string
		Examples []jsontext.Value
	}
	requireNoError(t, json.Unmarshal(text, &eventTypes))

	hook := newWebhook(t, harness.Serve(t, ""))
	var published []feedEvent
	var ids []string
	for _, eventType := range eventTypes {
		for _, example := range eventType.Examples {
			var data bytes.Buffer
			requireNoError(t, json.Compact(&data, example))
			id := hook.api.Publish(hook.org, "github."+eventType.Name, data.String())
			ids, published = append(ids, id), append(published, feedEvent{id, "github." + eventType.Name, data.Bytes()})
		}
	}
	assertEqual(t, "payload count", len(ids), 329)

	for i, r := range hook.expectEvents(0, ids...) {
		assertEqual(t, "delivered event", feedEvent{r.ID, r.Type, r.Data}, published[i])
		assertEqual(t, "sequence number", r.Sequence, int64(i+1))
		assertSignedBy(t, r, hook.secret)
	}
	assertEqual(t, "events in the feed", listEvents(hook.api, hook.org), published)
	assertEqual(t, "overlapping requests", hook.OverlapCount(), 0)
}

func TestEnvelopeAndHeaders(t *testing.T) {
	t.Parallel()
	api := harness.Serve(t, `api_version: 1.60.0`).Operator
	full := addWebhook(t, api, api.CreateOrganization(vars{"id": "481"}))
	thin := addWebhook(t, api, "481", vars{"payloadMode": "THIN"})
	id := api.Publish("481", "card.updated", `{"title": "Returns"}`,
		vars{"createdAt": "2027-01-01T11:30:00.5+02:00", "object": vars{"type": "card", "id": "c-77"}})
	branchEventID := api.Publish("481", "card.deleted", `{}`, vars{"createdAt": "2027-01-01T09:30:00Z", "branchId": "north"})

	bodyPrefix := `{"id":"` + id + `","type":"card.updated","created_at":"2027-01-01T09:30:00Z","org_id":481,"api_version":"1.60.0","sequence":1,` +
		`"object":{"type":"card","id":"c-77"},`
	requests := full.expectEvents(0, id, branchEventID)
	assertEqual(t, "FULL body", string(requests[0].Body), bodyPrefix+`"payload":"full","data":{"title":"Returns"},"test":false}`)
	assertEqual(t, "body with a branch ID", string(requests[1].Body), `{"id":"`+branchEventID+`","type":"card.deleted","created_at":"2027-01-01T09:30:00Z",`+
		`"org_id":481,"branch_id":"north","api_version":"1.60.0","sequence":2,"object":null,"payload":"full","data":{},"test":false}`)
	assertEqual(t, "THIN body", string(thin.WaitForRequests(2)[0].Body), bodyPrefix+`"payload":"thin","test":false}`)

	for _, hook := range []*webhookFixture{full, thin} {
		r, logged := hook.WaitForRequests(2)[0], hook.waitForDeliveries("SUCCEEDED:1 SUCCEEDED:1")[0]
		assertSignedBy(t, r, hook.secret)
		assertEqual(t, "the logged body", logged.RequestBody, string(r.Body))
		for name, expected := range map[string]string{
			"Content-Type": "application/json", "Content-Length": strconv.Itoa(len(r.Body)), "User-Agent": "Hookline/test",
			"webhook-id": id, "X-Hookline-Event": "card.updated", "X-Hookline-Delivery": logged.ID, "X-Hookline-Attempt": "1",
		} {
			assertEqual(t, name, r.Header.Values(name), []string{expected})
		}
	}
	assertEqual(t, "signed with another webhook's secret", isSignedBy(t, requests[0], "X-Hookline", thin.secret), false)
}

func TestDataPreservesDigitsKeyOrderAndEscapes(t *testing.T) {
	t.Parallel()
	const numbers = `{"a":9007199254740993,"b":1e308,"c":1.10,"d":[],"e":{}}`
	const text = `{"z":"<a>&😀 नमस्ते","a":"\u0000","b":"\ud83d"}`
	hook := newWebhook(t, harness.Serve(t, ""))
	hook.api.Publish(hook.org, "odd.data", numbers)
	hook.api.Publish(hook.org, "odd.data", text)
	hook.api.MustExecute(`mutation($org: ID) { publishEvent(input: {organizationId: $org, type: "odd.data",
		data: {a: 9007199254740993, b: 1e308, c: 1.10, d: [], e: {}}}) { id } }`, vars{"org": hook.org})
	hook.WaitForRequests(3)
	hook.replay(distantPast) // Replayed events are read from the database.

	requests, stored := hook.WaitForRequests(6), listEvents(hook.api, hook.org)
	for i, expected := range []string{numbers, text, numbers, numbers, text, numbers} {
		assertEqual(t, "delivered data", string(requests[i].Data), expected)
		assertEqual(t, "data in the feed", string(stored[i%3].Data), expected)
		assertSignedBy(t, requests[i], hook.secret)
	}
}

func TestDataUpToOneMebibyteIsDelivered(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t, harness.Serve(t, ""))
	newDataOfSize := func(size int) string { return fmt.Sprintf(`{"x":"%s"}`, strings.Repeat("a", size-len(`{"x":""}`))) }
	hook.api.ExpectError("too_large", harness.PublishEvent,
		vars{"in": vars{"organizationId": hook.org, "type": "big.one", "data": jsontext.Value(newDataOfSize(1<<20 + 1))}})

	r := hook.expectEvents(0, hook.publish(1)[0], hook.api.Publish(hook.org, "big.one", newDataOfSize(1<<20)), hook.publish(1)[0])[1]
	assertEqual(t, "the data is complete", string(r.Data) == newDataOfSize(1<<20), true)
	assertSignedBy(t, r, hook.secret)
}
