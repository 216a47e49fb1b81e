package main

import (
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/apierror"
)

func TestOperatorKeyIsUsedOnlyForLoopback(t *testing.T) {
	t.Setenv("HOOKLINE_OPERATOR_KEY", "root-key")
	for text, expected := range map[string]struct{ url, token string }{
		"http://127.0.0.1:8080":         {"http://127.0.0.1:8080", "root-key"},
		"LocalHost:9090":                {"http://localhost:9090", "root-key"},
		"HTTP://[::1]:8080":             {"http://[::1]:8080", "root-key"},
		"hooks.example.com":             {"https://hooks.example.com", ""},
		"http://192.0.2.1:8080":         {"http://192.0.2.1:8080", ""},
		"http://localhost.example.com":  {"http://localhost.example.com", ""},
		"http://127.0.0.1@example.com":  {"http://127.0.0.1@example.com", ""},
		"https://127.0.0.1.example.com": {"https://127.0.0.1.example.com", ""},
	} {
		address, err := parseURL(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		token, err := new(connectionFlags).resolveToken(address)
		if address.String() != expected.url || token != expected.token || (err != nil) != (token == "") {
			t.Errorf("%s: got %s, %q and %v, expected %v", text, address, token, err, expected)
		}
	}
}

func TestAuthenticationErrorIncludesServerURL(t *testing.T) {
	for c, expected := range map[connectionFlags]string{
		{}:                                    defaultServerURL + "; check --url",
		{URL: "localhost:9090", Token: "key"}: "localhost:9090; check --url",
	} {
		if err := c.addErrorHint(apierror.New(apierror.AuthRequired, "This key is unknown.")); !strings.Contains(err.Error(), expected) {
			t.Errorf("got %q, expected it to contain %q", err, expected)
		}
	}
}

func TestLoginCommandIncludesNonDefaultFlags(t *testing.T) {
	defaultDir, err := resolveDataDir("")
	if err != nil {
		t.Fatal(err)
	}
	for expected, got := range map[string]string{
		"hookline login": formatLoginCommand(defaultServerURL, defaultDir),
		"hookline login --url 'http://127.0.0.1:9090' --data-dir '/my data'": formatLoginCommand("http://127.0.0.1:9090", "/my data"),
	} {
		if got != expected {
			t.Errorf("got %q, expected %q", got, expected)
		}
	}
}
