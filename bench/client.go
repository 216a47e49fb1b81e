package main

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
)

// fields are the variables of an operation, or the fields of an input.
type fields = map[string]any

// transport ignores proxy environment variables, and keeps an idle connection for each publisher.
var transport = &http.Transport{MaxIdleConnsPerHost: 1024, ResponseHeaderTimeout: progressTimeout, DisableCompression: true}

// sendRequest returns the response body, regardless of the status.
func (t *trial) sendRequest(method, url, key, body string) []byte {
	request, err := http.NewRequestWithContext(t.ctx, method, url, strings.NewReader(body))
	t.failOnError(err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + key}}
	response, err := transport.RoundTrip(request)
	t.failOnError(err)
	defer response.Body.Close()
	responseBody, err := io.ReadAll(response.Body)
	t.failOnError(err)
	return responseBody
}

func (t *trial) fetchText(url string) string {
	return string(t.sendRequest(http.MethodGet, url, "", ""))
}

// A client calls the GraphQL API with one key.
type client struct {
	t             *trial
	endpoint, key string
}

func (c client) post(body string) []byte {
	return c.t.sendRequest(http.MethodPost, c.endpoint, c.key, body)
}

func (c client) encodeRequest(query string, variables fields) string {
	body, err := json.Marshal(fields{"query": query, "variables": variables})
	c.t.failOnError(err)
	return string(body)
}

// mustPost posts an operation and fails the trial if it has errors. It does not parse the response,
// to keep the publishers' CPU use low.
func (c client) mustPost(body string) []byte {
	response := c.post(body)
	if !bytes.HasPrefix(response, []byte(`{"data":{`)) || bytes.Contains(response, []byte(`"errors":[`)) {
		c.t.fatalf("request %.100s failed with response %.500s", body, response)
	}
	return response
}

func (c client) mustExecute(query string, variables fields) []byte {
	return c.mustPost(c.encodeRequest(query, variables))
}

// mustQuery executes an operation and decodes its only root field.
func (c client) mustQuery[T any](query string, variables fields) (result T) {
	var response struct{ Data map[string]jsontext.Value }
	caseInsensitive := json.MatchCaseInsensitiveNames(true)
	c.t.failOnError(json.Unmarshal(c.mustExecute(query, variables), &response, caseInsensitive))
	for _, root := range response.Data {
		c.t.failOnError(json.Unmarshal(root, &result, caseInsensitive))
	}
	return result
}

// formatOrganizationID returns the ID of the organization with the given index.
func formatOrganizationID(index int) string { return strconv.Itoa(index + 1) }

func (c client) createOrganization(index int) {
	c.mustExecute(`mutation($id: ID) { createOrganization(input: {id: $id, name: "Bench"}) { id } }`,
		fields{"id": formatOrganizationID(index)})
}

// createWebhook creates a webhook and returns its ID. settings override the default input, which
// subscribes to all event types.
func (c client) createWebhook(organization int, url string, settings fields) string {
	input := fields{"organizationId": formatOrganizationID(organization), "name": "Bench", "url": url, "eventTypes": []string{"*"}}
	maps.Copy(input, settings)
	return c.mustQuery[struct{ Webhook struct{ ID string } }](
		`mutation($in: CreateWebhookInput!) { createWebhook(input: $in) { webhook { id } } }`, fields{"in": input}).Webhook.ID
}

func (c client) updateWebhook(id string, changes fields) {
	c.mustExecute(`mutation($id: ID!, $in: UpdateWebhookInput!) { updateWebhook(id: $id, input: $in) { id } }`,
		fields{"id": id, "in": changes})
}

func (c client) pauseWebhook(id string) { c.updateWebhook(id, fields{"status": "PAUSED"}) }

func (c client) resumeWebhook(id string) {
	c.mustExecute(`mutation($id: ID!) { resumeWebhook(id: $id) { id } }`, fields{"id": id})
}

// withOrganizationKey returns a client with a new API key that can only publish to one
// organization.
func (c client) withOrganizationKey(organization int) client {
	return c.withScopedKey(organization, "EVENTS_PUBLISH")
}

// withScopedKey returns a client with a new API key that has one scope in one organization.
func (c client) withScopedKey(organization int, scope string) client {
	c.key = c.mustQuery[struct{ Token string }](
		`mutation($id: ID) { createApiKey(input: {organizationId: $id, name: "Bench", scopes: [`+scope+`]}) { token } }`,
		fields{"id": formatOrganizationID(organization)}).Token
	return c
}

func buildEventInput(organization int, data string) string {
	return `{"organizationId":"` + formatOrganizationID(organization) + `","type":"order.created","data":` + data + `}`
}

// publish implements publishFunc with the GraphQL API.
func (c client) publish(organization int, data []string) {
	c.mustPost(buildPublishRequest(organization, data))
}

func buildPublishRequest(organization int, data []string) string {
	if len(data) == 1 {
		return `{"query":"mutation($in:EventInput!){publishEvent(input:$in){id}}","variables":{"in":` + buildEventInput(organization, data[0]) + `}}`
	}
	inputs := make([]string, len(data))
	for i, d := range data {
		inputs[i] = buildEventInput(organization, d)
	}
	return fmt.Sprintf(`{"query":"mutation($in:[EventInput!]!){publishEvents(inputs:$in){id}}","variables":{"in":[%s]}}`, strings.Join(inputs, ","))
}

// A page is part of the feed or of a delivery log.
type page struct {
	Nodes    []struct{ Data jsontext.Value }
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

// checkFeed fails the trial unless the first organization's feed has expectedCount events, in
// order.
func (c client) checkFeed(expectedCount int) {
	tracker := newDeliveryTracker(c.t.fail, 1)
	variables := fields{"id": formatOrganizationID(0)}
	for hasNextPage := true; hasNextPage; {
		p := c.mustQuery[page](`query($id: ID, $after: String) {
			events(organizationId: $id, first: 1000, after: $after) { nodes { data } pageInfo { hasNextPage endCursor } }
		}`, variables)
		for _, node := range p.Nodes {
			tracker.record(0, node.Data)
		}
		hasNextPage, variables["after"] = p.PageInfo.HasNextPage, p.PageInfo.EndCursor
	}
	if tracker.arrivalCount() != expectedCount {
		c.t.fatalf("the feed has %d events, expected %d", tracker.arrivalCount(), expectedCount)
	}
}
