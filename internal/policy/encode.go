package policy

import (
	"bytes"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Encode encodes p as a policy file with every default explicit. Equal policies produce
// identical bytes, but the formatting may change between releases.
func (p *Policy) Encode() []byte {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(newPolicyFile(p)), encoder.Close()); err != nil {
		panic("policy: encode YAML: " + err.Error()) // unreachable for a Policy from Parse or Default
	}
	return text.Bytes()
}

func newPolicyFile(p *Policy) *policyFile {
	file := &policyFile{
		APIVersion:       p.APIVersion,
		Envelope:         string(p.Envelope),
		HeaderPrefix:     p.HeaderPrefix,
		Management:       managementKeysAndSessions,
		FeedAccess:       feedAccessReaders,
		Retention:        duration(p.Retention),
		LabelFilterTypes: p.LabelFilterTypes,
		Delivery:         newDeliveryFile(p.Delivery),
		DefaultPlan:      p.DefaultPlan,
		Plans:            map[string]planFile{},
		DataProfiles:     p.DataProfiles,
		Catalog:          map[string]typeFile{},
	}
	if p.SessionsOnly {
		file.Management = managementSessionsOnly
	}
	if p.ManagersOnlyFeed {
		file.FeedAccess = feedAccessManagers
	}
	for name, plan := range p.Plans {
		file.Plans[name] = planFile{
			Webhooks:    new(boolean(plan.Webhooks)),
			MaxWebhooks: new(count(plan.MaxWebhooks)),
			EventTypes:  plan.EventTypes,
		}
	}
	for name, t := range p.Catalog {
		file.Catalog[name] = newTypeFile(t)
	}
	return file
}

func newDeliveryFile(d Delivery) deliveryFile {
	file := deliveryFile{
		Timeout:                  duration(d.Timeout),
		Deferrals:                count(d.Deferrals),
		DisableOnGone:            boolean(d.DisableOnGone),
		PauseAfterFailedAttempts: count(d.PauseAfterFailedAttempts),
		DisableAfterDeadLetters:  count(d.DisableAfterDeadLetters),
	}
	for _, delay := range d.RetrySchedule {
		file.RetrySchedule = append(file.RetrySchedule, duration(delay))
	}
	return file
}

func newTypeFile(t *Type) typeFile {
	return typeFile{
		Description:        quotedString(t.Description),
		MinRole:            new(strings.ToLower(string(t.MinRole))),
		Schema:             convertJSONToYAML(t.Schema),
		Example:            convertJSONToYAML(t.Example),
		HiddenFields:       t.HiddenFields,
		RequiresCollection: boolean(t.RequiresCollection),
		Deprecated:         boolean(t.Deprecated),
		Retired:            boolean(t.Retired),
	}
}
