package webhook

import (
	"context"

	"github.com/hookline/hookline/internal/cpu"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/expression"
	"github.com/hookline/hookline/internal/policy"
)

// A Matcher decides which events a webhook receives: those that its access
// allows and that its filters select. It is not safe for concurrent use.
type Matcher struct {
	policy     *policy.Policy
	visibility policy.VisibilityFilter
	selector   event.Selector

	meter           *cpu.Meter
	conditionSource *string
	condition       *expression.Condition // compiled on first use
}

// NewMatcher returns the webhook's Matcher under p. It charges the cost of the condition to meter.
func (w *Webhook) NewMatcher(p *policy.Policy, meter *cpu.Meter) *Matcher {
	return &Matcher{
		policy: p, visibility: p.VisibilityFilter(w.Plan, w.Access), meter: meter, conditionSource: w.Condition,
		selector: event.Selector{Types: w.EventTypes, Collections: w.Collections, Tags: w.Tags},
	}
}

// MatchMetadata applies the access and every filter but the condition. It does not read e.Data.
func (m *Matcher) MatchMetadata(e *event.Event) bool {
	return m.visibility.Allows(e) && m.selector.MatchType(e.Type) && (m.selector.MatchLabels(e) || !m.policy.AppliesLabelFilters(e.Type))
}

// Evaluate applies the access and every filter. The failure of a condition is a result, not an error.
func (m *Matcher) Evaluate(ctx context.Context, e *event.Event) (_ expression.Result, err error) {
	if isMatch := m.MatchMetadata(e); !isMatch || m.conditionSource == nil {
		return expression.Result{IsMatch: isMatch}, nil
	}
	if m.condition == nil {
		if m.condition, err = expression.Compile(ctx, m.meter, *m.conditionSource); err != nil {
			return expression.Result{}, err
		}
	}
	return m.condition.Evaluate(ctx, m.meter, e)
}

// Match reports whether the webhook receives e.
func (m *Matcher) Match(ctx context.Context, e *event.Event) (bool, error) {
	result, err := m.Evaluate(ctx, e)
	return result.IsMatch, err
}
