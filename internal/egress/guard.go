package egress

import (
	"net/netip"
	"slices"
	"strings"
)

// A Guard protects against server-side request forgery. It allows public
// addresses over HTTPS, and the Allowed networks over HTTP or HTTPS.
type Guard struct {
	Allowed []netip.Prefix
}

// getBlockReason returns a noun phrase that describes why addr is blocked, such
// as "a private address", or "" if addr is allowed.
func (g Guard) getBlockReason(addr netip.Addr, encrypted bool) string {
	if slices.ContainsFunc(g.Allowed, func(p netip.Prefix) bool { return p.Contains(addr.Unmap()) }) {
		return ""
	}
	if class := Classify(addr); class != Public {
		return string(class)
	}
	if !encrypted {
		return "a public address, which requires https://"
	}
	return ""
}

// mayResolveToAllowed reports whether a host name could resolve to an Allowed network.
// Only names under "localhost" are assumed to resolve to loopback.
func (g Guard) mayResolveToAllowed(host string) bool {
	isLocalhost := strings.HasSuffix("."+strings.TrimSuffix(host, "."), ".localhost")
	return slices.ContainsFunc(g.Allowed, func(p netip.Prefix) bool {
		if isLocalhost {
			return p.Overlaps(netip.MustParsePrefix("127.0.0.0/8")) || p.Contains(netip.IPv6Loopback())
		}
		return !p.Addr().IsLoopback()
	})
}
