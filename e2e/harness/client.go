package harness

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/http"
	"testing"
)

// Vars are the variables of an operation, or the fields of an input.
type Vars = map[string]any

// A Client calls the GraphQL API with one credential, as an external client does.
type Client struct {
	URL    string // base URL of the server
	Token  string
	Cookie *http.Cookie

	t    testing.TB
	http *http.Client
}

// NewClient returns a client that sends token as its bearer token, unless token is empty.
func NewClient(t testing.TB, url, token string) *Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 64}
	t.Cleanup(transport.CloseIdleConnections)
	return &Client{URL: url, Token: token, t: t, http: &http.Client{Transport: transport, Timeout: WaitTimeout}}
}

// A GraphQLError is an error in a GraphQL response.
type GraphQLError struct {
	Message    string
	Extensions struct {
		Code, Field string
		Status      int
	}
}

func (e *GraphQLError) Error() string { return e.Extensions.Code + ": " + e.Message }

// Execute runs an operation and decodes its only root field into result, which
// may be nil. If the response has errors, it returns the first as a
// *GraphQLError. It never fails the test, so any goroutine may call it.
func (c *Client) Execute(query string, vars Vars, result any) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(Vars{"query": query, "variables": vars}); err != nil {
		return err
	}
	response, err := c.post("/graphql", body.Bytes())
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var decoded struct {
		Data   map[string]jsontext.Value
		Errors []*GraphQLError
	}
	if err := json.NewDecoder(response.Body).Decode(&decoded); err != nil {
		return fmt.Errorf("decode response with status %s: %w", response.Status, err)
	}
	if len(decoded.Errors) > 0 {
		return decoded.Errors[0]
	}
	for _, field := range decoded.Data {
		if result != nil {
			return json.Unmarshal(field, result)
		}
	}
	return nil
}

func (c *Client) post(path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, c.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if c.Cookie != nil {
		request.Header.Set("Origin", c.URL)
		request.AddCookie(c.Cookie)
	}
	return c.http.Do(request)
}

// MustQuery runs an operation and returns its only root field. An error fails the test.
func (c *Client) MustQuery[T any](query string, vars Vars) (result T) {
	c.t.Helper()
	if err := c.Execute(query, vars, &result); err != nil {
		c.t.Fatalf("%.80s: %v", query, err)
	}
	return result
}

// MustExecute runs an operation and discards its result. An error fails the test.
func (c *Client) MustExecute(query string, vars Vars) {
	c.t.Helper()
	c.MustQuery[jsontext.Value](query, vars)
}

// ExpectError runs an operation and fails the test unless its error has the given code.
func (c *Client) ExpectError(code, query string, vars Vars) *GraphQLError {
	c.t.Helper()
	err := c.Execute(query, vars, nil)
	graphQLErr, ok := errors.AsType[*GraphQLError](err)
	if !ok || graphQLErr.Extensions.Code != code {
		c.t.Fatalf("%.80s: got error %v, expected code %s", query, err, code)
	}
	return graphQLErr
}
