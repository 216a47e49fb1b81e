package policy

import (
	"cmp"
	"encoding/json/jsontext"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
)

// A Type is an entry of the catalog.
type Type struct {
	Name               string
	Description        string
	MinRole            access.Role
	Schema             jsontext.Value // nil when there is none
	Example            jsontext.Value // nil when there is none
	HiddenFields       []string
	RequiresCollection bool
	Deprecated         bool
	// Retired marks a type carried over from an earlier policy. Its rules still
	// apply, but it does not count towards HasCatalog.
	Retired bool

	schema *jsonschema.Schema
	hidden event.HiddenFields
}

// MergeRetiredTypes returns a copy of p that includes, as retired and deprecated, the published
// types of previous that p omits, so that their events keep their restrictions. previous may be nil.
func (p *Policy) MergeRetiredTypes(previous *Policy, published []string) (*Policy, error) {
	if previous == nil {
		return p, nil
	}
	next := *p
	next.Catalog = make(map[string]*Type, len(p.Catalog))
	for _, name := range published {
		if t := previous.Catalog[name]; t != nil {
			retired := *t
			retired.Deprecated, retired.Retired = true, true
			next.Catalog[name] = &retired
		}
	}
	maps.Copy(next.Catalog, p.Catalog)
	return &next, nil
}

// HasCatalog reports whether the policy declares its types, and so rejects all others.
func (p *Policy) HasCatalog() bool {
	for _, t := range p.Catalog {
		if !t.Retired {
			return true
		}
	}
	return false
}

// ListAllTypes returns the catalog and the built-in types, sorted by name.
func (p *Policy) ListAllTypes() []*Type {
	return addBuiltinTypes(slices.Collect(maps.Values(p.Catalog)))
}

// ListTypes returns an organization's catalog, sorted by name: the types in its plan and
// the built-in types. Without a catalog, published is used instead.
func (p *Policy) ListTypes(plan string, published []string) []*Type {
	names := published
	if p.HasCatalog() {
		names = slices.Collect(maps.Keys(p.Catalog))
	}
	planPatterns := p.Plan(plan).EventTypes
	var types []*Type
	for _, name := range names {
		if planPatterns.Match(name) && !event.IsReserved(name) {
			types = append(types, cmp.Or(p.Catalog[name], &Type{Name: name, MinRole: access.Viewer}))
		}
	}
	return addBuiltinTypes(types)
}

func addBuiltinTypes(types []*Type) []*Type {
	types = append(types, listBuiltinTypes()...)
	slices.SortFunc(types, func(a, b *Type) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(types, func(a, b *Type) bool { return a.Name == b.Name })
}

// CheckTypePatterns rejects a webhook's patterns if the list is empty, or if a
// pattern matches no known type, or no type in the plan.
func (p *Policy) CheckTypePatterns(plan string, patterns event.TypePatterns) error {
	const field = "eventTypes"
	if len(patterns) == 0 {
		return apierror.Invalid(field, "choose at least one event type, or * for all of them")
	}
	planPatterns, knownTypes, hasCatalog := p.Plan(plan).EventTypes, p.ListAllTypes(), p.HasCatalog()
	for _, pattern := range patterns {
		exists, allowed := true, planPatterns.Overlap(pattern)
		if hasCatalog || event.IsReserved(pattern) {
			exists, allowed = false, false
			for _, t := range knownTypes {
				if (event.TypePatterns{pattern}).Match(t.Name) {
					exists, allowed = true, allowed || planPatterns.Match(t.Name)
				}
			}
		}
		if !exists {
			return apierror.New(apierror.UnknownType, "%q matches no event type; the eventTypes query lists them", pattern).At(field)
		}
		if !allowed {
			return apierror.New(apierror.TypeNotInPlan, "%q is not in the %s plan; remove it or change the plan", pattern, p.PlanName(plan)).At(field)
		}
	}
	return nil
}
