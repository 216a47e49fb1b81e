package service

import (
	"cmp"
	"context"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/webhook"
)

const defaultSecretOverlapSeconds = 24 * 60 * 60

// CreateWebhookInput is the input of Webhooks.Create.
type CreateWebhookInput struct {
	OrganizationID    *string
	Name              string
	URL               string
	EventTypes        []string
	Collections       []string
	Tags              []string
	Condition         *string
	Access            *access.Access       // nil for the principal's access
	PayloadMode       *webhook.PayloadMode // nil for Full
	Headers           []*webhook.Header
	RequestsPerSecond *float64
	BatchSize         *int    // nil for 1
	Secret            *string // nil generates one
}

// A WebhookWithSecret is a webhook and its new signing secret, which cannot be retrieved later.
type WebhookWithSecret struct {
	Webhook *webhook.Webhook
	Secret  string
}

// Create creates an active webhook that starts at the head of its organization's feed.
func (s *Webhooks) Create(ctx context.Context, input CreateWebhookInput) (*WebhookWithSecret, error) {
	p, o, err := s.authorizer.authorizeInOrganization(ctx, requireManageScope, input.OrganizationID)
	if err != nil {
		return nil, err
	}
	plan := p.policy.Plan(o.OwnPlan)
	if !plan.Webhooks { // This applies to the operator too.
		return nil, errFeatureDisabled
	}
	w := &webhook.Webhook{ID: webhook.ID(db.NewKey()), OrganizationKey: o.Key, OrganizationID: o.ID, Plan: o.OwnPlan, Status: webhook.Active}
	condition, conditionErr := s.compileCondition(ctx, o.Key, input.Condition)
	editor := s.newEditor(p, w)
	err = editor.Finish(s.keyring,
		editor.SetName(input.Name),
		editor.SetURL(input.URL),
		editor.SetEventTypes(input.EventTypes),
		editor.SetCollections(input.Collections),
		editor.SetTags(input.Tags),
		cmp.Or(conditionErr, editor.SetCondition(condition)),
		editor.SetAccess(valueOr(input.Access, p.Access)),
		editor.SetPayloadMode(valueOr(input.PayloadMode, webhook.Full)),
		editor.SetHeaders(input.Headers),
		editor.SetRequestsPerSecond(input.RequestsPerSecond),
		editor.SetBatchSize(valueOr(input.BatchSize, 1)),
		editor.SetSecret(input.Secret),
	)
	if err != nil {
		return nil, err
	}
	var head db.Head
	err = s.db.InTransaction(ctx, func(ctx context.Context, tx *db.Tx) (err error) {
		head, err = tx.CreateWebhook(ctx, w, plan.MaxWebhooks)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.notifyChanged(w.ID, head)
	return &WebhookWithSecret{Webhook: w, Secret: editor.Secrets.Current}, nil
}

// UpdateWebhookInput is the input of Webhooks.Update. A nil value clears a
// filter, the headers or the rate limit, and is invalid for the other fields.
type UpdateWebhookInput struct {
	Name              Optional[*string]
	URL               Optional[*string]
	EventTypes        Optional[[]string]
	Collections       Optional[[]string]
	Tags              Optional[[]string]
	Condition         Optional[*string]
	Access            Optional[*access.Access]
	PayloadMode       Optional[*webhook.PayloadMode]
	Headers           Optional[[]*webhook.Header]
	RequestsPerSecond Optional[*float64]
	BatchSize         Optional[*int]
	Status            Optional[*webhook.Status]
}

// Update changes the fields that are set in input. The status Active resumes
// the webhook, and a new URL retries a failing delivery immediately.
func (s *Webhooks) Update(ctx context.Context, id string, input UpdateWebhookInput) (*webhook.Webhook, error) {
	condition, err := s.compileUpdatedCondition(ctx, id, input)
	if err != nil {
		return nil, err
	}
	return s.edit(ctx, id, func(editor *webhook.Editor, _ db.Head) ([]webhook.Command, error) {
		oldURL, oldAuthorization := editor.Secrets.URL, editor.Secrets.Authorization
		editor.Condition = condition
		err := cmp.Or(
			applyRequired("name", input.Name, editor.SetName),
			applyRequired("url", input.URL, editor.SetURL),
			applyNullable(input.EventTypes, editor.SetEventTypes),
			applyNullable(input.Collections, editor.SetCollections),
			applyNullable(input.Tags, editor.SetTags),
			applyNullable(input.Condition, func(*string) error { return editor.SetCondition(condition) }),
			applyRequired("access", input.Access, editor.SetAccess),
			applyRequired("payloadMode", input.PayloadMode, editor.SetPayloadMode),
			applyNullable(input.Headers, editor.SetHeaders),
			applyNullable(input.RequestsPerSecond, editor.SetRequestsPerSecond),
			applyRequired("batchSize", input.BatchSize, editor.SetBatchSize),
			applyRequired("status", input.Status, editor.SetStatus),
		)
		switch {
		case valueOr(input.Status.Value, "") == webhook.Active:
			return []webhook.Command{{Action: webhook.Resume}}, err
		case editor.Secrets.URL != oldURL || editor.Secrets.Authorization != oldAuthorization:
			return []webhook.Command{{Action: webhook.RetryNow}}, err
		default:
			return nil, err
		}
	})
}

// RotateSecret generates a new signing secret. Requests are also signed with
// the previous one for overlapSeconds, or for a day if that is nil. With 0, all
// previous secrets are retired.
func (s *Webhooks) RotateSecret(ctx context.Context, id string, overlapSeconds *int) (*WebhookWithSecret, error) {
	var secret string
	w, err := s.edit(ctx, id, func(editor *webhook.Editor, _ db.Head) ([]webhook.Command, error) {
		err := editor.RotateSecret(valueOr(overlapSeconds, defaultSecretOverlapSeconds))
		secret = editor.Secrets.Current
		return nil, err
	})
	if err != nil {
		return nil, err
	}
	return &WebhookWithSecret{Webhook: w, Secret: secret}, nil
}

// Resume activates a webhook and resets its retry state. With dropBacklog, it skips
// all events published so far, and the redeliveries queued so far.
func (s *Webhooks) Resume(ctx context.Context, id string, dropBacklog bool) (*webhook.Webhook, error) {
	if dropBacklog {
		_, w, err := s.authorizer.authorizeEnabledWebhook(ctx, id)
		if err != nil {
			return nil, err
		}
		if _, err := s.skipRedeliveries(ctx, w.ID, webhook.DropNote); err != nil {
			return nil, err
		}
	}
	return s.edit(ctx, id, func(editor *webhook.Editor, head db.Head) ([]webhook.Command, error) {
		commands := []webhook.Command{{Action: webhook.Resume}}
		if dropBacklog {
			commands = append(commands, webhook.Command{Action: webhook.Drop, Position: head.Position, At: head.RecordedAt})
		}
		return commands, editor.SetStatus(webhook.Active)
	})
}

// Replay moves a webhook's cursor back, so that it receives the events recorded at or after since again.
func (s *Webhooks) Replay(ctx context.Context, id string, since time.Time) (*webhook.Webhook, error) {
	p, w, err := s.authorizer.authorizeWebhook(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := validateNotFuture("since", since, s.db.Now()); err != nil {
		return nil, err
	}
	position, err := s.db.FindPositionBefore(ctx, w.OrganizationKey, since)
	if err != nil {
		return nil, err
	}
	recordedAt, err := s.db.GetRecordedAt(ctx, w.OrganizationKey, position)
	if err != nil {
		return nil, err
	}
	if recordedAt.IsZero() { // The event expired between the two queries.
		recordedAt = s.db.Now().Add(-p.policy.Retention)
	}
	return s.queueCommand(ctx, w.ID, webhook.Command{Action: webhook.Replay, Position: position, At: recordedAt})
}

// Delete deletes a webhook with its deliveries, and returns its normalized ID.
func (s *Webhooks) Delete(ctx context.Context, id string) (string, error) {
	_, w, err := s.authorizer.authorizeWebhook(ctx, id)
	if err != nil {
		return "", err
	}
	var head db.Head
	err = s.db.InTransaction(ctx, func(ctx context.Context, tx *db.Tx) (err error) {
		head, err = tx.DeleteWebhook(ctx, w.ID)
		return err
	})
	if err != nil {
		return "", err
	}
	wakeDispatchers(s.bus, head)
	return w.ID.String(), nil
}
