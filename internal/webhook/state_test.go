package webhook

import (
	"hash/fnv"
	"io"
	"testing"

	"github.com/hookline/hookline/internal/access"
)

func TestFilterHashKeepsItsStoredForm(t *testing.T) {
	w := Webhook{EventTypes: []string{"order.*"}, Plan: "team", Access: access.Unrestricted()}
	stored := fnv.New64a()
	io.WriteString(stored, `[["order.*"],null,null,null,{"Role":"ADMIN","DataProfile":null,"Collections":null},"team",7]`)
	everyCollection := w.ComputeFilterHash(7)
	if expected := int64(stored.Sum64()); everyCollection != expected {
		t.Errorf("got %d, expected %d", everyCollection, expected)
	}

	w.Access.Collections = []string{}
	if w.ComputeFilterHash(7) == everyCollection {
		t.Error("access to no collection has the hash of access to all")
	}
}

// These filters selected other events under the first semantics, whose hashes had no version.
func TestFilterHashOfLabelsOrConditionDiffersFromFirstSemantics(t *testing.T) {
	for filters, w := range map[string]Webhook{
		`["eu"],null,null`:           {Collections: []string{"eu"}},
		`null,["vip"],null`:          {Tags: []string{"vip"}},
		`null,null,"data.cents > 5"`: {Condition: new("data.cents > 5")},
	} {
		w.Access = access.Unrestricted()
		for version, expected := range map[string]bool{"": false, ",2": true} {
			stored := fnv.New64a()
			io.WriteString(stored, `[null,`+filters+`,{"Role":"ADMIN","DataProfile":null,"Collections":null},"",7`+version+`]`)
			if got := w.ComputeFilterHash(7) == int64(stored.Sum64()); got != expected {
				t.Errorf("filters %s: equality with the hash of version %q is %v", filters, version, got)
			}
		}
	}
}
