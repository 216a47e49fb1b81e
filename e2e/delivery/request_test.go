package delivery_test

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

const updateWebhookMutation = `mutation($id: ID!, $in: UpdateWebhookInput!) { updateWebhook(id: $id, input: $in) { id } }`

func encodeBasicAuth(userAndPassword string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(userAndPassword))
}

func TestURLVariantsAreNormalizedAndDelivered(t *testing.T) {
	t.Parallel()
	receiver, config := harness.NewReceiver(t), harness.NewConfig(t, slowRetryPolicy)
	hosts := []string{"hooks.test", "my_host.test", "xn--bcher-kva.test"}
	config.Egress.RootCAs = x509.NewCertPool()
	config.Egress.Resolve = newStubResolver(map[string]string{hosts[0]: "127.0.0.1", hosts[1]: "127.0.0.1", hosts[2]: "127.0.0.1"})
	config.Egress.Dial = func(ctx context.Context, _, address string) (net.Conn, error) { // The machine may have no IPv6.
		return new(net.Dialer).DialContext(ctx, "tcp", strings.Replace(address, "[::1]", "127.0.0.1", 1))
	}
	port := serveTLS(t, receiver, config.Egress.RootCAs, time.Now().Add(time.Hour), hosts...)
	hook := newWebhook(t, harness.Start(t, config))

	for i, tc := range []struct{ url, path, authorization string }{
		{"https://hooks.test" + port + "/a?b=c ", "/a?b=c", ""},
		{"HTTPS://Hooks.Test" + port + "/Case", "/Case", ""},
		{"https://hooks.test" + port, "/", ""},
		{"https://user:p%40ss@hooks.test" + port + "/a", "/a", encodeBasicAuth("user:p@ss")},
		{"https://my_host.test" + port + "/a", "/a", ""},
		{"https://bücher.test" + port + "/a", "/a", ""},
		{strings.Replace(receiver.URL, "127.0.0.1", "[::1]", 1) + "/a", "/a", ""},
	} {
		hook.update(vars{"url": tc.url})
		hook.update(vars{"url": hook.getState().URL}) // A form submits the displayed URL unchanged.
		hook.publish(1)
		logged := hook.waitForDeliveries(repeatText(i+1, "SUCCEEDED:1"))[i].Attempts[0]
		r := receiver.WaitForRequests(i + 1)[i]
		assertEqual(t, tc.url, []string{r.Path, r.Header.Get("Authorization")}, []string{tc.path, tc.authorization})
		assertNotContains(t, "displayed URLs", logged.URL+hook.getState().URL, "p%40ss", "p@ss")
	}
}

func TestCustomHeadersAreSentAndInvalidOnesRejected(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t, harness.Serve(t, ""), vars{"headers": []vars{
		{"name": "AUTHORIZATION", "value": "Bearer abc"}, {"name": "user-agent", "value": "Ours"}, {"name": "Idempotency-Key", "value": "k"},
	}})
	for _, invalid := range [][2]string{
		{"Host", "a"}, {"Webhook-ID", "a"}, {"x-hookline-signature", "a"}, {"Content-Length", "1"}, {"X Y", "a"}, {"X-Token", "hidden\n"},
	} {
		apiErr := hook.api.ExpectError("invalid_input", updateWebhookMutation,
			vars{"id": hook.id, "in": vars{"headers": []vars{{"name": invalid[0], "value": invalid[1]}}}})
		assertNotContains(t, "error message", apiErr.Message, "hidden")
	}
	header := hook.expectEvents(0, hook.publish(1)...)[0].Header
	assertEqual(t, "request headers", [][]string{header["Authorization"], header["User-Agent"], header["Idempotency-Key"]},
		[][]string{{"Bearer abc"}, {"Ours"}, {"k"}})
	assertEqual(t, "header names", hook.getState().HeaderNames, []string{"AUTHORIZATION", "user-agent", "Idempotency-Key"})

	hook.update(vars{"headers": nil})
	assertEqual(t, "a cleared header", hook.expectEvents(1, hook.publish(1)...)[0].Header.Get("Authorization"), "")
}

func TestNewHeaderPrefixOverridesCustomHeader(t *testing.T) {
	t.Parallel()
	api := serveAPI(t, "")
	hook := newWebhook(t, api, vars{"headers": []vars{{"name": "x-acme-attempt", "value": "ours"}}})
	api.Config.Policy = harness.ParsePolicy(t, "header_prefix: X-Acme")
	startDispatcher(t, api)
	assertEqual(t, "X-Acme-Attempt", hook.expectEvents(0, hook.publish(1)...)[0].Header["X-Acme-Attempt"], []string{"1"})
}

func TestDeliveriesUseEgressProxyAndItsOutageCountsNoAttempt(t *testing.T) {
	t.Parallel()
	api := serveAPI(t, slowRetryPolicy)
	hook := newWebhook(t, api)
	var proxyAvailable atomic.Bool
	var tunnelCount atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || "http://"+r.Host != hook.URL || r.Header.Get("Proxy-Authorization") != encodeBasicAuth("hookline:proxy-password") {
			t.Errorf("the proxy received %s %s, expected an authenticated CONNECT to the receiver", r.Method, r.Host)
			return
		}
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		if !proxyAvailable.Load() {
			return
		}
		target, err := net.Dial("tcp", r.Host)
		if err != nil {
			return
		}
		defer target.Close()
		tunnelCount.Add(1)
		io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go io.Copy(client, target)
		io.Copy(target, client)
	}))
	t.Cleanup(proxy.Close)
	process := spawnDispatcher(t, api, "HOOKLINE_EGRESS_PROXY="+strings.Replace(proxy.URL, "//", "//hookline:proxy-password@", 1))

	ids := hook.publish(3)
	process.WaitForOutput(t, "egress proxy")
	assertEqual(t, "requests that bypassed the proxy", len(hook.Requests()), 0)
	proxyAvailable.Store(true)
	assertEqual(t, "sequence numbers", collectSequences(hook.expectEvents(0, ids...)), []int64{1, 2, 3})
	hook.waitForDeliveries(repeatText(3, "SUCCEEDED:1"))
	assertEqual(t, "a tunnel was used", tunnelCount.Load() > 0, true)
	assertNotContains(t, "dispatcher log", process.Output.String(), "proxy-password")
}
