package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/payload"
)

const (
	year          = 365 * 24 * time.Hour
	maxRetention  = 100 * year
	maxTimeout    = 10 * time.Minute
	maxRetryDelay = year
)

// toPolicy validates and normalizes f. Its errors carry the path of the invalid key.
func (f *policyFile) toPolicy() (*Policy, error) {
	err := cmp.Or(
		prependKey("api_version", normalizeLabel(&f.APIVersion)),
		prependKey("envelope", normalizeEnum(&f.Envelope, string(payload.SnakeCase), string(payload.CamelCase))),
		prependKey("header_prefix", normalizeHeaderPrefix(&f.HeaderPrefix)),
		prependKey("management", normalizeEnum(&f.Management, managementKeysAndSessions, managementSessionsOnly)),
		prependKey("feed_access", normalizeEnum(&f.FeedAccess, feedAccessReaders, feedAccessManagers)),
		prependKey("retention", f.Retention.validateRange(time.Second, maxRetention)),
		prependKey("default_plan", normalizeLabel(&f.DefaultPlan)),
	)
	if err != nil {
		return nil, err
	}
	p := &Policy{
		APIVersion:       f.APIVersion,
		Envelope:         payload.Style(f.Envelope),
		HeaderPrefix:     f.HeaderPrefix,
		SessionsOnly:     f.Management == managementSessionsOnly,
		ManagersOnlyFeed: f.FeedAccess == feedAccessManagers,
		Retention:        time.Duration(f.Retention),
		DefaultPlan:      f.DefaultPlan,
	}
	if p.LabelFilterTypes, err = normalizeTypePatterns("label_filter_types", f.LabelFilterTypes); err != nil {
		return nil, err
	}
	if p.Delivery, err = f.Delivery.toDelivery(); err != nil {
		return nil, prependKey("delivery", err)
	}
	if f.Plans == nil {
		p.Plans = Default().Plans
	} else if p.Plans, err = convertMap(f.Plans, toPlan); err != nil {
		return nil, prependKey("plans", err)
	}
	if p.DataProfiles, err = convertMap(f.DataProfiles, toDataClasses); err != nil {
		return nil, prependKey("data_profiles", err)
	}
	if p.Catalog, err = convertMap(f.Catalog, toType); err != nil {
		return nil, prependKey("catalog", err)
	}
	return p, p.validateDefaultPlan()
}

func (p *Policy) validateDefaultPlan() error {
	if _, exists := p.Plans[p.DefaultPlan]; exists {
		return nil
	}
	key := "default_plan"
	if p.DefaultPlan == defaultPlanName {
		key = "plans" // default_plan is probably absent, and so has no line
	}
	return prependKey(key, fmt.Errorf("the default plan %q is not among the plans (%s); set default_plan to one of them", p.DefaultPlan, listNames(p.Plans)))
}

func (f deliveryFile) toDelivery() (Delivery, error) {
	delivery := Delivery{
		Timeout:                  time.Duration(f.Timeout),
		Deferrals:                int(f.Deferrals),
		DisableOnGone:            bool(f.DisableOnGone),
		PauseAfterFailedAttempts: int(f.PauseAfterFailedAttempts),
		DisableAfterDeadLetters:  int(f.DisableAfterDeadLetters),
	}
	for i, delay := range f.RetrySchedule {
		if err := delay.validateRange(time.Millisecond, maxRetryDelay); err != nil {
			return Delivery{}, prependKey("retry_schedule", prependKey(strconv.Itoa(i), err))
		}
		delivery.RetrySchedule = append(delivery.RetrySchedule, time.Duration(delay))
	}
	return delivery, prependKey("timeout", f.Timeout.validateRange(time.Millisecond, maxTimeout))
}

func toPlan(_ string, f planFile) (plan Plan, err error) {
	plan = newDefaultPlan()
	if f.Webhooks != nil {
		plan.Webhooks = bool(*f.Webhooks)
	}
	if f.MaxWebhooks != nil {
		plan.MaxWebhooks = int(*f.MaxWebhooks)
	}
	if f.EventTypes != nil {
		plan.EventTypes, err = normalizeTypePatterns("event_types", f.EventTypes)
	}
	return plan, err
}

func normalizeTypePatterns(key string, patterns []string) (event.TypePatterns, error) {
	patterns, err := normalizeLabels(patterns, func(pattern string) error {
		_, err := event.ParseTypePatterns(key, []string{pattern})
		return err
	})
	return patterns, prependKey(key, err)
}

func toDataClasses(_ string, classes []string) ([]string, error) {
	return normalizeLabels(classes, func(string) error { return nil })
}

// convertMap normalizes the keys of a mapping of user-defined names and converts its values.
func convertMap[From, To any](source map[string]From, convert func(name string, value From) (To, error)) (map[string]To, error) {
	converted := make(map[string]To, len(source))
	for _, key := range slices.Sorted(maps.Keys(source)) {
		name := key
		err := normalizeLabel(&name)
		_, inSource := source[name]
		if _, seen := converted[name]; err == nil && name != key && (seen || inSource) {
			err = fmt.Errorf("duplicate key %q after trimming white space", name)
		}
		if err == nil {
			converted[name], err = convert(name, source[key])
		}
		if err != nil {
			return nil, prependKey(key, err)
		}
	}
	return converted, nil
}

// normalizeLabels trims, validates and deduplicates labels. The result is never nil.
func normalizeLabels(labels []string, validate func(label string) error) ([]string, error) {
	normalized := []string{}
	for i, label := range labels {
		err := normalizeLabel(&label)
		if err == nil {
			err = validate(label)
		}
		if err != nil {
			return nil, prependKey(strconv.Itoa(i), err)
		}
		if !slices.Contains(normalized, label) {
			normalized = append(normalized, label)
		}
	}
	return normalized, nil
}

// normalizeLabel trims a required single-line string in place.
func normalizeLabel(label *string) (err error) {
	if *label, err = event.NormalizeText("the value", *label, event.MaxNameLength); err == nil && *label == "" {
		return errors.New("the value is missing")
	}
	return err
}

// normalizeEnum replaces value with the choice that it equals, ignoring case.
func normalizeEnum(value *string, choices ...string) error {
	for _, choice := range choices {
		if strings.EqualFold(strings.TrimSpace(*value), choice) {
			*value = choice
			return nil
		}
	}
	return fmt.Errorf("expected %s, not %.60q", strings.Join(choices, " or "), *value)
}

var headerPrefixSyntax = regexp.MustCompile(`^[A-Za-z0-9]+(-[A-Za-z0-9]+)*$`)

func normalizeHeaderPrefix(prefix *string) error {
	switch err := normalizeLabel(prefix); {
	case err != nil:
		return err
	case !headerPrefixSyntax.MatchString(*prefix):
		return fmt.Errorf("expected letters and digits separated by hyphens, such as X-Acme, not %q", *prefix)
	case strings.EqualFold(*prefix, "webhook"):
		return fmt.Errorf("%s-Signature would replace the Standard Webhooks header of that name; use another prefix", *prefix)
	}
	return nil
}

func (d duration) validateRange(minimum, maximum time.Duration) error {
	if d < duration(minimum) || d > duration(maximum) {
		return fmt.Errorf("%s is not between %s and %s", d, duration(minimum), duration(maximum))
	}
	return nil
}
