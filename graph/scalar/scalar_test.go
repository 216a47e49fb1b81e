package scalar

import (
	"encoding/json/jsontext"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql"

	"github.com/hookline/hookline/internal/apierror"
)

func marshalToString(m graphql.Marshaler) string {
	var b strings.Builder
	m.MarshalGQL(&b)
	return b.String()
}

func TestJSONRoundTripPreservesBytes(t *testing.T) {
	const text = `{"z":"<&>\ud83d", "a":1.10}`
	raw, err := UnmarshalJSON(jsontext.Value(text))
	if got := marshalToString(MarshalJSON(raw)); err != nil || got != text {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestTimeMarshalsAsUTCWithMilliseconds(t *testing.T) {
	for _, text := range []string{"2027-01-04T09:30:00.1Z", "2027-01-04T15:00:00.100999+05:30", " 2027-01-04t09:30:00.1z\n", "2027-01-04 09:30:00.1Z"} {
		parsed, err := UnmarshalTime(text)
		if got := marshalToString(MarshalTime(parsed)); err != nil || got != `"2027-01-04T09:30:00.100Z"` {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
	for _, invalid := range []any{"2027-01-04T09:30:00", "2027-01-04", "9999-12-31T23:59:59-01:00", 5} {
		if _, err := UnmarshalTime(invalid); !apierror.Is(err, apierror.InvalidInput) {
			t.Errorf("%v: got %v", invalid, err)
		}
	}
}

func TestInt64IsLimitedToSafeIntegers(t *testing.T) {
	n, err := UnmarshalInt64("9007199254740991")
	if got := marshalToString(MarshalInt64(n)); err != nil || got != "9007199254740991" {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := UnmarshalInt64("9007199254740992"); !apierror.Is(err, apierror.InvalidInput) {
		t.Errorf("got %v", err)
	}
}
