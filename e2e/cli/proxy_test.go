package cli

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

var errDropped = errors.New("response dropped by the proxy")

// newProxy starts a reverse proxy for server. If inspect returns an error, the proxy aborts the
// client's connection after the server has processed the request.
func newProxy(t *testing.T, server *harness.Server, inspect func(*http.Response) error) *httptest.Server {
	proxy := httputil.NewSingleHostReverseProxy(server.URL)
	proxy.ModifyResponse, proxy.ErrorLog = inspect, log.New(io.Discard, "", 0)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxyServer := httptest.NewServer(proxy)
	t.Cleanup(func() {
		proxyServer.CloseClientConnections()
		proxyServer.Close()
	})
	return proxyServer
}
