package mail

import (
	netmail "net/mail"
	"regexp"
	"strings"
)

var (
	qualifiedNamePattern = regexp.MustCompile(`(?i)^([a-z0-9-]+\.)+[a-z][a-z0-9-]*$`)
	localDomainPattern   = regexp.MustCompile(`(?i)\.(local|localdomain|localhost|internal)$`)
)

// chooseEHLOName returns the first of names that is a fully qualified public domain name.
// Relays reject a short host name, such as a container's. If none qualifies, it returns
// an address literal, the only other form that RFC 5321 permits.
func chooseEHLOName(names ...string) string {
	for _, name := range names {
		if qualifiedNamePattern.MatchString(name) && !localDomainPattern.MatchString(name) {
			return name
		}
	}
	return "[127.0.0.1]"
}

func getDomain(address *netmail.Address) string {
	_, domain, _ := strings.CutLast(address.Address, "@")
	return domain
}
