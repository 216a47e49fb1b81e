package maintenance

import (
	"fmt"
	"strings"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/mail"
	"github.com/hookline/hookline/internal/webhook"
)

var stopExplanations = map[webhook.Reason]string{
	webhook.ConsecutiveFailures: "too many attempts in a row failed",
	webhook.DeadLetters:         "too many events in a row could not be delivered",
	webhook.Gone:                "its receiver responded with 410 Gone",
}

func composeEmail(alert *db.Alert, retention time.Duration) mail.Message {
	status, host := strings.ToLower(string(alert.Reason.Status())), ""
	if endpoint, err := egress.ParseEndpoint(alert.WebhookOrigin); err == nil {
		host = endpoint.Host()
	}
	body := fmt.Sprintf(`The webhook "%s" of %s is %s, because %s.

Webhook:  %s
Receiver: %s
Stopped:  %s

It keeps its position in the feed. Once the receiver works again, resume the
webhook, and it gets the waiting events in order. Events are kept for %s.
`, alert.WebhookName, alert.Organization.Name, status, stopExplanations[alert.Reason],
		alert.WebhookID, host, alert.CreatedAt.UTC().Format(time.RFC1123), formatDuration(retention))
	return mail.Message{
		ID: alert.EventID.String(), To: alert.Recipients, Body: body,
		Subject: fmt.Sprintf(`The webhook "%s" is %s`, alert.WebhookName, status),
	}
}

func formatDuration(duration time.Duration) string {
	if days := duration / (24 * time.Hour); days > 1 {
		return fmt.Sprintf("%d days", days)
	}
	return duration.String()
}
