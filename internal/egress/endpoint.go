package egress

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// An Endpoint is a parsed webhook URL. It is immutable.
type Endpoint struct {
	url     *url.URL // without credentials
	port    uint16
	address string // host:port
	origin  string // scheme://host:port
}

// ParseEndpoint parses a Target's URL. It discards the redacted credentials,
// since the real ones are sent in the Authorization header.
func ParseEndpoint(redactedURL string) (*Endpoint, error) {
	errInvalid := errors.New("the saved URL is not a valid HTTP URL") // url.Parse's error would include the URL
	u, err := url.Parse(redactedURL)
	if err != nil || !isHTTPURL(u) {
		return nil, errInvalid
	}
	portText := getPort(u)
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, errInvalid
	}
	u.User = nil
	address := net.JoinHostPort(u.Hostname(), portText)
	return &Endpoint{url: u, port: uint16(port), address: address, origin: u.Scheme + "://" + address}, nil
}

// Host returns the host and any explicit port: the only part of the URL that is safe to log.
func (e *Endpoint) Host() string { return e.url.Host }

// Origin returns the scheme, the host, and the port unless it is the scheme's default.
func (e *Endpoint) Origin() string {
	return strings.TrimSuffix(e.origin, ":"+defaultPorts[e.url.Scheme])
}

func isHTTPURL(u *url.URL) bool { return defaultPorts[u.Scheme] != "" && u.Hostname() != "" }

func getPort(u *url.URL) string { return cmp.Or(u.Port(), defaultPorts[u.Scheme]) }

var (
	// authorityPattern captures the scheme and the host, but not the credentials between them.
	authorityPattern = regexp.MustCompile(`^((?:[A-Za-z]+:)?//)(?:[^/?#]*@)?([^/?#]*)`)
	// separatorPattern also matches the percent-encoded separators of a URL nested in a query.
	separatorPattern = regexp.MustCompile(`(?i)[/?&=#;]|%(?:25)?(?:2f|3f|26|3d|3b)`)
)

// redactLocation redacts the segments of location that repeat the endpoint's
// path or query. Redirects often preserve both, including any tokens in them.
func (e *Endpoint) redactLocation(location string) string {
	var redacted strings.Builder
	if authority := authorityPattern.FindStringSubmatch(location); authority != nil {
		redacted.WriteString(authority[1] + authority[2])
		location = location[len(authority[0]):]
	}
	secrets := separatorPattern.Split(e.url.RequestURI(), -1)
	for i, secret := range secrets {
		secrets[i] = normalizeSegment(secret)
	}
	separators := append(separatorPattern.FindAllString(location, -1), "")
	for i, segment := range separatorPattern.Split(location, -1) {
		normalized := normalizeSegment(segment)
		if slices.ContainsFunc(secrets, func(secret string) bool { return containsSecret(normalized, secret) }) {
			segment = redactionMarker
		}
		redacted.WriteString(segment + separators[i])
	}
	return redacted.String()
}

// containsSecret reports whether segment reveals secret. A secret under 8 bytes
// must match exactly, since it could be a substring by chance.
func containsSecret(segment, secret string) bool {
	return secret != "" && segment == secret || len(secret) >= 8 && strings.Contains(segment, secret)
}

// normalizeSegment removes up to two layers of percent-encoding, and converts to lower case.
func normalizeSegment(segment string) string {
	for range 2 {
		if unescaped, err := url.QueryUnescape(segment); err == nil {
			segment = unescaped
		}
	}
	return strings.ToLower(segment)
}
