package transport

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/hookline/hookline/internal/apierror"
)

const (
	liveSubscription         = `subscription{events{node{data}}}`
	largeBacklogSubscription = `subscription{events(after:"1000000000"){node{data}}}`
	initMessage              = `{"type":"connection_init","payload":{"AUTHORIZATION":"Bearer k"}}`
)

type socketClient struct {
	testing.TB
	*websocket.Conn
}

func (f *fixture) dial(t testing.TB, protocol string, header ...string) socketClient {
	t.Helper()
	conn, _, err := websocket.Dial(t.Context(), f.url,
		&websocket.DialOptions{Subprotocols: []string{protocol}, HTTPHeader: buildHeader(header...)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.CloseNow() })
	return socketClient{t, conn}
}

func (c socketClient) sendMessages(messages ...string) socketClient {
	for _, text := range messages {
		c.Write(c.Context(), websocket.MessageText, []byte(text))
	}
	return c
}

func (c socketClient) subscribe(id int, request string) socketClient {
	return c.sendMessages(fmt.Sprintf(`{"id":"%d","type":%q,"payload":%s}`, id, getSubprotocol(c.Subprotocol()).subscribe, request))
}

// readUntil returns the concatenated messages up to the first that contains one of the substrings.
// If the socket closes first, it appends "closed" and the close code.
func (c socketClient) readUntil(substrings ...string) string {
	ctx, cancel := context.WithTimeout(c.Context(), 30*time.Second)
	defer cancel()
	var received strings.Builder
	for {
		_, text, err := c.Read(ctx)
		if err != nil {
			return fmt.Sprintf("%sclosed %d", received.String(), int(websocket.CloseStatus(err)))
		}
		received.Write(text)
		for _, substring := range substrings {
			if strings.Contains(string(text), substring) {
				return received.String()
			}
		}
	}
}

// runOnEachTransport runs test once per streaming transport. send starts an operation and returns a
// function that reads all of its output.
func runOnEachTransport(t *testing.T,
	test func(t *testing.T, f *fixture, send func(request string) (read func() string)), overrides ...func(*Handler)) {
	t.Parallel()
	for _, transport := range []string{currentProtocol, legacyProtocol, eventStreamType} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			f := startFixture(t, overrides...)
			test(t, f, func(request string) func() string {
				if transport == eventStreamType {
					response := f.sendRequest(t, "POST", "", request, "Accept", transport)
					return func() string { return readBody(response) }
				}
				c := f.dial(t, transport).sendMessages(initMessage).subscribe(1, request)
				return func() string {
					defer c.CloseNow()
					return c.readUntil(`"type":"complete"`, `"type":"error"`)
				}
			})
		})
	}
}

func TestOperationsEndWithCompleteOrACodedError(t *testing.T) {
	runOnEachTransport(t, func(t *testing.T, _ *fixture, send func(string) func() string) {
		assertContains(t, send(buildPublishRequest(exactData))(), exactData, "complete")
		assertContains(t, send(buildRequest(`subscription{events(after:"2"){cursor}}`))(), `"cursor":"0"`, `"cursor":"1"`, "complete")
		assertContains(t, send(buildRequest(`subscription{events(after:"3",filter:{}){cursor}}`))(), `"cursor":"2"`,
			`"code":"feed.cursor_expired"`)
		assertContains(t, send(buildRequest(`subscription{events(after:"invalid"){cursor}}`))(), `"code":"feed.cursor_invalid"`)
		assertContains(t, send(buildRequest(`subscription{nothing}`))(), `"code":"invalid_input"`)
		assertContains(t, send(buildRequest(`subscription Limited{events{cursor}}`))(), `"code":"rate_limited"`)
	})
}

func TestShutdownEndsSubscriptionsAsUnavailable(t *testing.T) {
	runOnEachTransport(t, func(t *testing.T, f *fixture, send func(string) func() string) {
		read := send(buildRequest(liveSubscription))
		f.waitForSubscriptionCount(t, 1)
		done := make(chan error)
		go func() { done <- f.Shutdown(t.Context()) }()
		assertContains(t, read(), `"code":"unavailable"`)
		if err := <-done; err != nil {
			t.Error(err)
		}
		response := f.sendRequest(t, "POST", "", buildRequest(liveSubscription), "Accept", eventStreamType)
		assertContains(t, readBody(response), `"status":503`)
	})
}

func TestCanceledAuthContextEndsSubscriptionsWithCause(t *testing.T) {
	runOnEachTransport(t, func(t *testing.T, _ *fixture, send func(string) func() string) {
		assertContains(t, send(buildRequest(liveSubscription))(), `"code":"auth.required"`)
	}, func(h *Handler) {
		h.options.Authenticate = func(ctx context.Context, _ Credentials) (context.Context, error) {
			ctx, cancel := context.WithCancelCause(ctx)
			time.AfterFunc(10*time.Millisecond, func() { cancel(apierror.New(apierror.AuthRequired, "Revoked.")) })
			return ctx, nil
		}
	})
}

func TestWriteTimeoutDisconnectsSubscriber(t *testing.T) {
	runOnEachTransport(t, func(t *testing.T, f *fixture, send func(string) func() string) {
		send(buildRequest(largeBacklogSubscription))
		f.waitForSubscriptionCount(t, 1)
		f.waitForSubscriptionCount(t, 0)
	}, func(h *Handler) { h.timeouts.write = time.Second })
}

