package egress

import (
	"encoding/base64"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/hookline/hookline/internal/apierror"
)

// MaxURLLength is the longest URL that ParseURL accepts, in bytes.
const MaxURLLength = 4096

const redactionMarker = "***"

// A Target is a webhook's URL, with its credentials separated from the displayable part.
type Target struct {
	URL           string // normalized, with its credentials redacted
	Authorization string // "Basic …", or "" for a URL whose credentials are absent or already redacted
}

// ParseURL validates and normalizes a URL from user input. The error is an
// apierror.InvalidURL that includes none of the URL's path, query or credentials.
func (g Guard) ParseURL(text string) (Target, error) {
	text = trimInvisible(text)
	if len(text) > MaxURLLength {
		return Target{}, newURLError("is longer than %d bytes; shorten it", MaxURLLength)
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return Target{}, newURLError("contains a line break, a control character or invalid UTF-8; remove it")
	}
	if text != "" && !strings.Contains(text, "://") {
		return Target{}, newURLError("has no scheme; it must start with https://, as in https://example.com/webhooks")
	}
	u, err := url.Parse(text)
	if err != nil {
		return Target{}, newURLError("cannot be parsed; check its host and port, and percent-encode special characters in its password and path")
	}
	if !isHTTPURL(u) {
		return Target{}, newURLError("must start with https:// and a host, as in https://example.com/webhooks")
	}
	host, err := g.normalizeHost(u.Hostname(), u.Scheme == "https")
	if err != nil {
		return Target{}, err
	}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || port == 0 {
			return Target{}, newURLError("must have a port from 1 to 65535")
		}
		host += ":" + strconv.FormatUint(port, 10)
	}
	redactedUser, authorization := splitCredentials(u.User)
	normalized := u.Scheme + "://" + redactedUser + host + u.EscapedPath()
	if u.RawQuery != "" {
		normalized += "?" + unsafeQueryPattern.ReplaceAllStringFunc(u.RawQuery, url.PathEscape)
	}
	if len(normalized) > MaxURLLength {
		return Target{}, newURLError("is longer than %d bytes once percent-encoded; shorten it", MaxURLLength)
	}
	return Target{URL: normalized, Authorization: authorization}, nil
}

// HasRedactedCredentials reports whether a URL has the redaction marker instead of
// credentials, as a Target's URL does.
func HasRedactedCredentials(text string) bool {
	u, err := url.Parse(trimInvisible(text))
	return err == nil && isRedacted(u.User)
}

var (
	// Browsers accept underscores and hyphens in any position, so real host names contain them.
	idnaProfile     = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))
	hostNamePattern = regexp.MustCompile(`^([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?$`)
	// Some resolvers parse 2130706433, 127.1 and 0x7f.1 as addresses.
	numericHostPattern = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)\.?$`)
	// net/url accepts these characters in a query, but they are invalid in a request line.
	unsafeQueryPattern = regexp.MustCompile(`[^!-~]+`)
)

// normalizeHost validates host and returns its ASCII form for use in a URL.
func (g Guard) normalizeHost(host string, encrypted bool) (string, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		if addr.Zone() != "" {
			return "", newURLError("names %s; remove the zone", Zoned)
		}
		if reason := g.getBlockReason(addr, encrypted); reason != "" {
			return "", newURLError("names %s; use https:// and a public host, or ask the operator to add the network to HOOKLINE_ALLOWED_NETWORKS", reason)
		}
		if addr = addr.Unmap(); addr.Is6() {
			return "[" + addr.String() + "]", nil
		}
		return addr.String(), nil
	}
	name, err := idnaProfile.ToASCII(host)
	switch {
	case err != nil || len(name) > 254 || !hostNamePattern.MatchString(name):
		return "", newURLError("has a host that is not a valid name; check it for spaces and stray punctuation")
	case numericHostPattern.MatchString(name):
		return "", newURLError("has a host that is neither a name nor an address; write an IPv4 address as four decimal numbers")
	case !encrypted && !g.mayResolveToAllowed(name):
		return "", newURLError("must use https://; http:// works only in networks that the operator has listed in HOOKLINE_ALLOWED_NETWORKS")
	}
	return name, nil
}

// splitCredentials returns user in redacted form, with a trailing "@", and as an
// Authorization header value.
func splitCredentials(user *url.Userinfo) (redactedUser, authorization string) {
	password, _ := user.Password()
	switch {
	case password != "":
		redactedUser = url.User(user.Username()).String() + ":" + redactionMarker + "@"
	case user.Username() != "":
		redactedUser = redactionMarker + "@" // a user name without a password is usually a token
	default:
		return "", ""
	}
	if isRedacted(user) {
		return redactedUser, ""
	}
	return redactedUser, encodeBasicAuth(user)
}

func isRedacted(user *url.Userinfo) bool {
	password, _ := user.Password()
	return password == redactionMarker || password == "" && user.Username() == redactionMarker
}

func encodeBasicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

// trimInvisible removes the leading and trailing white space and Unicode format
// characters that pasted text often has.
func trimInvisible(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}

func newURLError(format string, args ...any) error {
	return apierror.New(apierror.InvalidURL, "The URL %s.", fmt.Sprintf(format, args...)).At("url")
}
