package operation

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/url"
	"unicode/utf8"

	"github.com/hookline/hookline/internal/apierror"
)

// MaxRequestBytes limits the size of a request, both as received and with every variable reference
// expanded.
const MaxRequestBytes = 16 << 20

// A Request holds the GraphQL request parameters, independent of the transport.
type Request struct {
	Query     []byte // empty if Hash identifies a persisted query
	Name      string // the operationName parameter
	Variables []byte // a valid JSON object, or nil
	Hash      string // the query's SHA-256 in hexadecimal, if the client sent it
}

// ParseJSON parses a request from a JSON object in UTF-8. The result aliases body.
func ParseJSON(body []byte) (Request, error) {
	if !utf8.Valid(body) {
		return Request{}, apierror.New(apierror.InvalidInput, "The request is not valid UTF-8.")
	}
	decoder := newJSONReader(body)
	defer decoder.release()
	if decoder.peekKind() != '{' {
		return Request{}, apierror.New(apierror.InvalidInput,
			`The request must be one JSON object, such as {"query":"{ __typename }"}.`)
	}
	var r Request
	for name := range decoder.members() {
		if value := decoder.readValue(); value != nil {
			if err := r.setParameter(name, value); err != nil {
				return Request{}, err
			}
		}
	}
	if err := decoder.checkEnd(); err != nil {
		return Request{}, apierror.New(apierror.InvalidInput, "The request is not valid JSON: %v.", err)
	}
	return r, r.requireQuery()
}

// ParseURL parses a request from the query parameters of a GET request.
func ParseURL(params url.Values) (Request, error) {
	r := Request{Query: []byte(params.Get("query")), Name: params.Get("operationName")}
	if !utf8.Valid(r.Query) {
		return Request{}, apierror.Invalid("query", "query is not valid UTF-8.")
	}
	for _, name := range []string{"variables", "extensions"} {
		value := jsontext.Value(bytes.TrimSpace([]byte(params.Get(name))))
		if len(value) == 0 {
			continue
		}
		if !utf8.Valid(value) || !value.IsValid(VerbatimJSONOptions) {
			return Request{}, apierror.Invalid(name, "%s is not valid JSON.", name)
		}
		if err := r.setParameter([]byte(name), value); err != nil {
			return Request{}, err
		}
	}
	return r, r.requireQuery()
}

func (r *Request) setParameter(name []byte, value jsontext.Value) error {
	if value.Kind() == 'n' {
		return nil
	}
	switch string(name) {
	case "query":
		var ok bool
		if r.Query, ok = unquote(value); !ok {
			return apierror.Invalid("query", "query must be a string.")
		}
	case "operationName":
		text, ok := unquote(value)
		if !ok {
			return apierror.Invalid("operationName", "operationName must be a string.")
		}
		r.Name = string(text)
	case "variables":
		if value.Kind() != '{' {
			return apierror.Invalid("variables", "variables must be a JSON object.")
		}
		r.Variables = value
	case "extensions":
		return r.setExtensions(value)
	}
	return nil
}

func (r *Request) setExtensions(value jsontext.Value) error {
	var extensions struct {
		PersistedQuery *struct {
			Version int    `json:"version"`
			Hash    string `json:"sha256Hash"`
		} `json:"persistedQuery"`
	}
	err := json.Unmarshal(value, &extensions, VerbatimJSONOptions)
	persisted := extensions.PersistedQuery
	if err != nil || persisted != nil && persisted.Version != 1 {
		return apierror.Invalid("extensions",
			`extensions must be a JSON object, and any persistedQuery in it {"version":1,"sha256Hash":"…"}.`)
	}
	if persisted != nil {
		r.Hash = persisted.Hash
	}
	return nil
}

func (r *Request) requireQuery() error {
	if len(r.Query) == 0 && r.Hash == "" {
		return apierror.Invalid("query", "The request has no query.")
	}
	return nil
}
