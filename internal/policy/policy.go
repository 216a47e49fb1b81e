// Package policy holds the operator's product rules: the policy file format,
// event validation against the catalog, and event visibility. It does no I/O.
package policy

import (
	"cmp"
	"time"

	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/payload"
)

// A Policy is immutable, and so safe for concurrent use.
type Policy struct {
	APIVersion       string
	Envelope         payload.Style
	HeaderPrefix     string
	SessionsOnly     bool // webhooks can be managed by admin sessions only, not by API keys
	ManagersOnlyFeed bool // reading the feed requires permission to manage webhooks
	Retention        time.Duration
	LabelFilterTypes event.TypePatterns // see AppliesLabelFilters
	Delivery         Delivery
	DefaultPlan      string
	Plans            map[string]Plan
	DataProfiles     map[string][]string // the data classes visible to each profile
	Catalog          map[string]*Type    // excludes the built-in types
}

// Delivery holds the request timeout and the retry settings.
type Delivery struct {
	Timeout                  time.Duration
	RetrySchedule            []time.Duration // the delays between attempts
	Deferrals                int             // Retry-After responses per delivery that do not count as failures
	DisableOnGone            bool
	PauseAfterFailedAttempts int // 0 means no limit
	DisableAfterDeadLetters  int // 0 means no limit
}

// A Plan holds the features and limits of a subscription tier.
type Plan struct {
	Webhooks    bool // also covers deliveries, the feed and subscriptions
	MaxWebhooks int
	EventTypes  event.TypePatterns
}

const defaultPlanName = "standard"

// Default returns the policy of an empty file.
func Default() *Policy {
	return &Policy{
		APIVersion:       "1",
		Envelope:         payload.SnakeCase,
		HeaderPrefix:     "X-Hookline",
		Retention:        30 * 24 * time.Hour,
		LabelFilterTypes: event.TypePatterns{"*"},
		Delivery: Delivery{
			Timeout: 10 * time.Second,
			RetrySchedule: []time.Duration{
				5 * time.Second, 5 * time.Minute, 30 * time.Minute,
				2 * time.Hour, 5 * time.Hour, 10 * time.Hour, 14 * time.Hour, 20 * time.Hour, 24 * time.Hour,
			},
			Deferrals:                10,
			DisableOnGone:            true,
			PauseAfterFailedAttempts: 10,
		},
		DefaultPlan:  defaultPlanName,
		Plans:        map[string]Plan{defaultPlanName: newDefaultPlan()},
		DataProfiles: map[string][]string{},
		Catalog:      map[string]*Type{},
	}
}

func newDefaultPlan() Plan {
	return Plan{Webhooks: true, MaxWebhooks: 20, EventTypes: event.TypePatterns{"*"}}
}

// PlanName returns name, or the default plan's name if it is empty.
func (p *Policy) PlanName(name string) string { return cmp.Or(name, p.DefaultPlan) }

// Plan returns the named plan, or the default one for "". An unknown plan grants nothing.
func (p *Policy) Plan(name string) Plan { return p.Plans[p.PlanName(name)] }

// AppliesLabelFilters reports whether a webhook's collections and tags filters apply to events of the named type.
func (p *Policy) AppliesLabelFilters(eventType string) bool {
	return !event.IsReserved(eventType) && p.LabelFilterTypes.Match(eventType)
}
