package console_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/hookline/hookline/console"
)

var assetReferencePattern = regexp.MustCompile(`(?:src|href)="([^"]+)"`)

func sendRequest(t *testing.T, method, path, acceptEncoding string) *httptest.ResponseRecorder {
	t.Helper()
	r := httptest.NewRequestWithContext(t.Context(), method, path, nil)
	r.Header.Set("Accept-Encoding", acceptEncoding)
	w := httptest.NewRecorder()
	console.Handler().ServeHTTP(w, r)
	return w
}

func getPath(t *testing.T, path string) *httptest.ResponseRecorder {
	t.Helper()
	return sendRequest(t, http.MethodGet, path, "")
}

// listAssetPaths returns the paths of the assets that page references.
func listAssetPaths(t *testing.T, page string) []string {
	t.Helper()
	var paths []string
	for _, match := range assetReferencePattern.FindAllStringSubmatch(getPath(t, page).Body.String(), -1) {
		paths = append(paths, match[1])
	}
	if len(paths) == 0 {
		t.Fatalf("%s references no assets", page)
	}
	return paths
}

func TestDeepLinksServeIndexPage(t *testing.T) {
	t.Parallel()
	indexPage := getPath(t, "/console").Body.String()
	for _, path := range []string{"/console/", "/console/webhooks/wh_1?delivery=d", "/console/organizations/a.b/events"} {
		if response := getPath(t, path); response.Code != http.StatusOK || response.Body.String() != indexPage {
			t.Errorf("GET %s = %d %q, expected the index page", path, response.Code, response.Body)
		}
	}
}

func TestPagesSetSecurityAndCacheHeaders(t *testing.T) {
	t.Parallel()
	for _, page := range []string{"/console", "/playground"} {
		header := getPath(t, page).Header()
		for _, expected := range []struct{ name, substring string }{
			{"Content-Type", "text/html"},
			{"Cache-Control", "no-cache"},
			{"X-Content-Type-Options", "nosniff"},
			{"Content-Security-Policy", "default-src 'none';"},
			{"Content-Security-Policy", "script-src 'self';"},
			{"Content-Security-Policy", "connect-src 'self';"},
			{"Content-Security-Policy", "frame-ancestors 'none';"},
		} {
			if actual := header.Get(expected.name); !strings.Contains(actual, expected.substring) {
				t.Errorf("%s: %s = %q, expected it to contain %q", page, expected.name, actual, expected.substring)
			}
		}
	}
	if policy := getPath(t, "/console").Header().Get("Content-Security-Policy"); strings.Contains(policy, "unsafe") {
		t.Errorf("Content-Security-Policy of /console = %q, expected no unsafe directive", policy)
	}
}

func TestAssetsAreEmbeddedAndImmutable(t *testing.T) {
	t.Parallel()
	for _, page := range []string{"/console", "/playground"} {
		for _, path := range listAssetPaths(t, page) {
			response := getPath(t, path)
			if cacheControl := response.Header().Get("Cache-Control"); response.Code != http.StatusOK || !strings.Contains(cacheControl, "immutable") {
				t.Errorf("GET %s = %d with Cache-Control %q, expected 200 and immutable", path, response.Code, cacheControl)
			}
		}
		if licences := getPath(t, page+"/licenses.txt").Body.String(); !strings.Contains(licences, "react-dom") {
			t.Errorf("%s/licenses.txt does not credit react-dom", page)
		}
	}
}

func TestUnknownPathsAndMethodsAreRejected(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"/console/assets/old.js", "/console/assets/", "/playground/assets/old.js", "/playground/x"} {
		response := getPath(t, path)
		if cacheControl := response.Header().Get("Cache-Control"); response.Code != http.StatusNotFound || cacheControl != "" {
			t.Errorf("GET %s = %d with Cache-Control %q, expected an uncached 404", path, response.Code, cacheControl)
		}
	}
	if response := sendRequest(t, http.MethodPost, "/console", ""); response.Code != http.StatusMethodNotAllowed {
		t.Errorf("POST /console = %d, expected 405", response.Code)
	}
}

func TestFirstLoadIsUnder200KBGzipped(t *testing.T) {
	t.Parallel()
	totalBytes := 0
	for _, path := range append(listAssetPaths(t, "/console"), "/console") {
		response := sendRequest(t, http.MethodGet, path, "gzip")
		totalBytes += response.Body.Len()
		if !strings.HasSuffix(path, ".js") {
			continue
		}
		reader, err := gzip.NewReader(response.Body)
		if err != nil {
			t.Fatalf("%s is not gzipped: %v", path, err)
		}
		if script, err := io.ReadAll(reader); err != nil || string(script) != getPath(t, path).Body.String() {
			t.Errorf("%s differs when gzipped (error %v)", path, err)
		}
	}
	t.Logf("first load: %d bytes", totalBytes)
	if totalBytes >= 200_000 {
		t.Errorf("first load = %d bytes, expected under 200,000", totalBytes)
	}
}
