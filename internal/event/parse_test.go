package event

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
)

const fullInput = `{"organizationId":481,"type":"order.paid","data":{"b": 1.10, "a":"\ud83d","b":2},"object":{"type":"order","id":9007199254740993},` +
	`"branchId":"b-1","collection":"eu","tags":["v\u0069p"],"dataClass":"internal","minRole":"Admin","apiVersion":"2",` +
	`"createdAt":"2027-01-04t09:30:00z","idempotencyKey":"k"}`

func TestParseInputReadsEveryField(t *testing.T) {
	t.Parallel()
	expected := Input{
		OrganizationID: "481", Type: "order.paid", Data: []byte(`{"b":1.10,"a":"\ud83d","b":2}`),
		Object: &Object{Type: "order", ID: "9007199254740993"}, BranchID: "b-1", Collection: "eu", Tags: []string{"vip"},
		DataClass: "internal", MinRole: access.Admin, APIVersion: "2", IdempotencyKey: "k",
		CreatedAt: new(time.Date(2027, 1, 4, 9, 30, 0, 0, time.UTC)),
	}
	marshalled, err := json.Marshal(expected)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{fullInput, " " + fullInput + "\r\n", string(marshalled)} {
		line := []byte(text)
		got, err := ParseInput(line)
		clear(line)
		if err != nil || !reflect.DeepEqual(got, expected) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
}

func TestParseInputReadsNullAsAbsent(t *testing.T) {
	t.Parallel()
	got, err := ParseInput([]byte(`{"type":"a","data":null,"object":null,"tags":null,"minRole":null,"createdAt":null,"branchId":null}`))
	if err != nil || !reflect.DeepEqual(got, Input{Type: "a"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestParseInputRejectsInvalidInput(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ line, field, message string }{
		{``, "", "unexpected EOF"},
		{`{"type":"a"} {}`, "", "at byte offset 13"},
		{`["a"]`, "", "JSON object"},
		{`{"Type":"a"}`, "Type", `unknown field "Type"`},
		{`{"\u001b[2J":null}`, `\x1b[2J`, "unknown field"},
		{`{"type":"a","t\u0079pe":"b"}`, "type", "duplicate field"},
		{`{"type":7}`, "type", "a string"},
		{`{"collection":"\ud83d"}`, "collection", "surrogate"},
		{`{"organizationId":4.5}`, "organizationId", "string or an integer"},
		{`{"branchId":1e3}`, "branchId", "string or an integer"},
		{`{"object":"order"}`, "object", "must be an object"},
		{`{"object":{"kind":"order"}}`, "object.kind", "type, id"},
		{`{"object":{"id":true}}`, "object.id", "string or an integer"},
		{`{"object":{"id":1,"id":2}}`, "object.id", "duplicate field"},
		{`{"data":{},"data":{}}`, "data", "duplicate field"},
		{`{"data":{"a":1,"a":2},"type":"a","type":"b"}`, "type", "duplicate field"},
		{`{"data":{},"branchId":"\ud83d"}`, "branchId", "surrogate"},
		{`{"tags":["a",7]}`, "tags", "array of strings"},
		{`{"tags":"a"}`, "tags", "array"},
		{`{"tags":["a",null]}`, "tags", "entry 2"},
		{`{"minRole":"root"}`, "minRole", "VIEWER"},
		{`{"createdAt":"2027-01-04T09:30:00"}`, "createdAt", "with an offset"},
		{`{"data":` + string(buildNestedData(101)) + `}`, "data", "100 levels"},
	} {
		_, err := ParseInput([]byte(c.line))
		assertAPIError(t, err, apierror.InvalidInput, c.field, c.message)
	}
	if _, err := ParseInput([]byte(`{"data":` + string(buildNestedData(100)) + `}`)); err != nil {
		t.Errorf("100 levels: %v", err)
	}
}
