package webhook

import "testing"

func TestRedactHidesWhatAReceiverEchoes(t *testing.T) {
	r := Secrets{
		Current: "whsec_c2VjcmV0", Authorization: "Basic dXNlcjpwYXNzd29yZA==",
		Headers: []Header{{"X-Token", "Bearer abcdef123456"}, {"X-Version", "2"}},
	}.NewRedactor()
	for text, expected := range map[string]string{
		"":                                   "",
		"version 2 is fine":                  "version 2 is fine",
		`{"X-Token":"Bearer abcdef123456"}`:  `{"X-Token":"***"}`,
		"the token abcdef123456 has expired": "the token *** has expired",
		"Basic dXNlcjpwYXNzd29yZA==, or user:password": "***, or user:***",
		"expected a signature by whsec_c2VjcmV0.":      "expected a signature by ***.",
		"cut off at Bearer abcd":                       "cut off at ***",
	} {
		if got := r.Redact(text); got != expected {
			t.Errorf("%q: got %q, expected %q", text, got, expected)
		}
	}
}
