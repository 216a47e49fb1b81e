package egress

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestProtocolIsNegotiated(t *testing.T) {
	t.Parallel()
	for expected, enableHTTP2 := range map[string]bool{"HTTP/1.1 example.com": false, "HTTP/2.0 example.com": true} {
		server, options := startTLSServer(t, enableHTTP2, respondWithProtocol)
		options.Resolve = newStubResolver("127.0.0.1")
		if result := expectSuccess(t, newTestClient(t, options), replaceHost(server.URL, "example.com")); result.Excerpt != expected {
			t.Errorf("the receiver got %q, expected %q", result.Excerpt, expected)
		}
	}
}

func TestHandshakeFailures(t *testing.T) {
	t.Parallel()
	server, options := startTLSServer(t, false, respondOK)
	options.Resolve = newStubResolver("127.0.0.1")
	client := newTestClient(t, options)
	expectResult(t, client, replaceHost(server.URL, "other.test")+secretPath, TLS, "not other.test")
	expectResult(t, client, strings.Replace(startServer(t, nil), "http:", "https:", 1), TLS, "does not look like a TLS handshake")
	expectResult(t, newTestClient(t, Options{Guard: loopbackGuard, RootCAs: x509.NewCertPool()}), server.URL, TLS, "unknown authority")

	config := &tls.Config{Certificates: server.TLS.Certificates, ClientAuth: tls.RequireAnyClientCert}
	mutualTLSURL := startTCPServer(t, func(conn net.Conn) { tls.Server(conn, config).Handshake() })
	expectResult(t, client, strings.Replace(mutualTLSURL, "http:", "https:", 1), TLS, "certificate required")

	client.dialer.tlsConfig.Time = func() time.Time { return server.Certificate().NotAfter.Add(time.Hour) }
	expectResult(t, client, server.URL+secretPath, TLS, "expired")
}

func TestRenegotiationIsAccepted(t *testing.T) {
	t.Parallel()
	server, options := startTLSServer(t, false, respondOK) // for its certificate
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), "node", "testdata/renegotiating_server.mjs")
	command.Env = append(os.Environ(),
		"TLS_CERTIFICATE="+string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"TLS_KEY="+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	command.Stderr = t.Output()
	command.StdinPipe() // closed when this process exits, which stops the server
	stdout, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { command.Wait() })
	var port int
	if _, err := fmt.Fscan(stdout, &port); err != nil {
		t.Fatalf("read the server's port: %v", err)
	}

	client := newTestClient(t, options)
	for range 2 { // the server renegotiates for every request
		if result := expectSuccess(t, client, fmt.Sprint("https://127.0.0.1:", port)); result.Excerpt != "renegotiated" {
			t.Errorf("got the response %q, expected renegotiated", result.Excerpt)
		}
	}
}
