package transport

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

const (
	exactData   = `{"z":"<a>&😀 नमस्ते","a":"\u0000","b":"\ud83d","n":[9007199254740993,1e308,1.10,[],{}]}`
	viewerQuery = `{viewer{name}}`
)

func TestEventDataRoundTripsVerbatim(t *testing.T) {
	t.Parallel()
	got := readBody(startFixture(t).sendRequest(t, "POST", "", buildPublishRequest(exactData)))
	if expected := `{"data":{"publishEvent":{"data":` + exactData + `}}}`; got != expected {
		t.Errorf("got %s, expected %s", got, expected)
	}
}

func TestByteOrderMarkInRequestBodyIsIgnored(t *testing.T) {
	t.Parallel()
	got := readBody(startFixture(t).sendRequest(t, "POST", "", "\uFEFF\r\n"+buildPublishRequest(exactData)))
	assertContains(t, got, `{"data":{"publishEvent":{"data":`+exactData+`}}}`)
}

func TestStatusesAndCodes(t *testing.T) {
	t.Parallel()
	f := startFixture(t)
	var aliases strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&aliases, "a%d:data ", i)
	}
	buildQueryString := func(query string) string { return "?query=" + url.QueryEscape(query) }
	const authorization = "Authorization"
	for name, testCase := range map[string]struct {
		method, target, body string
		header               []string
		status               int
		expected             string
	}{
		"a query by GET":                    {"GET", buildQueryString(`{__typename}`), "", nil, 200, `{"data":{"__typename":"Query"}}`},
		"a mutation by GET":                 {"GET", buildQueryString(`mutation{__typename}`), "", nil, 405, `"status":405`},
		"PUT":                               {"PUT", "", buildRequest(viewerQuery), nil, 405, `invalid_input`},
		"a form":                            {"POST", "", buildRequest(viewerQuery), []string{"Content-Type", "text/plain"}, 415, `invalid_input`},
		"only XML accepted":                 {"POST", "", buildRequest(viewerQuery), []string{"Accept", "text/xml, application/json;q=0"}, 406, `invalid_input`},
		"a subscription":                    {"POST", "", buildRequest(`subscription{events{cursor}}`), nil, 406, `websocket`},
		"truncated JSON":                    {"POST", "", `{"query":`, nil, 400, `not valid JSON`},
		"unknown field":                     {"POST", "", buildRequest(`{viewr}`), nil, 200, `"locations":[{"line":1,"column":2}],"extensions":{"code":"invalid_input","status":400}}]}`},
		"unknown field, GraphQL media type": {"POST", "", buildRequest(`{viewr}`), []string{"Accept", graphQLType + ", " + jsonType}, 400, `Did you mean`},
		"an unknown hash":                   {"POST", "", `{"extensions":{"persistedQuery":{"version":1,"sha256Hash":"` + strings.Repeat("0", 64) + `"}}}`, nil, 200, `PersistedQueryNotFound`},
		"an invalid key":                    {"POST", "", buildRequest(viewerQuery), []string{authorization, "Bearer bad"}, 401, `auth.required`},
		"a rate limit":                      {"POST", "", buildRequest(`query Limited{__typename}`), nil, 429, `rate_limited`},
		"cost over the limit":               {"POST", "", buildRequest(`{events(first:999999){nodes{id}}}`), nil, 413, `too_large`},
		"a large result":                    {"POST", "", buildRequest(`{event(id:1){` + aliases.String() + `}}`), []string{authorization, "k"}, 413, `larger than 64 MiB`},
		"a large result, anonymous":         {"POST", "", buildRequest(`{event(id:1){` + aliases.String() + `}}`), nil, 413, `larger than 8 MiB`},
		"large, anonymous":                  {"POST", "", buildRequest(viewerQuery) + strings.Repeat(" ", 64<<10), nil, 413, `Without a credential`},
		"large, with a key":                 {"POST", "", buildRequest(viewerQuery) + strings.Repeat(" ", 1<<20), []string{authorization, "bearer  k"}, 200, `"k/"`},
		"@defer is ignored":                 {"POST", "", buildRequest(`{viewer{...@defer{name}}}`), nil, 200, `{"data":{"viewer":{"name":"/"}}}`},
	} {
		response := f.sendRequest(t, testCase.method, testCase.target, testCase.body, testCase.header...)
		if got := readBody(response); response.StatusCode != testCase.status || !strings.Contains(got, testCase.expected) {
			t.Errorf("%s: got %d %.300s, expected %d with %s", name, response.StatusCode, got, testCase.status, testCase.expected)
		}
	}
}

