package operation

import (
	"crypto/sha256"
	"encoding/json/jsontext"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/hookline/hookline/internal/apierror"
)

var loadSchema = sync.OnceValue(func() *ast.Schema {
	paths, _ := filepath.Glob("../../../schema/*.graphqls")
	var sources []*ast.Source
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		sources = append(sources, &ast.Source{Name: path, Input: string(text)})
	}
	return gqlparser.MustLoadSchema(sources...)
})

func prepareOperation(query, variables string) (Operation, error) {
	r := Request{Query: []byte(query)}
	if variables != "" {
		r.Variables = []byte(variables)
	}
	return NewCompiler(loadSchema()).Prepare(r)
}

// getFirstFieldArguments returns the arguments that gqlgen would unmarshal for the first field of
// op.
func getFirstFieldArguments(op Operation) map[string]any {
	selection := op.Definition.SelectionSet[0]
	if spread, ok := selection.(*ast.FragmentSpread); ok {
		selection = spread.Definition.SelectionSet[0]
	}
	return selection.(*ast.Field).ArgumentMap(op.Variables)
}

// repeatTemplate concatenates count copies of template, replacing <i> with the index of the copy and
// <next> with the following index.
func repeatTemplate(count int, template string) string {
	var b strings.Builder
	for i := range count {
		b.WriteString(strings.NewReplacer("<i>", fmt.Sprint(i), "<next>", fmt.Sprint(i+1)).Replace(template))
	}
	return b.String()
}

func TestParseJSONIgnoresWhitespaceAndUnknownMembers(t *testing.T) {
	got, err := ParseJSON([]byte("\r\n{\"variables\" : {\"a\":1},\r\n\"query\":\"{\\n a }\",\"operationName\":null,\"other\":[]}\r\n"))
	expected := Request{Query: []byte("{\n a }"), Variables: []byte(`{"a":1}`)}
	if err != nil || !reflect.DeepEqual(got, expected) {
		t.Errorf("got %+v, %v; expected %+v", got, err, expected)
	}
}

func TestMalformedRequestsAreRejected(t *testing.T) {
	for _, body := range []string{
		``, `[{"query":"{a}"}]`, `{}`, `{"query":1}`, `{"query":"{a}"`, `{"query":"{a}"} {}`, `{"query":"{a}",}`, `{"query"}`,
		`{"query":"{a}","variables":"{}"}`, `{"query":"{a}","variables":{"a":}}`, `{"query":"{a}","extensions":[]}`,
		`{"query":"{a}","operationName":0}`, "{\"query\":\"{a}\",\"variables\":{\"a\":\"\xff\"}}",
		`{"extensions":{"persistedQuery":{"version":2,"sha256Hash":"00"}}}`,
	} {
		if _, err := ParseJSON([]byte(body)); !apierror.Is(err, apierror.InvalidInput) {
			t.Errorf("%s: got %v, expected invalid_input", body, err)
		}
	}
}

func TestPersistedQueryResolvesAfterRegistration(t *testing.T) {
	compiler := NewCompiler(loadSchema())
	query := []byte("{__typename}")
	hash := fmt.Sprintf("%x", sha256.Sum256(query))
	if _, err := compiler.Prepare(Request{Query: []byte("{a:__typename}"), Hash: hash}); !apierror.Is(err, apierror.InvalidInput) {
		t.Errorf("hash of a different query: got %v, expected invalid_input", err)
	}
	if _, err := compiler.Prepare(Request{Hash: hash}); !apierror.Is(err, PersistedQueryNotFound) {
		t.Errorf("unknown hash: got %v, expected NotPersisted", err)
	}
	for _, r := range []Request{{Query: query, Hash: hash}, {Hash: hash}} {
		if _, err := compiler.Prepare(r); err != nil {
			t.Error(err)
		}
	}
}

func TestOperationsSharingFragmentHaveSeparateVariables(t *testing.T) {
	query := `mutation A($n:Int,$t:ID){...F} mutation B($n:Int=2,$t:ID="b"){...F}
		fragment F on Mutation{publishEvent(input:{type:"a",branchId:$t,data:{n:$n,big:1e999}}){id}}`
	compiler := NewCompiler(loadSchema())
	for name, expected := range map[string]map[string]any{
		"A": {"type": "a", "data": jsontext.Value(`{"big":1e999}`)},
		"B": {"type": "a", "branchId": "b", "data": jsontext.Value(`{"n":2,"big":1e999}`)},
	} {
		op, err := compiler.Prepare(Request{Query: []byte(query), Name: name})
		if err != nil {
			t.Fatal(err)
		}
		if got := getFirstFieldArguments(op)["input"]; !reflect.DeepEqual(got, expected) {
			t.Errorf("%s: got %s, expected %s", name, got, expected)
		}
	}
}
