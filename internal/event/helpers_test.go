package event

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hookline/hookline/internal/apierror"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still override it
	m.Run()
}

func assertAPIError(t *testing.T, err error, code apierror.Code, field, message string) {
	t.Helper()
	got, ok := errors.AsType[*apierror.Error](err)
	if !ok || got.Code != code || got.Field != field || !strings.Contains(got.Message, message) {
		t.Errorf("got %#v, expected %s at %q containing %q", err, code, field, message)
	}
}

func mustBuildDraft(t rapid.TB, in Input) *Draft {
	t.Helper()
	d, err := in.ToDraft("1")
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func decodeJSON(t rapid.TB, text []byte) (value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil || !json.Valid(text) {
		t.Fatalf("%s is not JSON: %v", text, err)
	}
	return value
}
