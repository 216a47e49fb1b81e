package harness

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"strings"
)

// mergeVars copies each of overrides into base, in order, and returns base.
func mergeVars(base Vars, overrides []Vars) Vars {
	for _, fields := range overrides {
		maps.Copy(base, fields)
	}
	return base
}

// CreateOrganization creates an organization and returns its ID.
func (c *Client) CreateOrganization(fields ...Vars) string {
	c.t.Helper()
	return c.MustQuery[struct{ ID string }](`mutation($in: CreateOrganizationInput!) { createOrganization(input: $in) { id } }`,
		Vars{"in": mergeVars(Vars{"name": "Test organization"}, fields)}).ID
}

// CreateWebhook creates a webhook for all event types. The entries of fields override the default input.
func (c *Client) CreateWebhook(organizationID, url string, fields ...Vars) (id, secret string) {
	c.t.Helper()
	created := c.MustQuery[struct {
		Webhook struct{ ID string }
		Secret  string
	}](`mutation($in: CreateWebhookInput!) { createWebhook(input: $in) { webhook { id } secret } }`,
		Vars{"in": mergeVars(Vars{"organizationId": organizationID, "name": "Test webhook", "url": url, "eventTypes": []string{"*"}}, fields)})
	return created.Webhook.ID, created.Secret
}

// UpdateWebhook sets the given fields of a webhook.
func (c *Client) UpdateWebhook(id string, fields Vars) {
	c.t.Helper()
	c.MustExecute(`mutation($id: ID!, $in: UpdateWebhookInput!) { updateWebhook(id: $id, input: $in) { id } }`, Vars{"id": id, "in": fields})
}

// The publishing mutations. Each takes the variable "in".
const (
	PublishEvent  = `mutation($in: EventInput!) { publishEvent(input: $in) { id } }`
	PublishEvents = `mutation($in: [EventInput!]!) { publishEvents(inputs: $in) { id } }`
)

// Publish publishes an event whose data is the given JSON text, and returns its ID.
func (c *Client) Publish(organizationID, eventType, data string, fields ...Vars) string {
	c.t.Helper()
	return c.MustQuery[struct{ ID string }](PublishEvent,
		Vars{"in": mergeVars(Vars{"organizationId": organizationID, "type": eventType, "data": jsontext.Value(data)}, fields)}).ID
}

// PublishNumberedEvents publishes count events whose data is {"n": 0}, {"n": 1}
// and so on, in batches of up to 1,000, and returns their IDs.
func (c *Client) PublishNumberedEvents(organizationID, eventType string, count int) (ids []string) {
	c.t.Helper()
	for len(ids) < count {
		inputs := make([]Vars, min(count-len(ids), 1000))
		for i := range inputs {
			inputs[i] = Vars{"organizationId": organizationID, "type": eventType, "data": Vars{"n": len(ids) + i}}
		}
		for _, published := range c.MustQuery[[]struct{ ID string }](PublishEvents, Vars{"in": inputs}) {
			ids = append(ids, published.ID)
		}
	}
	return ids
}

// CreateKey creates an API key, and returns a client that uses it and the key's ID.
func (c *Client) CreateKey(organizationID string, scopes []string, fields ...Vars) (*Client, string) {
	c.t.Helper()
	created := c.MustQuery[struct {
		APIKey struct{ ID string }
		Token  string
	}](`mutation($in: CreateApiKeyInput!) { createApiKey(input: $in) { apiKey { id } token } }`,
		Vars{"in": mergeVars(Vars{"organizationId": organizationID, "name": "Test key", "scopes": scopes}, fields)})
	return NewClient(c.t, c.URL, created.Token), created.APIKey.ID
}

// CreateSession creates and redeems a console link, and returns a client with the
// session cookie. The user is an unrestricted admin unless fields override that.
func (c *Client) CreateSession(organizationID string, fields ...Vars) *Client {
	c.t.Helper()
	link := c.MustQuery[struct{ URL string }](`mutation($in: ConsoleLinkInput!) { createConsoleLink(input: $in) { url } }`,
		Vars{"in": mergeVars(Vars{"organizationId": organizationID, "userName": "admin"}, fields)})
	_, token, _ := strings.Cut(link.URL, "#token=")
	session := NewClient(c.t, c.URL, "")
	response, err := session.post("/console/session", fmt.Appendf(nil, `{"token":%q}`, token))
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	if len(response.Cookies()) != 1 {
		c.t.Fatalf("POST /console/session returned %s with %d cookies, expected 1", response.Status, len(response.Cookies()))
	}
	session.Cookie = response.Cookies()[0]
	return session
}
