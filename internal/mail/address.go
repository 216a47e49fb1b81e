package mail

import (
	"errors"
	"fmt"
	netmail "net/mail"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
)

const maxAddressBytes = 254

// NormalizeAddress returns the bare address in text, which may have surrounding
// spaces or a display name. The domain is converted to lower-case ASCII.
func NormalizeAddress(text string) (string, error) {
	address, err := parseAddress(text)
	if err != nil {
		return "", err
	}
	// String quotes a local part that needs it.
	return strings.Trim((&netmail.Address{Address: address.Address}).String(), "<>"), nil
}

func parseAddress(text string) (*netmail.Address, error) {
	// Pasted text often has invisible characters at either end.
	text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	if len(text) > 4*maxAddressBytes {
		return nil, errTooLong
	}
	address, err := netmail.ParseAddress(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not a single email address, such as name@example.com", text)
	}
	localPart, domain, _ := strings.CutLast(address.Address, "@")
	domain, err = idna.Lookup.ToASCII(domain)
	if err != nil {
		return nil, fmt.Errorf("%q has no valid domain after its @", text)
	}
	if address.Address = localPart + "@" + domain; len(address.Address) > maxAddressBytes {
		return nil, errTooLong
	}
	return address, nil
}

var errTooLong = errors.New("an email address can have at most 254 bytes")
