package operation

import (
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hookline/hookline/internal/apierror"
)

const (
	publishMutation = `mutation($in:EventInput!){publishEvent(input:$in){id}}`
	numbersJSON     = `{"a":9007199254740993,"b":1e308,"c":1.10,"d":[],"e":{},"f":-123456789012345678901234567890}`
	escapesJSON     = `{"z":"<a>&😀 नमस्ते","a":"\u0000", "b":"\ud83d","a":"\/"}`
)

func TestJSONInputsArePreservedVerbatim(t *testing.T) {
	buildInlineMutation := func(definitions, data string) string {
		return `mutation` + definitions + `{publishEvent(input:{type:"a",data:` + data + `}){id}}`
	}
	for name, testCase := range map[string]struct{ query, variables, expected string }{
		"numbers in an input":      {publishMutation, `{"in":{"data":` + numbersJSON + `,"type":"a"}}`, numbersJSON},
		"escapes in an input":      {publishMutation, `{"in":{"type":"a","data" : ` + escapesJSON + ` }}`, escapesJSON},
		"a variable of JSON":       {buildInlineMutation(`($d:JSON)`, `$d`), `{"d":` + escapesJSON + `}`, escapesJSON},
		"inline numbers":           {buildInlineMutation(``, strings.ReplaceAll(numbersJSON, `"`, ``)), ``, numbersJSON},
		"one inline number":        {buildInlineMutation(``, `99999999999999999999`), ``, `99999999999999999999`},
		"inline enums and strings": {buildInlineMutation(``, `{z:"<\n\u0000",a:[WORD,_x,true,null,"""b"""]}`), ``, `{"z":"<\n\u0000","a":["WORD","_x",true,null,"b"]}`},
		"variables in inline":      {buildInlineMutation(`($f:Float,$d:JSON,$no:Int)`, `{no:$no,f:$f,l:[$d,$no]}`), `{"f" : 1.10, "d":` + escapesJSON + `}`, `{"f":1.10,"l":[` + escapesJSON + `,null]}`},
		"a variable's default":     {`mutation($in:EventInput={type:"a",data:{b:1.10,a:[],c:1e999}}){publishEvent(input:$in){id}}`, ``, `{"b":1.10,"a":[],"c":1e999}`},
	} {
		op, err := prepareOperation(testCase.query, testCase.variables)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := getFirstFieldArguments(op)["input"].(map[string]any)["data"].(jsontext.Value); string(got) != testCase.expected {
			t.Errorf("%s: got %s, expected %s", name, got, testCase.expected)
		}
	}
}

func TestVariablesAreCoerced(t *testing.T) {
	op, err := prepareOperation(`mutation($in:CreateWebhookInput!){createWebhook(input:$in){secret}}`, `{"unused":[1],"in":{"__typename":"X",
		"organizationId":481,"name":"\u00e9","url":"u","eventTypes":"*","tags":[],"condition":null,
		"payloadMode":"thin","access":{"role":" Admin"},"batchSize":2.0,"requestsPerSecond":3}}`)
	expected := map[string]any{
		"organizationId": "481", "name": "é", "url": "u", "eventTypes": []any{"*"}, "tags": []any{}, "condition": nil,
		"payloadMode": "THIN", "access": map[string]any{"role": "ADMIN"}, "batchSize": int64(2), "requestsPerSecond": 3.0,
	}
	if err != nil || !reflect.DeepEqual(op.Variables["in"], expected) {
		t.Errorf("got %#v, %v", op.Variables, err)
	}
}

func TestInvalidVariableErrorNamesField(t *testing.T) {
	const batch = `mutation($inputs:[EventInput!]!){publishEvents(inputs:$inputs){id}}`
	for _, testCase := range []struct{ query, variables, field, reason string }{
		{publishMutation, ``, "in", "is required"},
		{publishMutation, `{"in":null}`, "in", "cannot be null"},
		{publishMutation, `{"in":[]}`, "in", "must be an object"},
		{publishMutation, `{"in":{}}`, "type", "is required"},
		{publishMutation, `{"in":{"type":"a","typo":1}}`, "typo", "not a field of EventInput"},
		{publishMutation, `{"in":{"type":"\ud83d"}}`, "type", "Unicode"},
		{publishMutation, `{"in":{"type":"a","minRole":"boss"}}`, "minRole", "VIEWER, EDITOR, ADMIN"},
		{publishMutation, `{"in":{"type":"a","object":{"type":"t","id":1.5}}}`, "object.id", "integer"},
		{batch, `{"inputs":[{"type":"a"},{"type":1}]}`, "inputs[1].type", "must be a string"},
		{`query($n:Int){events(first:$n){nodes{id}}}`, `{"n":2147483648}`, "n", "32 bits"},
		{`query($b:Boolean=true){__typename @skip(if:$b)}`, `{"b":null}`, "b", "cannot be null"},
	} {
		_, err := prepareOperation(testCase.query, testCase.variables)
		apiErr, ok := errors.AsType[*apierror.Error](err)
		if !ok || apiErr.Code != apierror.InvalidInput || apiErr.Field != testCase.field || !strings.Contains(apiErr.Message, testCase.reason) {
			t.Errorf("%s: got %#v, expected field %q and reason %q", testCase.variables, err, testCase.field, testCase.reason)
		}
	}
}

// FuzzVariables checks that the request parser agrees with encoding/json and preserves JSON inputs.
func FuzzVariables(f *testing.F) {
	for _, seed := range []string{
		numbersJSON, escapesJSON, `null`, `[[]]`, `1,"tags":["a"],"minRole":"admin"`, `{"a":}`, `1}},"x":{"y":{"z":1`,
	} {
		f.Add(seed)
	}
	compiler := NewCompiler(loadSchema())
	f.Fuzz(func(t *testing.T, data string) {
		body := `{"query":"` + publishMutation + `","variables":{"in":{"type":"a","data":` + data + `}}}`
		bodyBytes := []byte(body)
		r, err := ParseJSON(bodyBytes)
		if err == nil && !json.Valid(bodyBytes) {
			t.Fatal("accepted invalid JSON")
		}
		var op Operation
		if err == nil {
			op, err = compiler.Prepare(r)
		}
		if _, hasCode := errors.AsType[*apierror.Error](err); err != nil && !hasCode {
			t.Fatalf("an error without a code: %v", err)
		}
		if string(bodyBytes) != body {
			t.Fatal("the request body was modified")
		}
		if !json.Valid([]byte(data)) || !utf8.ValidString(data) || !json.Valid(bodyBytes) {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		got, _ := op.Variables["in"].(map[string]any)["data"].(jsontext.Value)
		if expected := strings.TrimSpace(data); string(got) != expected && expected != "null" {
			t.Fatalf("got %s", got)
		}
	})
}