func TestBodyOfUnknownLengthIsLimited(t *testing.T) {
	t.Parallel()
	r := httptest.NewRequest(http.MethodPost, "/", io.MultiReader(strings.NewReader(strings.Repeat(" ", 16<<20+1))))
	r.Header = buildHeader("Authorization", "Bearer k")
	w := httptest.NewRecorder()
	startFixture(t).ServeHTTP(w, r)
	assertContains(t, w.Body.String(), "larger than 16 MiB")
}

func TestErrorCausesAreLoggedAndNotExposed(t *testing.T) {
	t.Parallel()
	for id, expected := range map[string]string{
		"panic":       `{"code":"internal","status":500}`,
		"internal":    `{"code":"internal","status":500}`,
		"unavailable": `{"code":"unavailable","field":"id","status":503}`,
	} {
		f := startFixture(t)
		got := readBody(f.sendRequest(t, "POST", "", buildRequest(`{event(id:"`+id+`"){id}}`)))
		assertContains(t, got, expected, `"path":["event"]`)
		assertContains(t, f.log.String(), "secret")
		if strings.Contains(got, "secret") {
			t.Errorf("leaked: %s", got)
		}
	}
}

func TestArgumentUnmarshalErrorNamesField(t *testing.T) {
	t.Parallel()
	f := startFixture(t, useGeneratedExecutor)
	got := readBody(f.sendRequest(t, "POST", "",
		buildRequest(`mutation{publishEvents(inputs:[{type:"a",createdAt:99999999999999999999}]){id}}`)))
	assertContains(t, got, "RFC 3339", `"path":["publishEvents"]`, `"code":"invalid_input","field":"inputs[0].createdAt"`)
}

func TestCookieRequiresSameOrigin(t *testing.T) {
	t.Parallel()
	f := startFixture(t)
	for _, testCase := range []struct{ header, value, expected, cors string }{
		{"Origin", f.url, "/c", ""},
		{"Origin", "https://hooks.example", "/c", ""},
		{"Sec-Fetch-Site", "same-origin", "/c", ""},
		{"Sec-Fetch-Site", "same-site", "/", ""},
		{"Origin", "https://app.example", "/", "https://app.example"},
		{"Origin", "https://other.example", "/", ""},
		{"Origin", "null", "/", ""},
		{"Authorization", "Bearer k", "k/", ""},
		{"Authorization", "Basic dTpw", "/c", ""},
	} {
		response := f.sendRequest(t, "GET", "?query="+viewerQuery, "", "Cookie", "session=c", testCase.header, testCase.value)
		assertContains(t, readBody(response), `"name":"`+testCase.expected+`"`)
		if got := response.Header.Get("Access-Control-Allow-Origin"); got != testCase.cors || response.Header.Get("Access-Control-Allow-Credentials") != "" {
			t.Errorf("%s: got %v", testCase.value, response.Header)
		}
	}
}

func TestPreflightAcceptsOnlyAllowedOrigins(t *testing.T) {
	t.Parallel()
	withoutOrigins := startFixture(t, func(h *Handler) { h.origins = newOriginPolicy(nil, nil) })
	for f, expected := range map[*fixture]string{startFixture(t): "https://app.example", withoutOrigins: ""} {
		response := f.sendRequest(t, http.MethodOptions, "", "", "Origin", "https://app.example",
			"Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,content-type")
		if got := response.Header.Get("Access-Control-Allow-Origin"); got != expected {
			t.Errorf("got %q, expected %q", got, expected)
		}
	}
}
