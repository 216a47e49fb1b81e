package webhook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/expression"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/policy"
	"github.com/hookline/hookline/internal/signing"
)

// Limits on a webhook's settings.
const (
	MaxBatchSize   = 1000
	maxNameLength  = 200
	maxHeaders     = 20
	maxHeaderBytes = 8 << 10
	minRate        = 0.001
	maxRate        = 100_000
)

// An Editor changes a webhook one validated setting at a time. Creating and
// updating both go through it.
type Editor struct {
	Webhook *Webhook
	Secrets Secrets
	Policy  *policy.Policy
	Guard   egress.Guard
	Author  access.Access
	// Condition is the compiled Webhook.Condition. If it is nil, new event types are not checked against the condition.
	Condition *expression.Condition

	hasNewFilter  bool // the condition or the event types changed
	hasNewOrigin  bool
	hasNewHeaders bool
}

// SetName sets the name, which must not be blank.
func (e *Editor) SetName(name string) (err error) {
	e.Webhook.Name, err = event.NormalizeText("name", name, maxNameLength)
	if err == nil && e.Webhook.Name == "" {
		return apierror.Invalid("name", "A webhook needs a name.")
	}
	return err
}

// SetURL sets the URL and the credentials in it. A URL that is saved just as
// it was shown, redacted, keeps its credentials.
func (e *Editor) SetURL(url string) error {
	if url = strings.TrimSpace(url); egress.HasRedactedCredentials(url) {
		if url == e.Secrets.URL {
			return nil
		}
		return apierror.New(apierror.InvalidURL, "The URL contains the placeholder for its redacted credentials. Enter the credentials again, or remove the placeholder.").At("url")
	}
	target, err := e.Guard.ParseURL(url)
	if err != nil {
		return err
	}
	oldOrigin := e.Webhook.Origin
	err = e.Webhook.storeURL(&e.Secrets, target.URL)
	e.Secrets.Authorization, e.hasNewOrigin = target.Authorization, e.Webhook.Origin != oldOrigin
	return err
}

// SetEventTypes sets the names and patterns, which the catalog and the plan must allow.
func (e *Editor) SetEventTypes(types []string) error {
	patterns, err := event.ParseTypePatterns("eventTypes", types)
	if err != nil {
		return err
	}
	if len(patterns) == 0 {
		return apierror.Invalid("eventTypes", `eventTypes must list at least one event type, or "*" for all.`)
	}
	e.hasNewFilter = e.hasNewFilter || !slices.Equal(e.Webhook.EventTypes, patterns)
	e.Webhook.EventTypes = patterns
	return e.Policy.CheckTypePatterns(e.Webhook.Plan, patterns)
}

// SetCollections sets the filter by collection; nil clears it.
func (e *Editor) SetCollections(collections []string) (err error) {
	e.Webhook.Collections, err = event.NormalizeLabels("collections", collections)
	return err
}

// SetTags sets the filter by tag; nil clears it.
func (e *Editor) SetTags(tags []string) (err error) {
	e.Webhook.Tags, err = event.NormalizeLabels("tags", tags)
	return err
}

// SetCondition sets the condition; nil clears it.
func (e *Editor) SetCondition(condition *expression.Condition) error {
	previous := e.Webhook.Condition
	if e.Condition, e.Webhook.Condition = condition, nil; condition != nil {
		e.Webhook.Condition = new(strings.TrimSpace(condition.Source()))
		e.hasNewFilter = e.hasNewFilter || previous == nil || *previous != *e.Webhook.Condition
	}
	return nil
}

// SetAccess sets what the webhook may see, which the author's own access must cover.
func (e *Editor) SetAccess(a access.Access) (err error) {
	e.Webhook.Access, err = e.Policy.NormalizeAccess("access", a)
	if err == nil && !e.Policy.Covers(e.Author, e.Webhook.Access) {
		return apierror.New(apierror.Forbidden, "A webhook's access cannot be wider than your own. Narrow its role, data profile or collections.").At("access")
	}
	return err
}

// SetPayloadMode sets whether requests carry the event's data.
func (e *Editor) SetPayloadMode(mode PayloadMode) error {
	e.Webhook.PayloadMode = mode
	return nil
}

