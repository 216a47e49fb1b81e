package egress

import (
	"errors"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/apierror"
)

var validURLs = map[string]Target{
	"https://example.com/hook ":                 {URL: "https://example.com/hook"},
	"\uFEFF https://example.com/hook\u200B\r\n": {URL: "https://example.com/hook"},
	"HTTPS://Example.COM/Hook?Key=A":            {URL: "https://example.com/Hook?Key=A"},
	"https://example.com":                       {URL: "https://example.com"},
	"https://example.com:/a#part":               {URL: "https://example.com/a"},
	"https://example.com.:8443/a%2Fb":           {URL: "https://example.com.:8443/a%2Fb"},
	"https://my_app.example.com/":               {URL: "https://my_app.example.com/"},
	"https://r3---a.example.com/":               {URL: "https://r3---a.example.com/"},
	"https://[2606:4700:0::1111]:8443/":         {URL: "https://[2606:4700::1111]:8443/"},
	"https://Bücher.example/ü b?q=ü b&r=%20":    {URL: "https://xn--bcher-kva.example/%C3%BC%20b?q=%C3%BC%20b&r=%20"},
	"https://user:p%40ss@example.com/":          {"https://user:***@example.com/", "Basic dXNlcjpwQHNz"},
	"https://user:p@ss@example.com/":            {"https://user:***@example.com/", "Basic dXNlcjpwQHNz"},
	"https://token@example.com/":                {"https://***@example.com/", "Basic dG9rZW46"},
	"https://token:@example.com/":               {"https://***@example.com/", "Basic dG9rZW46"},
	"https://@example.com/":                     {URL: "https://example.com/"},
	"https://user:***@example.com/":             {URL: "https://user:***@example.com/"},
}

func TestParseURLNormalizesValidInput(t *testing.T) {
	for text, expected := range validURLs {
		if got, err := (Guard{}).ParseURL(text); err != nil || got != expected {
			t.Errorf("%q: got %+v, %v; expected %+v", text, got, err, expected)
		}
	}
}

func TestParseURLErrorHasTheCauseButNoSecret(t *testing.T) {
	for text, cause := range map[string]string{
		"":                                              "must start with https://",
		"example.com/SECRET":                            "must start with https://",
		"127.0.0.1:9001":                                "has no scheme",
		"http://127.0.0.1:9001":                         "HOOKLINE_ALLOWED_NETWORKS",
		"http://localhost:9001":                         "HOOKLINE_ALLOWED_NETWORKS",
		"ftp://example.com/SECRET":                      "must start with https://",
		"https:///SECRET":                               "must start with https://",
		"http://example.com/SECRET":                     "must use https://",
		"http://1.1.1.1/SECRET":                         "requires https://",
		"https://example.com/SEC\nRET":                  "line break",
		"https://user:SECRET/x@example.com/":            "percent-encode",
		"https://example.com/SECRET%zz":                 "percent-encode",
		"https://example.com:0/":                        "port",
		"https://example.com:65536/":                    "port",
		"https://a..example.com/":                       "not a valid name",
		"https://a,b.example.com/":                      "not a valid name",
		"https://127.0.0.1/SECRET":                      "loopback",
		"https://[::ffff:10.0.0.1]/":                    "private",
		"https://[fe80::1%25eth0]/":                     "zone",
		"https://2130706433/":                           "four decimal numbers",
		"https://127.1/":                                "four decimal numbers",
		"https://0x7f.0.0.0x1/":                         "four decimal numbers",
		"https://１２７.０.０.１/":                            "four decimal numbers",
		"https://a.b/" + strings.Repeat("SECRET", 4096): "longer than",
		"https://a.b/" + strings.Repeat("ü", 1000):      "longer than",
	} {
		_, err := Guard{}.ParseURL(text)
		got, ok := errors.AsType[*apierror.Error](err)
		if !ok || got.Code != apierror.InvalidURL || got.Field != "url" ||
			!strings.Contains(got.Message, cause) || strings.Contains(got.Error(), "SECRET") {
			t.Errorf("%.50q: got %v, expected %q", text, err, cause)
		}
	}
}

func TestAllowedNetworksExemptOnlyTheirOwnAddresses(t *testing.T) {
	for _, test := range []struct {
		network, url string
		valid        bool
	}{
		{"127.0.0.0/8", "http://127.0.0.1:9000", true},
		{"127.0.0.0/8", "http://localhost:9000", true},
		{"127.0.0.0/8", "http://[::ffff:127.0.0.1]", true},
		{"::1/128", "http://app.localhost", true},
		{"127.0.0.0/8", "http://example.com", false},
		{"127.0.0.0/8", "http://[::1]", false},
		{"127.0.0.0/8", "https://10.0.0.1", false},
		{"10.1.0.0/16", "http://10.1.2.3", true},
		{"10.1.0.0/16", "http://billing.internal", true},
		{"10.1.0.0/16", "http://10.2.0.1", false},
		{"10.1.0.0/16", "http://localhost", false},
	} {
		if _, err := newGuard(test.network).ParseURL(test.url); (err == nil) != test.valid {
			t.Errorf("%s with %s allowed: %v", test.url, test.network, err)
		}
	}
}

func TestHasMaskedCredentials(t *testing.T) {
	for text, expected := range map[string]bool{
		"\uFEFFhttps://user:***@example.com/": true,
		"https://***@example.com":             true,
		"https://user:%2A%2A%2A@example.com/": true,
		"https://user:new@example.com/":       false,
		"https://example.com/***@":            false,
	} {
		if HasRedactedCredentials(text) != expected {
			t.Errorf("%q: expected %v", text, expected)
		}
	}
}

// FuzzParseURL checks that ParseURL is idempotent, and that ParseEndpoint accepts its output.
func FuzzParseURL(f *testing.F) {
	for text := range validURLs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		target, err := Guard{}.ParseURL(text)
		if err != nil {
			return
		}
		if reparsed, err := (Guard{}).ParseURL(target.URL); err != nil || reparsed != (Target{URL: target.URL}) {
			t.Errorf("%q became %+v, %v", target.URL, reparsed, err)
		}
		if target.Authorization != "" && !HasRedactedCredentials(target.URL) {
			t.Errorf("%q has no redaction marker", target.URL)
		}
		endpoint, err := ParseEndpoint(target.URL)
		if err != nil || unsafeQueryPattern.MatchString(endpoint.Host()+endpoint.url.RequestURI()) {
			t.Errorf("%q cannot be sent: %v", target.URL, err)
		}
	})
}

func TestCheckHeader(t *testing.T) {
	for _, name := range []string{"AUTHORIZATION", "User-Agent", "X-Api-Key", "Idempotency-Key"} {
		if err := CheckHeader(name, "Bearer SECRET"); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for name, value := range map[string]string{
		"Host": "SECRET", "content-LENGTH": "1", "Transfer-Encoding": "SECRET", "Proxy-Authorization": "SECRET",
		"": "SECRET", "X-Key: SECRET": "", "X-A": "SECRET\n", "X-B": "SECRET\r\nX-C: 1", "X-D": "SECRET\x00",
	} {
		if err := CheckHeader(name, value); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: got %v, expected an error without the value", name, err)
		}
	}
}
