package egress

import "net/netip"

// A Class is a category of IP address. Its value is a noun phrase for error messages.
type Class string

// The address classes. Only Public is allowed by default.
const (
	Public        Class = "a public address"
	Unspecified   Class = "an unspecified address"
	Loopback      Class = "a loopback address"
	Private       Class = "a private address"
	CarrierNAT    Class = "a carrier-grade NAT address"
	LinkLocal     Class = "a link-local address"
	CloudPlatform Class = "a cloud platform's own address"
	Multicast     Class = "a multicast address"
	Documentation Class = "an address reserved for documentation"
	Tunnel        Class = "a 6to4, Teredo or local NAT64 address"
	Zoned         Class = "an address with a zone"
	Reserved      Class = "a reserved address"
)

// specialRanges lists the ranges that are not globally routable. The first match applies.
var specialRanges = []struct {
	prefix netip.Prefix
	class  Class
}{
	{netip.MustParsePrefix("0.0.0.0/8"), Unspecified},
	{netip.MustParsePrefix("10.0.0.0/8"), Private},
	{netip.MustParsePrefix("100.64.0.0/10"), CarrierNAT},
	{netip.MustParsePrefix("127.0.0.0/8"), Loopback},
	{netip.MustParsePrefix("168.63.129.16/32"), CloudPlatform}, // Azure's host agent
	{netip.MustParsePrefix("169.254.0.0/16"), LinkLocal},
	{netip.MustParsePrefix("172.16.0.0/12"), Private},
	{netip.MustParsePrefix("192.0.0.0/24"), Reserved},
	{netip.MustParsePrefix("192.0.2.0/24"), Documentation},
	{netip.MustParsePrefix("192.88.99.0/24"), Tunnel},
	{netip.MustParsePrefix("192.168.0.0/16"), Private},
	{netip.MustParsePrefix("198.18.0.0/15"), Reserved},
	{netip.MustParsePrefix("198.51.100.0/24"), Documentation},
	{netip.MustParsePrefix("203.0.113.0/24"), Documentation},
	{netip.MustParsePrefix("224.0.0.0/4"), Multicast},
	{netip.MustParsePrefix("240.0.0.0/4"), Reserved},

	{netip.MustParsePrefix("::/128"), Unspecified},
	{netip.MustParsePrefix("::1/128"), Loopback},
	{netip.MustParsePrefix("64:ff9b:1::/48"), Tunnel},
	{netip.MustParsePrefix("2001::/32"), Tunnel},
	{netip.MustParsePrefix("2001::/23"), Reserved},
	{netip.MustParsePrefix("2001:db8::/32"), Documentation},
	{netip.MustParsePrefix("2002::/16"), Tunnel},
	{netip.MustParsePrefix("3fff::/20"), Documentation},
	{netip.MustParsePrefix("fc00::/7"), Private},
	{netip.MustParsePrefix("fe80::/10"), LinkLocal},
	{netip.MustParsePrefix("ff00::/8"), Multicast},
}

var (
	nat64         = netip.MustParsePrefix("64:ff9b::/96")
	globalUnicast = netip.MustParsePrefix("2000::/3")
)

// Classify returns the class of addr. An IPv4-mapped or NAT64 address has the
// class of the embedded IPv4 address, to which its packets are routed.
func Classify(addr netip.Addr) Class {
	if addr.Zone() != "" {
		return Zoned
	}
	if addr.Is4In6() || nat64.Contains(addr) {
		bytes := addr.As16()
		addr = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	for _, special := range specialRanges {
		if special.prefix.Contains(addr) {
			return special.class
		}
	}
	if addr.Is4() || globalUnicast.Contains(addr) {
		return Public
	}
	return Reserved
}
