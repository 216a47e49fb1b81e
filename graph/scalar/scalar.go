// Package scalar marshals and unmarshals the schema's scalars: ID, JSON, Time and Int64.
package scalar

import (
	"encoding/json/jsontext"
	"fmt"
	"io"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
)

// MarshalJSON writes raw, which must be valid JSON, byte for byte. Empty is null.
func MarshalJSON(raw jsontext.Value) graphql.Marshaler {
	if len(raw) == 0 {
		return graphql.Null
	}
	return graphql.WriterFunc(func(w io.Writer) { _, _ = w.Write(raw) })
}

// UnmarshalJSON returns the raw bytes that the transport preserved for a JSON input, or
// nil for null. They are valid UTF-8 and valid JSON, but may contain white space,
// duplicate names and escaped lone surrogates.
func UnmarshalJSON(v any) (jsontext.Value, error) {
	raw, ok := v.(jsontext.Value)
	if !ok && v != nil {
		return nil, fmt.Errorf("JSON scalar input has type %T, expected jsontext.Value", v)
	}
	return raw, nil
}

// MarshalTime writes t in UTC with milliseconds. The zero time is null.
func MarshalTime(t time.Time) graphql.Marshaler {
	if t.IsZero() {
		return graphql.Null
	}
	return graphql.WriterFunc(func(w io.Writer) {
		const layout = `"2006-01-02T15:04:05.000Z"`
		_, _ = w.Write(t.UTC().AppendFormat(make([]byte, 0, len(layout)), layout))
	})
}

// UnmarshalTime reads an RFC 3339 timestamp with any offset, and returns it in UTC.
func UnmarshalTime(v any) (time.Time, error) {
	text, _ := v.(string)
	t, err := event.ParseTime(text)
	if t = t.UTC(); err != nil || t.Year() < 1 || t.Year() > 9999 {
		return time.Time{}, apierror.New(apierror.InvalidInput,
			`A time must be an RFC 3339 string with an offset, such as "2027-01-04T09:30:00Z".`)
	}
	return t, nil
}

// MarshalInt64 writes n as a JSON number.
func MarshalInt64(n int64) graphql.Marshaler { return graphql.MarshalInt64(n) }

// UnmarshalInt64 reads an integer that a JavaScript number represents exactly.
func UnmarshalInt64(v any) (int64, error) {
	const limit = 1 << 53
	n, err := graphql.UnmarshalInt64(v)
	if err != nil || n <= -limit || n >= limit {
		return 0, apierror.New(apierror.InvalidInput, "An Int64 must be an integer with a magnitude below 2^53.")
	}
	return n, nil
}
