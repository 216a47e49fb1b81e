package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
)

// A VisibilityFilter determines which of an organization's events are visible to a
// webhook, an API key or a session. The zero value allows nothing.
type VisibilityFilter struct {
	catalog     map[string]*Type
	plan        Plan
	access      access.Access
	dataClasses []string // from the data profile of access
}

// VisibilityFilter returns the filter for access a in an organization on the named plan.
func (p *Policy) VisibilityFilter(plan string, a access.Access) VisibilityFilter {
	return VisibilityFilter{catalog: p.Catalog, plan: p.Plan(plan), access: a, dataClasses: p.dataClasses(a)}
}

func (p *Policy) dataClasses(a access.Access) []string {
	if a.DataProfile == nil {
		return nil
	}
	return p.DataProfiles[*a.DataProfile]
}

// Allows reports whether e is visible. The caller must check the event's organization.
func (f VisibilityFilter) Allows(e *event.Event) bool {
	return f.AllowsType(e.Type) &&
		f.access.Role.AtLeast(e.MinRole) &&
		(e.DataClass == "" || f.access.DataProfile == nil || slices.Contains(f.dataClasses, e.DataClass)) &&
		(e.Collection == "" || f.access.Collections == nil || slices.Contains(f.access.Collections, e.Collection))
}

// AllowsType reports whether the plan and the role allow events of the named type.
func (f VisibilityFilter) AllowsType(name string) bool {
	minRole := access.Viewer
	if event.IsReserved(name) {
		minRole = access.Admin
	} else if t := f.catalog[name]; t != nil {
		minRole = t.MinRole
	}
	return f.plan.Webhooks && f.access.Role.AtLeast(minRole) && f.plan.EventTypes.Match(name)
}

// Covers reports whether other is a subset of holder: in any plan, every event
// visible to other is visible to holder.
func (p *Policy) Covers(holder, other access.Access) bool {
	return holder.Role.AtLeast(other.Role) &&
		(holder.DataProfile == nil || other.DataProfile != nil && containsAll(p.dataClasses(holder), p.dataClasses(other))) &&
		(holder.Collections == nil || other.Collections != nil && containsAll(holder.Collections, other.Collections))
}

func containsAll(list, required []string) bool {
	return !slices.ContainsFunc(required, func(s string) bool { return !slices.Contains(list, s) })
}

// NormalizeAccess normalizes a client-supplied access and rejects an undefined data
// profile. Errors are reported under field.
func (p *Policy) NormalizeAccess(field string, a access.Access) (access.Access, error) {
	var err error
	if a.Role, err = event.ParseRole(field+".role", string(a.Role)); err != nil {
		return access.Access{}, err
	}
	if a.Collections, err = event.NormalizeLabels(field+".collections", a.Collections); err != nil {
		return access.Access{}, err
	}
	if a.DataProfile == nil {
		return a, nil
	}
	field += ".dataProfile"
	profile, err := event.NormalizeText(field, *a.DataProfile, event.MaxNameLength)
	if err != nil {
		return access.Access{}, err
	}
	if _, known := p.DataProfiles[profile]; !known {
		return access.Access{}, apierror.Invalid(field, "the policy has no data profile %q; it has %s", profile, listNames(p.DataProfiles))
	}
	a.DataProfile = &profile
	return a, nil
}

func listNames[V any](m map[string]V) string {
	if len(m) == 0 {
		return "none"
	}
	return strings.Join(slices.Sorted(maps.Keys(m)), ", ")
}
