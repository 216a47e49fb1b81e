package api

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/hookline/hookline/e2e/harness"
)

const eventsSubscription = `subscription($org: ID, $filter: EventFilter, $after: String) {
	events(organizationId: $org, filter: $filter, after: $after) { cursor node { id data } } }`

type edge struct {
	Cursor string
	Node   struct {
		ID   string
		Data jsontext.Value
	}
}

// A subscriber reads from its connection only on demand, so an unused one stalls.
type subscriber struct {
	t     *testing.T
	read  func() ([]byte, error) // returns the next result
	close func()
}

func encodeJSON(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.Encode(value)
	return text.Bytes()
}

// subscribeSSE uses server-sent events, and returns once the subscription has started or failed.
func subscribeSSE(t *testing.T, c *client, query string, v vars) *subscriber {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.WaitTimeout)
	t.Cleanup(cancel)
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+"/graphql", bytes.NewReader(encodeJSON(vars{"query": query, "variables": v})))
	request.Close = true
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}, "Authorization": {"Bearer " + c.Token}}
	if c.Cookie != nil {
		request.AddCookie(c.Cookie)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewReader(response.Body)
	return &subscriber{t: t, close: cancel, read: func() ([]byte, error) {
		if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
			return io.ReadAll(lines)
		}
		for {
			line, err := lines.ReadBytes('\n')
			if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok || err != nil {
				return data, err
			}
		}
	}}
}

// subscribeWebSocket uses graphql-transport-ws, which does not acknowledge the start of a subscription.
func subscribeWebSocket(t *testing.T, c *client, query string, v vars) *subscriber {
	t.Helper()
	return connectWebSocket(t, c)(query, v)
}

// connectWebSocket opens a WebSocket, and returns a function that starts one operation on it.
func connectWebSocket(t *testing.T, c *client) func(query string, v vars) *subscriber {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.WaitTimeout)
	t.Cleanup(cancel)
	conn, _, err := websocket.Dial(ctx, c.URL+"/graphql", &websocket.DialOptions{Subprotocols: []string{"graphql-transport-ws"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.CloseNow() })
	conn.SetReadLimit(-1)
	var message struct {
		Type    string
		Payload jsontext.Value
	}
	err = errors.Join(
		wsjson.Write(ctx, conn, vars{"type": "connection_init", "payload": vars{"Authorization": "Bearer " + c.Token}}),
		wsjson.Read(ctx, conn, &message))
	if err != nil {
		t.Fatal(err)
	}
	s := &subscriber{t: t, close: func() { conn.CloseNow() }, read: func() ([]byte, error) {
		if err := wsjson.Read(ctx, conn, &message); err != nil {
			return nil, err
		} else if message.Type == "error" {
			return encodeJSON(vars{"errors": message.Payload}), nil
		}
		return message.Payload, nil
	}}
	return func(query string, v vars) *subscriber {
		if err := wsjson.Write(ctx, conn, vars{"type": "subscribe", "id": "1", "payload": vars{"query": query, "variables": v}}); err != nil {
			t.Fatal(err)
		}
		return s
	}
}

var transports = map[string]func(*testing.T, *client, string, vars) *subscriber{"SSE": subscribeSSE, "websocket": subscribeWebSocket}

// decodeNext decodes the root field of the next result into value, or returns the error that ends the subscription.
func (s *subscriber) decodeNext(value any) error {
	text, err := s.read()
	if err != nil {
		return err
	}
	var result struct {
		Data   map[string]jsontext.Value
		Errors []*harness.GraphQLError
	}
	if err := json.Unmarshal(text, &result); err != nil {
		return err
	} else if len(result.Errors) > 0 {
		return result.Errors[0]
	}
	for _, field := range result.Data {
		err = json.Unmarshal(field, value)
	}
	return err
}

func readNext[T any](s *subscriber) (value T) {
	s.t.Helper()
	if err := s.decodeNext(&value); err != nil {
		s.t.Fatal(err)
	}
	return value
}

// readEvents returns the IDs of the next count events, and the last one's cursor.
func (s *subscriber) readEvents(count int) (ids []string, cursor string) {
	s.t.Helper()
	for range count {
		e := readNext[edge](s)
		ids, cursor = append(ids, e.Node.ID), e.Cursor
	}
	return ids, cursor
}

// expectEvents asserts the IDs of the next events.
func (s *subscriber) expectEvents(expected ...string) {
	s.t.Helper()
	got, _ := s.readEvents(len(expected))
	assertEqual(s.t, "the subscriber's events", got, expected)
}

// expectError asserts that the next result is an error with code.
func (s *subscriber) expectError(code string) {
	s.t.Helper()
	assertEqual(s.t, "subscription error code", getErrorCode(s.decodeNext(new(any))), code)
}
