package event

import "slices"

// A Selector holds the filters on metadata that a webhook or a feed reader applies to its visible
// events. A nil field does not filter, and a list matches if any of its entries does.
type Selector struct {
	Types       TypePatterns
	Collections []string
	Tags        []string
}

// Match reports whether e passes every filter.
func (s *Selector) Match(e *Event) bool { return s.MatchType(e.Type) && s.MatchLabels(e) }

// MatchType applies the Types filter.
func (s *Selector) MatchType(eventType string) bool {
	return s.Types == nil || s.Types.Match(eventType)
}

// MatchLabels applies the Collections and Tags filters. An event without the label passes
// only an empty list, which would otherwise discard every event with no sign.
func (s *Selector) MatchLabels(e *Event) bool {
	return s.matchCollection(e.Collection) && s.matchTags(e.Tags)
}

func (s *Selector) matchCollection(collection string) bool {
	return s.Collections == nil || len(s.Collections) == 0 && collection == "" || slices.Contains(s.Collections, collection)
}

func (s *Selector) matchTags(tags []string) bool {
	return s.Tags == nil || len(s.Tags) == 0 && len(tags) == 0 || slices.ContainsFunc(tags, func(tag string) bool { return slices.Contains(s.Tags, tag) })
}