func TestPongTimeoutClosesSocket(t *testing.T) {
	t.Parallel()
	f := startFixture(t, func(h *Handler) { h.timeouts.heartbeat, h.timeouts.pong = 10*time.Millisecond, time.Second })
	f.dial(t, currentProtocol).sendMessages(initMessage).subscribe(1, buildRequest(liveSubscription))
	f.waitForSubscriptionCount(t, 1)
	f.waitForSubscriptionCount(t, 0)
}

func TestShutdownTimeoutClosesStalledSocket(t *testing.T) {
	t.Parallel()
	f := startFixture(t)
	f.dial(t, currentProtocol).sendMessages(initMessage).readUntil("connection_ack")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if f.Shutdown(ctx) == nil {
		t.Error("Shutdown returned nil, expected it to time out waiting for the closing handshake")
	}
	f.streams.Wait()
}

func TestEventStreamSendsHeartbeatsAndSingleLineData(t *testing.T) {
	t.Parallel()
	f := startFixture(t, func(h *Handler) { h.timeouts.heartbeat = time.Millisecond })
	response := f.sendRequest(t, "GET", "?query="+liveSubscription, "", "Accept", eventStreamType)
	heartbeats := make([]byte, 9)
	io.ReadFull(response.Body, heartbeats)
	assertContains(t, string(heartbeats), ":\n\n:\n\n:\n\n")
	response.Body.Close()
	f.waitForSubscriptionCount(t, 0)

	got := readBody(f.sendRequest(t, "POST", "", buildPublishRequest("{\r\n\"a\":\"\\n\"\n}"), "Accept", eventStreamType))
	assertContains(t, got, "event: next\ndata: {\"data\":{\"publishEvent\":{\"data\":{  \"a\":\"\\n\" }}}}\n\nevent: complete\ndata:\n\n")
}

func TestProtocolViolationsCloseTheSocket(t *testing.T) {
	t.Parallel()
	f := startFixture(t)
	subscribe := `{"id":"1","type":"subscribe","payload":` + buildRequest(liveSubscription) + `}`
	invalidKeyMessage := `{"type":"connection_init","payload":{"authorization":"bad"}}`
	for expected, messages := range map[string][]string{
		"closed 4400": {initMessage, `[`},
		"closed 4401": {subscribe},
		"closed 4403": {invalidKeyMessage},
		"closed 4409": {initMessage, subscribe, subscribe},
		"closed 4429": {initMessage, initMessage},
		"closed 1009": {`{"type":"connection_init"}`, strings.Repeat(" ", maxAnonymousBytes+1)},
	} {
		assertContains(t, f.dial(t, currentProtocol).sendMessages(messages...).readUntil(), expected)
	}
	assertContains(t, f.dial(t, legacyProtocol).sendMessages(invalidKeyMessage).readUntil(), "connection_error",
		"auth.required", "closed 4403")
	assertContains(t, f.dial(t, "other").readUntil(), "closed 4406")
	shortInitTimeout := startFixture(t, func(h *Handler) { h.timeouts.init = time.Millisecond })
	assertContains(t, shortInitTimeout.dial(t, currentProtocol).sendMessages(`{"type":"ping"}`).readUntil(), "closed 4408")
}

func TestSocketLimitsConcurrentOperations(t *testing.T) {
	t.Parallel()
	f := startFixture(t)
	c := f.dial(t, currentProtocol).sendMessages(initMessage)
	for id := range 101 {
		c.subscribe(id, buildRequest(liveSubscription))
	}
	assertContains(t, c.readUntil("error"), `"id":"100"`, "rate_limited")
	c.sendMessages(`{"id":"7","type":"complete"}`).subscribe(7, buildRequest(viewerQuery))
	assertContains(t, c.readUntil("complete"),
		`{"type":"next","id":"7","payload":{"data":{"viewer":{"name":"k/"}}}}{"type":"complete","id":"7"}`)
	f.waitForSubscriptionCount(t, 99)
}

func TestSocketCookieRequiresSameOrigin(t *testing.T) {
	t.Parallel()
	f := startFixture(t)
	for origin, expected := range map[string]string{f.url: `"/c"`, "https://app.example": `"/"`} {
		c := f.dial(t, currentProtocol, "Origin", origin, "Cookie", "session=c")
		c.sendMessages(`{"type":"connection_init"}`).subscribe(1, buildRequest(viewerQuery))
		assertContains(t, c.readUntil("complete"), expected)
	}
	_, response, _ := websocket.Dial(t.Context(), f.url,
		&websocket.DialOptions{HTTPHeader: buildHeader("Origin", "https://other.example")})
	if response.StatusCode != http.StatusForbidden {
		t.Errorf("disallowed origin: got status %d, expected 403", response.StatusCode)
	}
}

func TestOnlyAnonymousSocketsExpire(t *testing.T) {
	t.Parallel()
	f := startFixture(t, func(h *Handler) { h.timeouts.anonymous = 50 * time.Millisecond })
	authenticated := f.dial(t, currentProtocol).sendMessages(initMessage)
	authenticated.readUntil("connection_ack")
	assertContains(t, f.dial(t, currentProtocol).sendMessages(`{"type":"connection_init"}`).readUntil(), "closed 4403")
	assertContains(t, authenticated.subscribe(1, buildRequest(viewerQuery)).readUntil("complete"), `"name":"k/"`)
}
