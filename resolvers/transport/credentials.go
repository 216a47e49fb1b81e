package transport

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/rs/cors"

	"github.com/hookline/hookline/resolvers/transport/operation"
)

// maxAnonymousBytes limits the size of a request that has no credentials.
const maxAnonymousBytes = 64 << 10

// Credentials identify the client of a request. At most one field is set: a bearer token takes
// precedence over the session cookie.
type Credentials struct {
	Bearer string // the token, without its scheme
	Cookie string // the session cookie's value; set only for same-origin requests
}

func (c Credentials) maxRequestBytes() int64 {
	if c == (Credentials{}) {
		return maxAnonymousBytes
	}
	return operation.MaxRequestBytes
}

func (h *Handler) extractCredentials(r *http.Request) Credentials {
	if token := parseBearerToken(r.Header.Get("Authorization")); token != "" {
		return Credentials{Bearer: token}
	}
	if cookie, err := r.Cookie(h.options.CookieName); err == nil && h.origins.isSameOrigin(r) {
		return Credentials{Cookie: cookie.Value}
	}
	return Credentials{}
}

// parseBearerToken returns the token from "Bearer token" or from a token without a scheme. It
// returns "" for any other scheme, which is assumed to be for a reverse proxy.
func parseBearerToken(authorization string) string {
	first, rest, hasScheme := strings.Cut(strings.TrimSpace(authorization), " ")
	switch {
	case strings.EqualFold(first, "Bearer"):
		return strings.TrimSpace(rest)
	case hasScheme:
		return ""
	default:
		return first
	}
}

// An originPolicy classifies browser requests as same-origin, allowed by CORS, or neither.
type originPolicy struct {
	protection *http.CrossOriginProtection
	cors       *cors.Cors
}

func newOriginPolicy(publicURL *url.URL, allowedOrigins []string) originPolicy {
	protection := http.NewCrossOriginProtection()
	if publicURL != nil {
		// The error is ignored: an invalid origin could not match any browser's Origin header.
		_ = protection.AddTrustedOrigin(strings.ToLower(publicURL.Scheme + "://" + publicURL.Host))
	}
	options := cors.Options{
		AllowedMethods: []string{http.MethodGet, http.MethodPost},
		AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{"Retry-After"},
		MaxAge:         7200,
	}
	for _, origin := range allowedOrigins {
		options.AllowedOrigins = append(options.AllowedOrigins, strings.TrimSuffix(strings.TrimSpace(origin), "/"))
	}
	if len(allowedOrigins) == 0 { // package cors treats an empty list as allowing every origin
		options.AllowOriginFunc = func(string) bool { return false }
	}
	return originPolicy{protection: protection, cors: cors.New(options)}
}

// isSameOrigin reports whether r is a same-origin request or does not come from a browser.
func (o originPolicy) isSameOrigin(r *http.Request) bool {
	// Check allows every GET, including a websocket handshake, so present the request as a POST.
	return o.protection.Check(&http.Request{Method: http.MethodPost, URL: r.URL, Host: r.Host, Header: r.Header}) == nil
}
