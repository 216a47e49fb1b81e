package egress

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// CheckHeader returns an error unless a webhook may send this custom header.
// The error never includes value, nor an invalid name, which may be a pasted
// header line with a secret in it.
func CheckHeader(name, value string) error {
	if !httpguts.ValidHeaderFieldName(name) {
		return errors.New("a header's name must be letters, digits and hyphens, with no spaces or colon")
	}
	switch strings.ToLower(name) {
	case "host", "content-length", "content-type", "content-encoding", "expect",
		"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "http2-settings",
		"proxy-authenticate", "proxy-authorization", "proxy-connection":
		return fmt.Errorf("the header %s is reserved for the HTTP request itself; choose another name", name)
	}
	if !httpguts.ValidHeaderFieldValue(value) {
		return fmt.Errorf("the value of the header %s contains a line break or control character; remove it", name)
	}
	return nil
}
