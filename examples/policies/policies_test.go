package policies

import (
	"bytes"
	"os"
	"regexp"
	"testing"

	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/policy"
)

func TestEveryTypeHasSchemaAndPublishableExample(t *testing.T) {
	for _, text := range [][]byte{KnowledgeBase, Expenses} {
		p, err := policy.Parse(text)
		if err != nil || !p.HasCatalog() {
			t.Fatalf("no catalog: %v", err)
		}
		for name, declared := range p.Catalog {
			if declared.Description == "" || declared.Schema == nil || declared.Example == nil {
				t.Errorf("%s lacks a description, a schema or an example", name)
			}
			d, err := p.ValidateEvent(event.Input{Type: name, Collection: "support", Data: declared.Example})
			if err != nil || string(d.Data) != string(declared.Example) {
				t.Errorf("the example of %s is rejected or modified when published: %v", name, err)
			}
		}
	}
}

// The files in testdata are policies and what an earlier release stored for them. Do not regenerate them.
func TestStoredPoliciesEqualTheirSourceFiles(t *testing.T) {
	for _, name := range []string{"knowledge-base", "expenses"} {
		stored, source := parseFile(t, "testdata/"+name+".stored.yaml"), parseFile(t, "testdata/"+name+".source.yaml")
		if !bytes.Equal(stored.Encode(), source.Encode()) {
			t.Errorf("%s: the stored policy re-encodes as\n%s\nexpected\n%s", name, stored.Encode(), source.Encode())
		}
	}
}

func TestKnowledgeBaseRequiresCollectionOfEveryTypeAboutCardOrCollection(t *testing.T) {
	p := parseFile(t, "knowledge-base.yaml")
	isAboutCardOrCollection := regexp.MustCompile(`"(card|card_id|collection|folder|draft)":`).Match
	for name, declared := range p.Catalog {
		_, err := p.ValidateEvent(event.Input{Type: name, Data: declared.Example})
		if expected := isAboutCardOrCollection(declared.Example); (err != nil) != expected {
			t.Errorf("%s without a collection: got error %v, expected rejection = %v", name, err, expected)
		}
	}
}

func parseFile(t *testing.T, path string) *policy.Policy {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	p, err := policy.Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return p
}
