package transport

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
)

// The fixture's tenant key is the length of the bearer token.
const (
	greedyToken = "k"
	otherToken  = "kk"
)

// largeRequest takes more than half of the request budget that setSmallBudgets sets.
var largeRequest = buildRequest(viewerQuery) + strings.Repeat(" ", 3<<20)

func setSmallBudgets(timeout time.Duration) func(*Handler) {
	return func(h *Handler) {
		h.pools, h.timeouts.memory = newMemoryPools(MemorySizes{Requests: 16 << 20, Results: 16 << 20}, 1), timeout
	}
}

// sendRawRequest writes a POST with the given header lines and body, and returns the first response.
func (f *fixture) sendRawRequest(t *testing.T, token, headerLines, body string) (*http.Response, net.Conn) {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(f.url, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_, err = fmt.Fprintf(conn, "POST / HTTP/1.1\r\nHost: a\r\nContent-Type: %s\r\nAuthorization: %s\r\n%s\r\n\r\n%s", jsonType, token, headerLines, body)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	return response, conn
}

// stallRequest returns once the server has reserved memory for a body that never arrives.
func (f *fixture) stallRequest(t *testing.T, token string, byteCount int) net.Conn {
	t.Helper()
	response, conn := f.sendRawRequest(t, token, fmt.Sprintf("Expect: 100-continue\r\nContent-Length: %d", byteCount), "")
	assertContains(t, response.Status, "100")
	return conn
}

func TestSlowSenderHoldsOnlyItsOwnShare(t *testing.T) {
	t.Parallel()
	f := startFixture(t, setSmallBudgets(10*time.Millisecond))
	f.stallRequest(t, greedyToken, len(largeRequest))

	// This client reads the response only after it has written more than the socket buffers hold.
	rejected, _ := f.sendRawRequest(t, greedyToken, "Content-Length: 15000000", strings.Repeat(" ", 15e6))
	assertContains(t, rejected.Status+" after "+rejected.Header.Get("Retry-After")+readBody(rejected), "503", "after 1", "was not executed")
	assertContains(t, readBody(f.sendRequest(t, "POST", "", buildRequest(viewerQuery), "Authorization", greedyToken)), `"k/"`)
	assertContains(t, readBody(f.sendRequest(t, "POST", "", largeRequest, "Authorization", otherToken)), `"kk/"`)
}

func TestIncompleteSocketMessagesAreBoundedByTheBudget(t *testing.T) {
	t.Parallel()
	f := startFixture(t, setSmallBudgets(10*time.Millisecond))
	closeStatuses := make(chan string, 8)
	var readers sync.WaitGroup
	t.Cleanup(readers.Wait)
	for range cap(closeStatuses) {
		c := f.dial(t, currentProtocol).sendMessages(initMessage)
		readers.Go(func() { closeStatuses <- c.readUntil() })
		readers.Go(func() {
			if message, err := c.Writer(t.Context(), websocket.MessageText); err == nil {
				io.WriteString(message, largeRequest)
			}
		})
	}
	assertContains(t, <-closeStatuses, "closed 1013")
}

func TestIncompleteSocketMessageTimesOut(t *testing.T) {
	t.Parallel()
	c := startFixture(t, func(h *Handler) { h.timeouts.read = 100 * time.Millisecond }).dial(t, currentProtocol).sendMessages(initMessage)
	message, err := c.Writer(t.Context(), websocket.MessageText)
	if err != nil {
		t.Fatal(err)
	}
	io.WriteString(message, largeRequest)
	if _, _, err := c.Read(t.Context()); err == nil { // connection_ack
		_, text, err := c.Read(t.Context())
		if err == nil {
			t.Errorf("received %s, expected the connection to close", text)
		}
	}
}

func TestConcurrentRequestsOfUnknownLengthAllComplete(t *testing.T) {
	t.Parallel()
	f := startFixture(t, setSmallBudgets(time.Minute))
	var senders sync.WaitGroup
	for range 12 {
		senders.Go(func() {
			request, _ := http.NewRequest(http.MethodPost, f.url, io.MultiReader(strings.NewReader(largeRequest)))
			request.Header = buildHeader("Authorization", greedyToken)
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				t.Error(err)
				return
			}
			defer response.Body.Close()
			assertContains(t, readBody(response), `"k/"`)
		})
	}
	senders.Wait()
}

func TestAnonymousSendersCannotHoldTheBudget(t *testing.T) {
	t.Parallel()
	f := startFixture(t, setSmallBudgets(10*time.Millisecond))
	for stalledCount := 0; ; stalledCount++ {
		response, _ := f.sendRawRequest(t, "", fmt.Sprintf("Expect: 100-continue\r\nContent-Length: %d", maxAnonymousBytes), "")
		if response.StatusCode == http.StatusServiceUnavailable {
			break
		} else if stalledCount > 100 {
			t.Fatalf("%d anonymous requests hold memory, expected a rejection", stalledCount)
		}
	}
	f.stallRequest(t, greedyToken, 6<<20) // nearly the whole budget
}
