package api

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

const (
	createLinkMutation          = `mutation($in: ConsoleLinkInput!) { createConsoleLink(input: $in) { url } }`
	revokeConsoleAccessMutation = `mutation($org: ID, $name: String!) { revokeConsoleAccess(organizationId: $org, userName: $name) }`
)

// createLinkToken creates a console link and returns its token.
func createLinkToken(operator *client, organization, user string) string {
	link := operator.MustQuery[struct{ URL string }](createLinkMutation, vars{"in": vars{"organizationId": organization, "userName": user}})
	_, token, _ := strings.Cut(link.URL, "#token=")
	return token
}

// sendRequest sends a request with header, a list of alternating names and values.
func sendRequest(t *testing.T, method, url string, body vars, header ...string) *http.Response {
	request, _ := http.NewRequestWithContext(t.Context(), method, url, bytes.NewReader(encodeJSON(body)))
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return new(http.Response)
	}
	response.Body.Close()
	return response
}

func redeemLink(t *testing.T, c *client, token string, header ...string) *http.Response {
	return sendRequest(t, http.MethodPost, c.URL+"/console/session", vars{"token": token}, header...)
}

func TestConsoleLinkIsSingleUseAndRequiresPOST(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, "")
	operator, org := s.Operator, s.Operator.CreateOrganization()
	token := createLinkToken(operator, org, "admin")
	for _, path := range []string{"/console#token=", "/console?token=", "/console/session?token="} {
		assertEqual(t, "cookies from a GET", len(sendRequest(t, http.MethodGet, operator.URL+path+token, nil).Cookies()), 0)
	}
	var sessionCount atomic.Int32
	var wg sync.WaitGroup
	for range 10 {
		wg.Go(func() { sessionCount.Add(int32(len(redeemLink(t, operator, token).Cookies()))) })
	}
	wg.Wait()
	assertEqual(t, "sessions created from one link", sessionCount.Load(), 1)

	expiredToken := createLinkToken(operator, org, "late")
	execSQL(t, s, `UPDATE credentials SET expires_at = expires_at - interval '10 minutes'`)
	key, _ := operator.CreateKey(org, manageScopes)
	session := operator.CreateSession(org)
	for _, invalidToken := range []string{token, expiredToken, key.Token, session.Cookie.Value, ""} {
		assertEqual(t, "status for a token that is not a valid link", redeemLink(t, operator, invalidToken).StatusCode, http.StatusUnauthorized)
	}

	// A session cookie is not valid as a bearer token, and no other token is valid as a cookie.
	harness.NewClient(t, operator.URL, session.Cookie.Value).ExpectError("auth.required", viewerQuery, nil)
	for _, session.Cookie.Value = range []string{key.Token, operator.Token, createLinkToken(operator, org, "unused")} {
		session.ExpectError("auth.required", viewerQuery, nil)
	}
	expectFieldError(t, operator, "invalid_input", "organizationId", createLinkMutation, vars{"in": vars{"userName": "a"}})
	expectFieldError(t, operator, "invalid_input", "access", createLinkMutation,
		vars{"in": vars{"userName": "a", "allOrganizations": true, "access": vars{"role": "VIEWER"}}})
}

func TestLinkUsesPublicURLAndCookieHasSecurityAttributes(t *testing.T) {
	t.Parallel()
	config := harness.NewConfig(t, "")
	config.PublicURL = &url.URL{Scheme: "https", Host: "hooks.example"}
	operator := harness.Start(t, config).Operator
	org := operator.CreateOrganization()
	link := operator.MustQuery[struct{ URL string }](createLinkMutation, vars{"in": vars{"organizationId": org, "userName": "admin"}})
	token, ok := strings.CutPrefix(link.URL, "https://hooks.example/console#token=")
	if !ok {
		t.Fatalf("link URL is %s, expected it under the public URL", link.URL)
	}
	cookie := redeemLink(t, operator, token, "Origin", "https://hooks.example").Cookies()[0]
	if !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteStrictMode || cookie.MaxAge != 12*60*60 || cookie.Value == token {
		t.Errorf("cookie is %s, expected a new token with HttpOnly, Secure, SameSite=Strict and Max-Age=43200", cookie)
	}
}

