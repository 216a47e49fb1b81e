package maintenance

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/mail"
	"github.com/hookline/hookline/internal/wait"
)

const (
	maxConcurrentAlerts = 8
	emailTimeout        = 20 * time.Second
	alertClaimTTL       = 2 * emailTimeout
	maxAlertBackoff     = 5 * time.Minute
	maxAlertAge         = 7 * 24 * time.Hour
)

// An AlertStore is the queue of alerts.
type AlertStore interface {
	Policy() *db.StoredPolicy
	Now() time.Time
	ClaimAlerts(ctx context.Context, limit int, ttl time.Duration) ([]*db.Alert, error)
	PostponeAlert(ctx context.Context, alert *db.Alert, delay time.Duration) error
	DeleteAlert(ctx context.Context, alert *db.Alert) error
}

// A Publisher appends events to an organization's feed.
type Publisher interface {
	PublishTo(ctx context.Context, organization *db.Organization, drafts []*event.Draft) ([]*event.Event, error)
}

// An Alerter reports each automatic stop of a webhook, by an event and by email.
type Alerter struct {
	store     AlertStore
	publisher Publisher
	mail      *mail.Sender
	log       *slog.Logger
	added     wait.Signal
}

// NewAlerter returns an Alerter. With a nil sender, alerts are events only.
func NewAlerter(store AlertStore, publisher Publisher, sender *mail.Sender, log *slog.Logger) *Alerter {
	return &Alerter{store: store, publisher: publisher, mail: sender, log: log, added: wait.NewSignal()}
}

// Notify makes Run poll now, since an alert has been added.
func (a *Alerter) Notify() { a.added.Notify() }

// Run sends the alerts that are due, polling every interval, until ctx ends.
func (a *Alerter) Run(ctx context.Context, interval time.Duration) {
	for ctx.Err() == nil {
		alerts, err := a.store.ClaimAlerts(ctx, maxConcurrentAlerts, alertClaimTTL)
		if err != nil && ctx.Err() == nil {
			a.log.Warn("cannot claim alerts", "error", err)
		}
		var running sync.WaitGroup
		for _, alert := range alerts {
			// Ignore cancellation of ctx: an interrupted SMTP transaction has an unknown outcome.
			running.Go(func() { a.process(context.WithoutCancel(ctx), alert) })
		}
		running.Wait()
		if len(alerts) < maxConcurrentAlerts {
			a.added.Wait(ctx, interval)
		}
	}
}

// process sends alert, then deletes it or schedules a retry.
func (a *Alerter) process(ctx context.Context, alert *db.Alert) {
	log := a.log.With("organization", alert.Organization.ID, "webhook", alert.WebhookID.String())
	err := a.publishEvent(ctx, alert)
	if err == nil {
		err = a.sendEmail(ctx, alert, log)
	}
	deferred := mail.DeferredRecipients(err)
	if len(deferred) > 0 {
		alert.Recipients = deferred
	}
	willRetry := err != nil && (len(deferred) > 0 || !mail.IsPermanent(err)) && a.store.Now().Sub(alert.CreatedAt) < maxAlertAge
	if err != nil {
		log.Warn("cannot send an alert", "error", err, "will_retry", willRetry)
	}
	if willRetry {
		err = a.store.PostponeAlert(ctx, alert, min(time.Second<<min(alert.AttemptCount-1, 10), maxAlertBackoff))
	} else {
		err = a.store.DeleteAlert(ctx, alert)
	}
	if err != nil {
		log.Warn("cannot record an alert", "error", err)
	}
}

func (a *Alerter) publishEvent(ctx context.Context, alert *db.Alert) error {
	if alert.Published {
		return nil
	}
	_, err := a.publisher.PublishTo(ctx, &alert.Organization, []*event.Draft{{
		ID: alert.EventID, Type: event.TypeEndpointDisabled, APIVersion: a.store.Policy().APIVersion, MinRole: access.Admin, CreatedAt: alert.CreatedAt,
		Object: &event.Object{Type: "webhook", ID: alert.WebhookID.String()},
		Data:   fmt.Appendf(nil, `{"webhook_id":%q,"reason":%q}`, alert.WebhookID, alert.Reason),
	}})
	alert.Published = err == nil
	return err
}

func (a *Alerter) sendEmail(ctx context.Context, alert *db.Alert, log *slog.Logger) error {
	switch {
	case a.mail == nil:
		log.Warn("a webhook stopped, but no email was sent: there is no mail server; set HOOKLINE_SMTP_URL", "reason", alert.Reason)
		return nil
	case len(alert.Recipients) == 0:
		log.Warn("a webhook stopped, but no email was sent: its organization has no address in adminEmails", "reason", alert.Reason)
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, emailTimeout)
	defer cancel()
	return a.mail.Send(ctx, composeEmail(alert, a.store.Policy().Retention))
}
