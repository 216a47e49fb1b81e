// Package client calls Hookline's public GraphQL API.
//
// An error response is returned as an [apierror.Error]. Any other error means that no valid
// response was received, and the operation may or may not have taken effect.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/hookline/hookline/internal/apierror"
)

const callTimeout = time.Minute

// Vars holds the variables of an operation, or the fields of an input object.
type Vars = map[string]any

// A Client sends requests to one server with one API key.
type Client struct {
	server *url.URL
	token  string
	http   http.Client
}

// New returns a Client that does not follow redirects, so token is sent only to server.
func New(server *url.URL, token string) *Client {
	return &Client{server: server, token: token, http: http.Client{CheckRedirect: DisableRedirects}}
}

// DisableRedirects is an [http.Client] CheckRedirect function that returns the redirect response
// to the caller.
func DisableRedirects(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Call executes an operation and decodes its data into result, which may be nil.
func (c *Client) Call(ctx context.Context, query string, vars Vars, result any) error {
	body, err := encodeRequest(query, vars)
	if err != nil {
		return err
	}
	return c.CallEncoded(ctx, body, result)
}

// CallEncoded is like Call for a JSON-encoded request, which it sends unmodified.
func (c *Client) CallEncoded(ctx context.Context, body []byte, result any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	response, err := c.postRequest(ctx, body, "application/json")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return c.readResponse(response, result)
}

func encodeRequest(query string, vars Vars) ([]byte, error) {
	return json.Marshal(Vars{"query": query, "variables": vars})
}

func (c *Client) postRequest(ctx context.Context, body []byte, accept string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.server.JoinPath("graphql").String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {accept}, "Authorization": {"Bearer " + c.token}}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.wrapTransportError(errors.Unwrap(err))
	}
	return response, nil
}

func (c *Client) wrapTransportError(cause error) error {
	return fmt.Errorf("no response from %s: %w", c.server, cause)
}

func (c *Client) readResponse(response *http.Response, result any) error {
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return c.wrapTransportError(err)
	}
	switch err := decodeResponse(body, result); {
	case !errors.Is(err, errNotGraphQL):
		return err
	case response.StatusCode >= http.StatusInternalServerError, response.StatusCode == http.StatusTooManyRequests:
		return c.wrapTransportError(errors.New(response.Status)) // from a proxy
	default:
		return apierror.New(apierror.NotFound, "%s returned %s without a GraphQL response; check the URL and any proxy", c.server, response.Status)
	}
}

var errNotGraphQL = errors.New("the response is not a GraphQL response")

func decodeResponse(body []byte, result any) error {
	var response struct {
		Data   jsontext.Value
		Errors []struct {
			Message    string
			Extensions struct {
				Code  apierror.Code
				Field string
			}
		}
	}
	caseInsensitive := json.MatchCaseInsensitiveNames(true)
	switch err := json.Unmarshal(body, &response, caseInsensitive); {
	case err == nil && len(response.Errors) > 0:
		firstError := response.Errors[0]
		return &apierror.Error{Code: firstError.Extensions.Code, Message: firstError.Message, Field: firstError.Extensions.Field}
	case err != nil || response.Data.Kind() != '{':
		return errNotGraphQL
	case result == nil:
		return nil
	}
	return json.Unmarshal(response.Data, result, caseInsensitive)
}

// IsRetryable reports whether a call that failed with err may succeed on retry.
func IsRetryable(err error) bool {
	apiErr, isAPIError := errors.AsType[*apierror.Error](err)
	return !isAPIError || apiErr.Code == apierror.Unavailable || apiErr.Code == apierror.RateLimited || apiErr.Code == apierror.Internal
}

// IsConnectError reports whether err occurred before a connection was established, so that the
// request was not sent.
func IsConnectError(err error) bool {
	opErr, ok := errors.AsType[*net.OpError](err)
	return ok && opErr.Op == "dial" || errors.As(err, new(*tls.CertificateVerificationError)) || errors.Is(err, http.ErrSchemeMismatch)
}

// SleepBackoff sleeps for 100 ms × 2^failureCount, at most 5 s, or until ctx is done.
func SleepBackoff(ctx context.Context, failureCount int) {
	select {
	case <-time.After(min(100*time.Millisecond<<min(failureCount, 6), 5*time.Second)):
	case <-ctx.Done():
	}
}
