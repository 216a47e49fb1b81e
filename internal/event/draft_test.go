package event

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event/eventtest"
)

func TestDraftNormalizesInput(t *testing.T) {
	t.Parallel()
	in := Input{
		OrganizationID: " 481 ", Type: "order.paid\r\n", Object: &Object{Type: " order", ID: "7 "}, BranchID: "12\t",
		Collection: " eu ", Tags: []string{"b ", "a", " b"}, DataClass: " internal", MinRole: "editor", APIVersion: " 2 ",
		CreatedAt: new(time.Date(2027, 1, 4, 10, 30, 0, 999_999_999, time.FixedZone("", 3600))),
	}
	got := mustBuildDraft(t, in)
	expected := &Draft{
		ID: got.ID, OrganizationID: "481", Type: "order.paid", Object: &Object{Type: "order", ID: "7"}, BranchID: "12",
		Collection: "eu", Tags: []string{"b", "a"}, DataClass: "internal", MinRole: access.Editor, APIVersion: "2",
		CreatedAt: time.Date(2027, 1, 4, 9, 30, 0, 999_999_000, time.UTC), Data: []byte("{}"),
	}
	if !reflect.DeepEqual(got, expected) {
		t.Errorf("got      %+v\nexpected %+v", got, expected)
	}
	if in.Object.Type != " order" || in.Tags[0] != "b " {
		t.Errorf("the input changed: %+v", in)
	}
	minimal := mustBuildDraft(t, Input{Type: "a"})
	if minimal.APIVersion != "1" || !minimal.CreatedAt.IsZero() || minimal.ID == got.ID {
		t.Errorf("unexpected defaults: %+v", minimal)
	}
}

func TestDraftRejectsInvalidInput(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		in             Input
		field, message string
	}{
		{Input{}, "type", "blank"},
		{Input{Type: "order paid"}, "type", "not an event type"},
		{Input{Type: "order..paid"}, "type", "not an event type"},
		{Input{Type: "order."}, "type", "not an event type"},
		{Input{Type: "order.*"}, "type", "not an event type"},
		{Input{Type: "webhook.ping"}, "type", "reserved"},
		{Input{Type: strings.Repeat("a", 256)}, "type", "255 characters"},
		{Input{Type: "a", OrganizationID: "4\x001"}, "organizationId", "U+0000"},
		{Input{Type: "a", BranchID: "\xff"}, "branchId", "UTF-8"},
		{Input{Type: "a", Collection: " "}, "collection", "blank"},
		{Input{Type: "a", DataClass: "\n"}, "dataClass", "blank"},
		{Input{Type: "a", APIVersion: "1\n2"}, "apiVersion", "U+000A"},
		{Input{Type: "a", IdempotencyKey: strings.Repeat("é", 256)}, "idempotencyKey", "255 characters"},
		{Input{Type: "a", Tags: []string{"a", ""}}, "tags", "entry 2"},
		{Input{Type: "a", Tags: slices.Repeat([]string{"a"}, 101)}, "tags", "limit is 100"},
		{Input{Type: "a", Object: &Object{Type: "order"}}, "object.id", "blank"},
		{Input{Type: "a", Object: &Object{ID: "7"}}, "object.type", "blank"},
		{Input{Type: "a", MinRole: "owner"}, "minRole", "VIEWER, EDITOR or ADMIN"},
		{Input{Type: "a", CreatedAt: new(time.Date(9999, 12, 31, 23, 0, 0, 0, time.FixedZone("", -7200)))}, "createdAt", "10000"},
		{Input{Type: "a", CreatedAt: new(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC))}, "createdAt", "1 to 9999"},
		{Input{Type: "a", Data: []byte(`[]`)}, "data", "JSON object"},
		{Input{Type: "a", Data: []byte(`"{}"`)}, "data", "JSON object"},
		{Input{Type: "a", Data: []byte(`{"a":1,}`)}, "data", "invalid character '}' at start of string (expecting '\"') at byte offset 7"},
		{Input{Type: "a", Data: []byte(`{"a":`)}, "data", "unexpected EOF"},
		{Input{Type: "a", Data: []byte("{\"a\":\"\xff\"}")}, "data", "invalid UTF-8 at byte offset 6"},
		{Input{Type: "a", Data: buildNestedData(101)}, "data", "100 levels"},
	} {
		_, err := c.in.ToDraft("1")
		assertAPIError(t, err, apierror.InvalidInput, c.field, c.message)
	}
}

func buildNestedData(levels int) []byte {
	return []byte(`{"a":` + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + "}")
}

func TestDraftRemovesOnlyWhiteSpaceFromData(t *testing.T) {
	t.Parallel()
	for input, expected := range map[string]string{
		" null ": `{}`,
		"{ \"a\": 9007199254740993,\r\n\t\"b\": 1e308, \"c\": 1.10, \"d\": [ ], \"e\": { } }\n": `{"a":9007199254740993,"b":1e308,"c":1.10,"d":[],"e":{}}`,
		`{"z": "<a>&😀 नमस्ते", "a": "\u0000", "b": "\ud83d", "z": "\/"}`:                        `{"z":"<a>&😀 नमस्ते","a":"\u0000","b":"\ud83d","z":"\/"}`,
		string(buildNestedData(100)): string(buildNestedData(100)),
	} {
		data := []byte(input)
		if got := mustBuildDraft(t, Input{Type: "a", Data: data}).Data; string(got) != expected || string(data) != input {
			t.Errorf("input %s: got %s, and the input is now %s", input, got, data)
		}
	}
}

func TestDraftAliasesCompactDataUpToSizeLimit(t *testing.T) {
	t.Parallel()
	buildData := func(n int) []byte { return fmt.Appendf(nil, `{"a":"%s"}`, strings.Repeat("x", n-len(`{"a":""}`))) }
	data := buildData(MaxDataBytes)
	if got := mustBuildDraft(t, Input{Type: "a", Data: data}).Data; &got[0] != &data[0] {
		t.Error("compact data was copied")
	}
	mustBuildDraft(t, Input{Type: "a", Data: append(data, "  \n"...)})
	_, err := Input{Type: "a", Data: buildData(MaxDataBytes + 1)}.ToDraft("1")
	assertAPIError(t, err, apierror.TooLarge, "data", "1 MiB")
}

func BenchmarkDraft(b *testing.B) {
	for _, key := range []string{"", "order-7"} {
		in := Input{OrganizationID: "481", Type: "order.paid", Data: eventtest.NewKiBData(), IdempotencyKey: key}
		b.Run("key="+key, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := in.ToDraft("1"); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
