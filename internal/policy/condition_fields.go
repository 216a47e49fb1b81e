package policy

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
)

// CheckConditionFields rejects a webhook's condition if it reads a field that no event of the
// types in patterns can have. Each path starts with its variable, "data" or "object".
func (p *Policy) CheckConditionFields(patterns event.TypePatterns, paths []event.FieldPath) error {
	types := slices.DeleteFunc(p.ListAllTypes(), func(t *Type) bool { return !patterns.Match(t.Name) })
	for _, path := range paths {
		switch {
		case path[0] == "object":
			if len(path) > 2 || path[1] != "type" && path[1] != "id" {
				return apierror.Invalid("condition", "the condition reads %s, but object has only the strings type and id", path)
			}
		case p.HasCatalog() && !slices.ContainsFunc(types, func(t *Type) bool { return t.allowsField(path[1:]) }):
			return apierror.Invalid("condition", "the condition reads %s, which none of the webhook's event types can have; "+
				"check its spelling against their schemas", path)
		}
	}
	return nil
}

// allowsField reports whether the data of a recorded event may have a value at path.
func (t *Type) allowsField(path event.FieldPath) bool {
	if event.IsReserved(t.Name) {
		return len(path) == 1 && slices.Contains(builtinFields, path[0])
	}
	return !t.hidden.Hides(path) && (t.schema == nil || !(pathAnalysis{}).forbids(t.schema, path))
}

// A pathAnalysis memoizes the results for the suffixes of one path, which also ends reference cycles.
type pathAnalysis map[pathQuery]bool

type pathQuery struct {
	schema     *jsonschema.Schema
	pathLength int
}

// forbids reports whether no instance of s has a value at path. It is conservative: a keyword
// that it does not analyze forbids nothing. s may be nil.
func (a pathAnalysis) forbids(s *jsonschema.Schema, path event.FieldPath) bool {
	query := pathQuery{s, len(path)}
	if result, isVisited := a[query]; isVisited || s == nil {
		return result
	}
	a[query] = false
	isForbidding := func(sub *jsonschema.Schema) bool { return a.forbids(sub, path) }
	areAllForbidding := func(subs ...*jsonschema.Schema) bool {
		return len(subs) > 0 && !slices.ContainsFunc(subs, func(sub *jsonschema.Schema) bool { return !isForbidding(sub) })
	}
	result := s.Bool != nil && !*s.Bool ||
		isForbidding(s.Ref) || slices.ContainsFunc(s.AllOf, isForbidding) ||
		areAllForbidding(s.AnyOf...) || areAllForbidding(s.OneOf...) || s.If != nil && areAllForbidding(s.Then, s.Else) ||
		len(path) > 0 && a.forbidsStep(s, path[0], path[1:])
	a[query] = result
	return result
}

func (a pathAnalysis) forbidsStep(s *jsonschema.Schema, step string, rest event.FieldPath) bool {
	excludesType := func(name string) bool { return s.Types != nil && !slices.Contains(s.Types.ToStrings(), name) }
	if step == event.AnyElement {
		items, _ := s.Items.(*jsonschema.Schema)
		return excludesType("array") || a.forbids(items, rest) || len(s.PrefixItems) == 0 && a.forbids(s.Items2020, rest)
	}
	if excludesType("object") {
		return true
	}
	if members := listMemberSchemas(s, step); len(members) > 0 {
		return slices.ContainsFunc(members, func(member *jsonschema.Schema) bool { return a.forbids(member, rest) })
	}
	return a.forbids(s.UnevaluatedProperties, rest) && !mayEvaluate(s, step, map[*jsonschema.Schema]bool{})
}

// listMemberSchemas returns the schemas that s applies directly to the member with the given name.
func listMemberSchemas(s *jsonschema.Schema, name string) (members []*jsonschema.Schema) {
	if member := s.Properties[name]; member != nil {
		members = append(members, member)
	}
	for pattern, member := range s.PatternProperties {
		if pattern.MatchString(name) {
			members = append(members, member)
		}
	}
	if len(members) == 0 {
		switch additional := s.AdditionalProperties.(type) {
		case bool:
			members = append(members, &jsonschema.Schema{Bool: &additional})
		case *jsonschema.Schema:
			members = append(members, additional)
		}
	}
	return members
}

// mayEvaluate reports whether an in-place subschema of s may exempt the named member from unevaluatedProperties.
func mayEvaluate(s *jsonschema.Schema, name string, visited map[*jsonschema.Schema]bool) bool {
	if s.DynamicRef != nil || s.RecursiveRef != nil || len(s.DependentSchemas) > 0 || len(s.Dependencies) > 0 {
		return true
	}
	visited[s] = true
	subschemas := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Ref, s.If, s.Then, s.Else})
	return slices.ContainsFunc(subschemas, func(sub *jsonschema.Schema) bool {
		return sub != nil && !visited[sub] &&
			(sub.UnevaluatedProperties != nil || len(listMemberSchemas(sub, name)) > 0 || mayEvaluate(sub, name, visited))
	})
}
