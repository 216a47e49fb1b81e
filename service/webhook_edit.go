package service

import (
	"context"
	"slices"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/webhook"
)

// commandTimeout bounds the wait for a dispatcher to apply a command, so that
// the response shows its effect. The command stays queued after the timeout.
const commandTimeout = 2 * time.Second

// An editFunc changes a locked webhook through editor, and returns commands for
// its dispatcher. head is the feed's head, which cannot move during the call.
type editFunc func(editor *webhook.Editor, head db.Head) ([]webhook.Command, error)

// edit authorizes a change to a webhook, and runs change in a transaction that holds the webhook's lock.
func (s *Webhooks) edit(ctx context.Context, id string, change editFunc) (*webhook.Webhook, error) {
	p, w, err := s.authorizer.authorizeEnabledWebhook(ctx, id)
	if err != nil {
		return nil, err
	}
	var head db.Head
	var commands []webhook.Command
	err = s.db.InTransaction(ctx, func(ctx context.Context, tx *db.Tx) (err error) {
		if w, head, err = tx.LockWebhook(ctx, w.ID); err != nil {
			return err
		}
		if !p.canAccessWebhook(w) { // Its access was widened before the lock was acquired.
			return db.NotFound("webhook", id)
		}
		editor := s.newEditor(p, w)
		if editor.Secrets, err = w.DecryptSecrets(s.keyring); err != nil {
			return err
		}
		commands, err = change(editor, head)
		if err := editor.Finish(s.keyring, err); err != nil {
			return err
		}
		return tx.UpdateWebhook(ctx, w, commands)
	})
	if err != nil {
		return nil, err
	}
	s.notifyChanged(w.ID, head)
	if slices.ContainsFunc(commands, func(c webhook.Command) bool { return c.Action != webhook.RetryNow }) {
		return s.waitForCommands(ctx, p, w), nil
	}
	return w, nil
}

// queueCommand is edit that changes no setting.
func (s *Webhooks) queueCommand(ctx context.Context, id webhook.ID, command webhook.Command) (*webhook.Webhook, error) {
	return s.edit(ctx, id.String(), func(*webhook.Editor, db.Head) ([]webhook.Command, error) { return []webhook.Command{command}, nil })
}

// waitForCommands reloads w once its commands are applied, or after
// commandTimeout. The change is already committed, so on any error it returns w.
func (s *Webhooks) waitForCommands(ctx context.Context, p permissions, w *webhook.Webhook) *webhook.Webhook {
	pollUntil(ctx, commandTimeout, func() bool {
		hasCommands, err := s.db.HasCommands(ctx, w.ID)
		return err != nil || !hasCommands
	})
	if reloaded, _ := s.db.ListWebhooksByID(ctx, w.ID); len(reloaded) > 0 && p.canAccessWebhook(reloaded[0]) {
		return reloaded[0]
	}
	return w
}

func (s *Webhooks) newEditor(p permissions, w *webhook.Webhook) *webhook.Editor {
	return &webhook.Editor{Webhook: w, Policy: p.policy, Guard: s.guard, Author: p.Access}
}

// notifyChanged notifies the dispatchers and the subscribers of a committed change.
func (s *Webhooks) notifyChanged(id webhook.ID, head db.Head) {
	wakeDispatchers(s.bus, head)
	s.bus.PublishWebhookUpdated(head.OrganizationKey, id)
}

// pollUntil calls condition at growing intervals until it is true, timeout
// elapses or ctx is done. Polling the database also works while NATS is down.
func pollUntil(ctx context.Context, timeout time.Duration, condition func() bool) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for interval := 3 * time.Millisecond; ; interval = min(interval*3/2, 100*time.Millisecond) {
		select {
		case <-time.After(interval):
			if condition() {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}