// SetHeaders replaces the custom headers.
func (e *Editor) SetHeaders(headers []*Header) error {
	if len(headers) > maxHeaders {
		return apierror.Invalid("headers", "A webhook has at most %d custom headers.", maxHeaders)
	}
	e.Secrets.Headers, e.hasNewHeaders = nil, true
	size := 0
	for i, input := range headers {
		h := Header{Name: strings.TrimSpace(input.Name), Value: strings.Trim(input.Value, " \t")}
		if size += len(h.Name) + len(h.Value); size > maxHeaderBytes {
			return apierror.New(apierror.TooLarge, "The total size of the custom headers must not exceed %d bytes.", maxHeaderBytes).At("headers")
		}
		if err := e.checkHeader(h.Name, ""); err != nil {
			return apierror.Invalid(fmt.Sprintf("headers[%d].name", i), "This header is not allowed: %v.", err)
		}
		if err := e.checkHeader(h.Name, h.Value); err != nil {
			return apierror.Invalid(fmt.Sprintf("headers[%d].value", i), "This header is not allowed: %v.", err)
		}
		e.Secrets.Headers = append(e.Secrets.Headers, h)
	}
	return nil
}

func (e *Editor) checkHeader(name, value string) error {
	switch {
	case payload.IsReservedHeader(e.Policy.HeaderPrefix, name):
		return fmt.Errorf("%q is set on every request already", name)
	case e.hasHeader(name):
		return fmt.Errorf("%q is a duplicate header name", name)
	}
	return egress.CheckHeader(name, value)
}

func (e *Editor) hasHeader(name string) bool {
	return slices.ContainsFunc(e.Secrets.Headers, func(h Header) bool { return strings.EqualFold(h.Name, name) })
}

// SetRequestsPerSecond sets the maximum requests per second; nil clears it.
func (e *Editor) SetRequestsPerSecond(rate *float64) error {
	if rate != nil && !(*rate >= minRate && *rate <= maxRate) {
		return apierror.Invalid("requestsPerSecond", "requestsPerSecond must be from %v to %v, or null for no limit.", minRate, maxRate)
	}
	e.Webhook.RequestsPerSecond = rate
	return nil
}

// SetBatchSize sets the maximum number of events in one request.
func (e *Editor) SetBatchSize(size int) error {
	if size < 1 || size > MaxBatchSize {
		return apierror.Invalid("batchSize", "batchSize must be from 1 to %d.", MaxBatchSize)
	}
	e.Webhook.BatchSize = size
	return nil
}

// SetStatus starts or stops the webhook manually.
func (e *Editor) SetStatus(status Status) error {
	switch status {
	case e.Webhook.Status:
	case Active:
		e.Webhook.Status, e.Webhook.StatusReason = status, nil
	default:
		e.Webhook.Status, e.Webhook.StatusReason = status, new(Manual)
	}
	return nil
}

// SetSecret imports a signing secret, or generates one for nil.
func (e *Editor) SetSecret(imported *string) error {
	if imported == nil {
		e.Secrets.Current = signing.NewSecret()
		return nil
	}
	secret, err := signing.ParseSecret(*imported)
	if err == nil {
		e.Secrets.Current = secret.Reveal()
	}
	return err
}

// Finish reports the first of the setters' errors, validates the constraints
// between settings, and encrypts the secrets into the webhook.
func (e *Editor) Finish(keys *keyring.Keyring, setters ...error) error {
	if err := cmp.Or(setters...); err != nil {
		return err
	}
	// Otherwise an editor could read the write-only values by sending them to their own host.
	if e.hasNewOrigin && !e.hasNewHeaders && len(e.Secrets.Headers) > 0 {
		return apierror.Invalid("headers", "The URL's scheme, host or port changed, so the stored header values cannot be kept. "+
			"Set headers again in the same update, or set it to null to remove them.")
	}
	if e.Secrets.Authorization != "" && e.hasHeader("Authorization") {
		return apierror.Invalid("headers", "The URL's credentials are sent as the Authorization header. Keep either those or the custom header.")
	}
	if e.hasNewFilter && e.Condition != nil { // A later policy must not block edits of other settings.
		if err := e.Policy.CheckConditionFields(e.Webhook.EventTypes, e.Condition.Fields()); err != nil {
			return err
		}
	}
	e.Webhook.EncryptSecrets(keys, e.Secrets)
	return nil
}
