package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"unicode"

	"github.com/hookline/hookline/cmd/hookline/client"
	"github.com/hookline/hookline/cmd/hookline/server"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/embedded"
)

const defaultServerURL = "http://127.0.0.1:8080"

// connectionFlags holds the flags of the commands that call a server.
type connectionFlags struct {
	URL          string `group:"Connecting" placeholder:"URL" help:"Server URL (default: ${defaultServerURL})."`
	Token        string `group:"Connecting" placeholder:"KEY" help:"API key (default for a loopback URL: HOOKLINE_OPERATOR_KEY, or the operator key in the data directory)."`
	Organization string `group:"Connecting" short:"o" placeholder:"ID" help:"Organization ID (default: the API key's organization)."`
	DataDir      string `group:"Connecting" type:"path" placeholder:"DIR" help:"Data directory of the local server."`
}

func (c *connectionFlags) organizationID() string { return strings.TrimSpace(c.Organization) }

func (c *connectionFlags) serverURL() string {
	return cmp.Or(strings.TrimSpace(c.URL), defaultServerURL)
}

func (c *connectionFlags) newClient() (*client.Client, error) {
	address, err := parseURL(c.serverURL())
	if err != nil || address.User != nil || address.RawQuery != "" {
		return nil, errors.New("--url must be an HTTP or HTTPS URL without credentials or a query, such as https://hooks.example.com")
	}
	address.Path, address.Fragment = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), "/graphql"), ""
	token, err := c.resolveToken(address)
	if err != nil {
		return nil, err
	} else if strings.ContainsFunc(token, unicode.IsControl) {
		return nil, errors.New("the API key contains a line break or another control character")
	}
	return client.New(address, token), nil
}

// resolveToken falls back to the operator key only for a loopback address, because that key is the
// root credential.
func (c *connectionFlags) resolveToken(address *url.URL) (string, error) {
	if token := strings.TrimSpace(c.Token); token != "" {
		return token, nil
	}
	if !isLoopback(address) {
		return "", fmt.Errorf("%s is not a loopback address, so an API key is required: set HOOKLINE_TOKEN or --token", address.Host)
	}
	if key := strings.TrimSpace(os.Getenv("HOOKLINE_OPERATOR_KEY")); key != "" {
		return key, nil
	}
	dir, err := resolveDataDir(c.DataDir)
	if err != nil {
		return "", err
	}
	key, err := embedded.ReadSecret(dir, server.OperatorKeyFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("no operator key found in %s: start `hookline serve`, set --data-dir to its data directory, or set HOOKLINE_TOKEN", dir)
	} else if err != nil {
		return "", fmt.Errorf("%w; run this as the server's user, or set HOOKLINE_TOKEN", err)
	}
	return key, nil
}

// parseURL parses an HTTP or HTTPS URL. The scheme defaults to http for a loopback host, and to
// https otherwise.
func parseURL(text string) (*url.URL, error) {
	schemeless := !strings.Contains(text, "://")
	if schemeless {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("not an HTTP or HTTPS URL")
	}
	if u.Host = strings.ToLower(u.Host); schemeless && isLoopback(u) {
		u.Scheme = "http"
	}
	return u, nil
}

func isLoopback(u *url.URL) bool {
	address, err := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || err == nil && address.IsLoopback()
}

// addErrorHint appends the API error code to err, and the flag that is likely to fix it.
func (c *connectionFlags) addErrorHint(err error) error {
	apiErr, isAPIError := errors.AsType[*apierror.Error](err)
	switch {
	case client.IsConnectError(err):
		return fmt.Errorf("%w\nCheck that the server is running, or set --url", err)
	case !isAPIError:
		return err
	case apiErr.Code == apierror.AuthRequired && c.Token == "":
		return fmt.Errorf("%w (%s)\nThe local operator key was sent to %s; check --url, or select another key with --token or --data-dir", err, apiErr.Code, c.serverURL())
	case apiErr.Code == apierror.AuthRequired:
		return fmt.Errorf("%w (%s)\nThe API key was sent to %s; check --url and --token", err, apiErr.Code, c.serverURL())
	case apiErr.Code == apierror.InvalidInput && strings.HasSuffix(apiErr.Field, "organizationId") && c.organizationID() == "":
		return fmt.Errorf("%w (%s)\nSpecify the organization with --organization", err, apiErr.Code)
	}
	return fmt.Errorf("%w (%s)", err, apiErr.Code)
}
