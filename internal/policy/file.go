package policy

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// policyFile is the YAML representation of a Policy.
type policyFile struct {
	APIVersion       string              `yaml:"api_version"`
	Envelope         string              `yaml:"envelope"`
	HeaderPrefix     string              `yaml:"header_prefix"`
	Management       string              `yaml:"management"`
	FeedAccess       string              `yaml:"feed_access"`
	Retention        duration            `yaml:"retention"`
	LabelFilterTypes []string            `yaml:"label_filter_types,flow"`
	Delivery         deliveryFile        `yaml:"delivery"`
	DefaultPlan      string              `yaml:"default_plan"`
	Plans            map[string]planFile `yaml:"plans"`
	DataProfiles     map[string][]string `yaml:"data_profiles"`
	Catalog          map[string]typeFile `yaml:"catalog"`
}

// Values of management and feed_access.
const (
	managementKeysAndSessions = "keys_and_sessions"
	managementSessionsOnly    = "sessions_only"
	feedAccessReaders         = "readers"
	feedAccessManagers        = "managers"
)

type deliveryFile struct {
	Timeout                  duration   `yaml:"timeout"`
	RetrySchedule            []duration `yaml:"retry_schedule,flow"`
	Deferrals                count      `yaml:"deferrals"`
	DisableOnGone            boolean    `yaml:"disable_on_gone"`
	PauseAfterFailedAttempts count      `yaml:"pause_after_failed_attempts"`
	DisableAfterDeadLetters  count      `yaml:"disable_after_dead_letters"`
}

// In planFile and typeFile, a nil field is absent and takes its default.
type planFile struct {
	Webhooks    *boolean `yaml:"webhooks"`
	MaxWebhooks *count   `yaml:"max_webhooks"`
	EventTypes  []string `yaml:"event_types,flow"`
}

type typeFile struct {
	Description        quotedString `yaml:"description"`
	MinRole            *string      `yaml:"min_role"`
	Schema             yaml.Node    `yaml:"schema"` // a node preserves key order and number literals
	Example            yaml.Node    `yaml:"example"`
	HiddenFields       []string     `yaml:"hidden_fields,flow"`
	RequiresCollection boolean      `yaml:"requires_collection"`
	Deprecated         boolean      `yaml:"deprecated"`
	Retired            boolean      `yaml:"retired"`
}

// A boolean is true, yes, on, false, no or off, in any case, quoted or not.
type boolean bool

func (b *boolean) UnmarshalYAML(node *yaml.Node) error {
	switch strings.ToLower(strings.TrimSpace(node.Value)) {
	case "true", "yes", "on":
		*b = true
	case "false", "no", "off":
		*b = false
	default:
		return &nodeError{node, fmt.Errorf("expected true or false, not %q", node.Value)}
	}
	return nil
}

// A count is a non-negative decimal integer. For an int, the decoder would accept 1.5 and read 010 as 8.
type count int

func (c *count) UnmarshalYAML(node *yaml.Node) error {
	value, err := strconv.ParseUint(strings.TrimSpace(node.Value), 10, 31)
	if err != nil {
		return &nodeError{node, fmt.Errorf("expected a non-negative integer, not %q", node.Value)}
	}
	*c = count(value)
	return nil
}

// A duration has the syntax of time.ParseDuration, ignoring case and spaces.
type duration time.Duration

func (d *duration) UnmarshalYAML(node *yaml.Node) error {
	value, err := time.ParseDuration(strings.ToLower(strings.Join(strings.Fields(node.Value), "")))
	if err != nil {
		return &nodeError{node, fmt.Errorf("expected a duration in ms, s, m or h, such as 90s or 720h, not %q", node.Value)}
	}
	*d = duration(value)
	return nil
}

func (d duration) MarshalYAML() (any, error) { return d.String(), nil }

// String omits trailing zero units: 2h rather than 2h0m0s.
func (d duration) String() string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(time.Duration(d).String())
}

// A quotedString is encoded in double quotes, the only YAML style that can represent every string.
type quotedString string

func (s quotedString) MarshalYAML() (any, error) { return newQuotedNode(string(s)), nil }

func newQuotedNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
}
