package delivery_test

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

const singleRetryPolicy = `delivery: {retry_schedule: [20ms]}`

// expectResponseStatuses waits until a webhook has one successful delivery for
// each element of expected, and compares the statuses of their attempts, oldest first.
func expectResponseStatuses(t *testing.T, api *harness.Client, webhookID string, expected ...[]int) {
	t.Helper()
	type delivery struct {
		Attempts []struct{ ResponseStatus int }
	}
	var deliveries []delivery
	harness.WaitUntil(t, fmt.Sprintf("%d deliveries have succeeded", len(expected)), func() bool {
		deliveries = api.MustQuery[struct{ Nodes []delivery }](`query($id: ID!) {
			deliveries(webhookId: $id, filter: {statuses: [SUCCEEDED]}) { nodes { attempts { responseStatus } } } }`,
			harness.Vars{"id": webhookID}).Nodes
		return len(deliveries) >= len(expected)
	})
	got := make([][]int, len(deliveries))
	slices.Reverse(deliveries)
	for i, delivery := range deliveries {
		for _, attempt := range delivery.Attempts {
			got[i] = append(got[i], attempt.ResponseStatus)
		}
	}
	if !slices.EqualFunc(got, expected, slices.Equal) {
		t.Fatalf("got the response statuses %v, expected %v", got, expected)
	}
}

func expectReceivedIDs(t *testing.T, receiver *harness.Receiver, expected ...string) {
	t.Helper()
	if got := harness.CollectEventIDs(receiver.WaitForRequests(len(expected))); !slices.Equal(got, expected) {
		t.Errorf("the receiver got the events %v, expected %v", got, expected)
	}
}

func TestUnsolicitedResponseIsNotAttributedToTheNextEvent(t *testing.T) {
	t.Parallel()
	const rawOK = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
	receiver, hijacked := harness.NewReceiver(t), make(chan net.Conn, 1)
	receiver.SetHandler(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		io.WriteString(conn, rawOK)
		hijacked <- conn
	})
	api := harness.Serve(t, singleRetryPolicy).Operator
	organizationID := api.CreateOrganization()
	webhookID, _ := api.CreateWebhook(organizationID, receiver.URL)
	firstID := api.Publish(organizationID, "order.paid", "{}")
	expectResponseStatuses(t, api, webhookID, []int{200})

	// The connection is now idle. The deadline is below the idle timeout, which would also close it.
	conn := <-hijacked
	defer conn.Close()
	conn.SetDeadline(time.Now().Add(20 * time.Second))
	io.WriteString(conn, rawOK)
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Fatalf("read after the unsolicited response: got %v, expected EOF", err)
	}

	receiver.SetStatuses(500, 200)
	secondID := api.Publish(organizationID, "order.paid", "{}")
	expectResponseStatuses(t, api, webhookID, []int{200}, []int{500, 200})
	expectReceivedIDs(t, receiver, firstID, secondID, secondID)
}

func TestEventsAreDeliveredAndRetriedOnOneHTTP2Connection(t *testing.T) {
	t.Parallel()
	receiver := harness.NewReceiver(t)
	receiver.SetStatuses(200, 500, 200)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 2 || r.Header.Get("Accept") != "*/*" {
			t.Errorf("got %s with Accept %q, expected HTTP/2.0 with */*", r.Proto, r.Header.Get("Accept"))
		}
		receiver.ServeHTTP(w, r)
	}))
	var connectionCount atomic.Int32
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connectionCount.Add(1)
		}
	}
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)

	config := harness.NewConfig(t, singleRetryPolicy)
	config.Egress.RootCAs = x509.NewCertPool()
	config.Egress.RootCAs.AddCert(server.Certificate())
	api := harness.Start(t, config).Operator
	organizationID := api.CreateOrganization()
	webhookID, _ := api.CreateWebhook(organizationID, server.URL)
	ids := api.PublishNumberedEvents(organizationID, "order.paid", 3)

	expectResponseStatuses(t, api, webhookID, []int{200}, []int{500, 200}, []int{200})
	expectReceivedIDs(t, receiver, ids[0], ids[1], ids[1], ids[2])
	if count := connectionCount.Load(); count != 1 {
		t.Errorf("the receiver accepted %d connections, expected 1", count)
	}
}
