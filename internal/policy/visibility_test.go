package policy

import (
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
)

func TestVisibilityFilter(t *testing.T) {
	t.Parallel()
	p := mustParse(t, shopPolicy)
	viewer, editor, admin := access.Access{Role: access.Viewer}, access.Access{Role: access.Editor}, access.Access{Role: access.Admin}
	withProfile := func(name string) access.Access { return access.Access{Role: access.Admin, DataProfile: &name} }
	withCollections := func(names ...string) access.Access {
		return access.Access{Role: access.Admin, Collections: append([]string{}, names...)}
	}
	plain := event.Event{Type: "order.paid"}
	internal, european := event.Event{Type: "order.paid", DataClass: "internal"}, event.Event{Type: "order.paid", Collection: "eu"}
	for name, c := range map[string]struct {
		plan     string
		access   access.Access
		event    event.Event
		expected bool
	}{
		"a plain event":            {"", viewer, plain, true},
		"a plan without webhooks":  {"free", admin, plain, false},
		"an unknown plan":          {"gold", admin, plain, false},
		"a type outside the plan":  {"", admin, event.Event{Type: "user.created"}, false},
		"a type in the plan":       {"full", admin, event.Event{Type: "user.created"}, true},
		"below the type's role":    {"", viewer, event.Event{Type: "order.noted", MinRole: access.Viewer}, false},
		"at the type's role":       {"", editor, event.Event{Type: "order.noted"}, true},
		"below the event's role":   {"", editor, event.Event{Type: "order.paid", MinRole: access.Admin}, false},
		"an alert for an editor":   {"", editor, event.Event{Type: event.TypeEndpointDisabled}, false},
		"an alert for an admin":    {"", admin, event.Event{Type: event.TypeEndpointDisabled}, true},
		"no profile":               {"", viewer, internal, true},
		"a profile with the class": {"", withProfile("staff"), internal, true},
		"an empty profile":         {"", withProfile("public"), internal, false},
		"an unknown profile":       {"", withProfile("gone"), internal, false},
		"no class":                 {"", withProfile("public"), plain, true},
		"all collections":          {"", viewer, european, true},
		"a listed collection":      {"", withCollections("us", "eu"), european, true},
		"another collection":       {"", withCollections("us"), european, false},
		"an empty list":            {"", withCollections(), european, false},
		"no collection":            {"", withCollections(), plain, true},
	} {
		if got := p.VisibilityFilter(c.plan, c.access).Allows(&c.event); got != c.expected {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestCoversMatchesVisibilitySubset(t *testing.T) {
	t.Parallel()
	p := mustParse(t, shopPolicy)
	roles := []access.Role{access.Viewer, access.Editor, access.Admin}
	var events []*event.Event
	for _, role := range roles {
		for _, class := range []string{"", "internal", "secret", "unlisted"} {
			for _, collection := range []string{"", "eu", "us", "unlisted"} {
				events = append(events, &event.Event{Type: "order.paid", MinRole: role, DataClass: class, Collection: collection})
			}
		}
	}
	accesses := rapid.Custom(func(t *rapid.T) access.Access {
		return access.Access{
			Role:        rapid.SampledFrom(roles).Draw(t, "role"),
			DataProfile: rapid.SampledFrom([]*string{nil, new("public"), new("staff"), new("audit"), new("gone")}).Draw(t, "profile"),
			Collections: rapid.SampledFrom([][]string{nil, {}, {"eu"}, {"us"}, {"us", "eu"}}).Draw(t, "collections"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		holder := accesses.Draw(t, "holder")
		for _, other := range rapid.SliceOfN(accesses, 10, 10).Draw(t, "others") {
			wider := slices.ContainsFunc(events, func(e *event.Event) bool {
				return p.VisibilityFilter("", other).Allows(e) && !p.VisibilityFilter("", holder).Allows(e)
			})
			if p.Covers(holder, other) == wider {
				t.Fatalf("%+v: wider is %v, and so is Covers", other, wider)
			}
		}
	})
}

func TestNormalizeAccess(t *testing.T) {
	t.Parallel()
	p := mustParse(t, shopPolicy)
	got, err := p.NormalizeAccess("access", access.Access{Role: access.Editor, DataProfile: new(" staff "), Collections: []string{"eu ", "eu"}})
	if expected := (access.Access{Role: access.Editor, DataProfile: new("staff"), Collections: []string{"eu"}}); err != nil || !reflect.DeepEqual(got, expected) {
		t.Errorf("got %+v, %v", got, err)
	}
	for field, a := range map[string]access.Access{
		"access.role":        {Role: "OWNER"},
		"access.dataProfile": {Role: access.Admin, DataProfile: new("")},
		"access.collections": {Role: access.Admin, Collections: []string{" "}},
	} {
		_, err := p.NormalizeAccess("access", a)
		assertAPIError(t, err, apierror.InvalidInput, field, "")
	}
}