func TestCrossSiteRequestsCannotUseOrChangeSession(t *testing.T) {
	t.Parallel()
	config := harness.NewConfig(t, "")
	config.AllowedOrigins = []string{"https://app.example"}
	operator := harness.Start(t, config).Operator
	org := operator.CreateOrganization()
	session, token := operator.CreateSession(org), createLinkToken(operator, org, "second")
	webhook, _ := session.CreateWebhook(org, harness.NewReceiver(t).URL)
	cookie, deleteRequest := session.Cookie.Name+"="+session.Cookie.Value, vars{"query": `mutation { deleteWebhook(id: "` + webhook + `") }`}

	for _, header := range [][]string{{"Origin", "https://other.example"}, {"Origin", "https://app.example"}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-site"}} {
		assertEqual(t, "status of a cross-site login", redeemLink(t, operator, token, header...).StatusCode, http.StatusForbidden)
		assertEqual(t, "status of a cross-site logout",
			sendRequest(t, http.MethodDelete, operator.URL+"/console/session", nil, header[0], header[1], "Cookie", cookie).StatusCode, http.StatusForbidden)
		sendRequest(t, http.MethodPost, operator.URL+"/graphql", deleteRequest, header[0], header[1], "Cookie", cookie)
	}
	const list = `{ webhooks { id } }`
	assertEqual(t, "webhooks after cross-site mutations", collectIDs(session.MustQuery[[]node](list, nil)), []string{webhook})
	sendRequest(t, http.MethodPost, operator.URL+"/graphql", deleteRequest, "Origin", operator.URL, "Cookie", cookie)
	assertEqual(t, "webhooks after a same-origin mutation", queryJSON(session, list, nil), "[]")
	assertEqual(t, "status for the unused link", redeemLink(t, operator, token).StatusCode, http.StatusNoContent)

	assertEqual(t, "cookie MaxAge after logout",
		sendRequest(t, http.MethodDelete, operator.URL+"/console/session", nil, "Cookie", cookie).Cookies()[0].MaxAge, -1)
	session.ExpectError("auth.required", viewerQuery, nil)
}

func TestRevokeConsoleAccessRevokesSessionsAndLinksOfOneUser(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "").Operator
	org, other := operator.CreateOrganization(), operator.CreateOrganization()
	firstSession, secondSession, unusedToken := operator.CreateSession(org), operator.CreateSession(org), createLinkToken(operator, org, "admin")
	otherUser, sameNameInOtherOrg := operator.CreateSession(org, vars{"userName": "colleague"}), operator.CreateSession(other)
	key, _ := operator.CreateKey(org, readScopes, vars{"name": "admin"})
	firstSession.MustExecute(viewerQuery, nil)

	assertEqual(t, "sessions revoked", operator.MustQuery[int](revokeConsoleAccessMutation, vars{"org": org, "name": " Admin "}), 2)
	firstSession.ExpectError("auth.required", viewerQuery, nil)
	secondSession.ExpectError("auth.required", viewerQuery, nil)
	assertEqual(t, "status for the unused link", redeemLink(t, operator, unusedToken).StatusCode, http.StatusUnauthorized)
	for _, c := range []*client{otherUser, sameNameInOtherOrg, key} {
		c.MustExecute(viewerQuery, nil)
	}
	assertEqual(t, "sessions revoked in all organizations", operator.MustQuery[int](revokeConsoleAccessMutation, vars{"name": "admin"}), 1)
	sameNameInOtherOrg.ExpectError("auth.required", viewerQuery, nil)

	operator.CreateSession(org, vars{"userName": "Élodie+1@example.com"})
	assertEqual(t, "sessions revoked by a partial name", operator.MustQuery[int](revokeConsoleAccessMutation, vars{"name": "example.com"}), 0)
	assertEqual(t, "sessions revoked by a name in a different case",
		operator.MustQuery[int](revokeConsoleAccessMutation, vars{"name": "élodie+1@Example.com"}), 1)
}

func TestRotatingOperatorKeyRevokesLinksAndSessionsButNotAPIKeys(t *testing.T) {
	t.Parallel()
	config := harness.NewConfig(t, "")
	old := harness.Start(t, config)
	org, allOrganizations := old.Operator.CreateOrganization(), vars{"organizationId": nil, "allOrganizations": true, "userName": "root"}
	root, admin := old.Operator.CreateSession("", allOrganizations), old.Operator.CreateSession(org)
	_, unusedToken, _ := strings.Cut(root.MustQuery[struct{ URL string }](createLinkMutation, vars{"in": allOrganizations}).URL, "#token=")
	key, _ := old.Operator.CreateKey(org, readScopes)
	old.Stop()

	config.OperatorKey += "-rotated"
	rotated := harness.Start(t, config)
	newClientFor(t, rotated, root).ExpectError("auth.required", viewerQuery, nil)
	newClientFor(t, rotated, admin).ExpectError("auth.required", viewerQuery, nil)
	assertEqual(t, "status for the unused link", redeemLink(t, rotated.Operator, unusedToken).StatusCode, http.StatusUnauthorized)
	newClientFor(t, rotated, key).MustExecute(viewerQuery, nil)
	rotated.Operator.CreateSession("", allOrganizations).MustExecute(viewerQuery, nil)
}
