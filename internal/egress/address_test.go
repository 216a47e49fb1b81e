package egress

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestClassify(t *testing.T) {
	for class, addresses := range map[Class]string{
		Public: "1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 " +
			"2606:4700::1111 2001:4860::8888 ::ffff:1.1.1.1 64:ff9b::1.1.1.1",
		Unspecified:   "0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0",
		Loopback:      "127.0.0.1 127.255.255.254 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1",
		Private:       "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 fc00::1 fd00:ec2::254 ::ffff:10.0.0.1 64:ff9b::a00:1",
		CarrierNAT:    "100.64.0.0 100.127.255.255",
		LinkLocal:     "169.254.0.1 169.254.169.254 fe80::1 ::ffff:169.254.1.1",
		CloudPlatform: "168.63.129.16",
		Multicast:     "224.0.0.1 239.255.255.255 ff02::1",
		Documentation: "192.0.2.1 198.51.100.1 203.0.113.1 2001:db8::1 3fff::1",
		Tunnel:        "2002:7f00:1:: 2002:101:101:: 2001::1 64:ff9b:1::1 192.88.99.1",
		Zoned:         "fe80::1%eth0 2606:4700::1111%eth0 ::1%lo",
		Reserved:      "192.0.0.192 198.18.0.1 240.0.0.1 255.255.255.255 ::127.0.0.1 ::ffff:0:7f00:1 100::1 fec0::1 2001:2::1 5f00::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := Classify(netip.MustParseAddr(address)); got != class {
				t.Errorf("%s is %s, expected %s", address, got, class)
			}
		}
	}
	if Classify(netip.Addr{}) == Public {
		t.Error("the zero address is public")
	}
}

func TestInterleaveFamilies(t *testing.T) {
	parseAddresses := func(text string) (addresses []netip.AddrPort) {
		for address := range strings.FieldsSeq(text) {
			addresses = append(addresses, netip.AddrPortFrom(netip.MustParseAddr(address), 1))
		}
		return addresses
	}
	got := interleaveFamilies(parseAddresses("::1 ::2 ::3 ::4 ::5 ::6 ::7 ::8 ::9 127.0.0.1 127.0.0.2"))
	if expected := parseAddresses("::1 127.0.0.1 ::2 127.0.0.2 ::3 ::4 ::5 ::6"); !slices.Equal(got, expected) {
		t.Errorf("got %v, expected %v", got, expected)
	}
}
