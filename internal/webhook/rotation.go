package webhook

import (
	"slices"
	"time"

	"github.com/hookline/hookline/internal/apierror"
)

const (
	maxOverlapSeconds  = 30 * 24 * 60 * 60
	maxPreviousSecrets = 5
)

// A PreviousSecret is a rotated-out secret. The tags are a storage format.
type PreviousSecret struct {
	Secret    string    `json:"secret"`
	ExpiresAt time.Time `json:"expiresAt"` // by the database's clock
}

// RotateSecret generates a new secret. The current one also signs for overlapSeconds,
// and earlier ones keep their deadlines. With 0, only the new secret signs.
func (e *Editor) RotateSecret(overlapSeconds int) error {
	if overlapSeconds < 0 || overlapSeconds > maxOverlapSeconds {
		return apierror.Invalid("overlapSeconds", "overlapSeconds must be from 0 to %d (30 days).", maxOverlapSeconds)
	}
	if overlapSeconds == 0 {
		e.Secrets.Previous, e.Webhook.PreviousSecretExpiresAt = nil, nil
		return e.SetSecret(nil)
	}
	now := e.Webhook.LoadedAt
	previous := slices.DeleteFunc(slices.Clone(e.Secrets.Previous), func(s PreviousSecret) bool { return !now.Before(s.ExpiresAt) })
	if len(previous) >= maxPreviousSecrets {
		return apierror.New(apierror.Conflict,
			"%d previous secrets still sign, which is the limit. Rotate after the next one expires at %s, or retire them all with overlapSeconds: 0.",
			maxPreviousSecrets, slices.MinFunc(previous, compareExpiry).ExpiresAt.UTC().Format(time.RFC3339)).At("overlapSeconds")
	}
	previous = append(previous, PreviousSecret{Secret: e.Secrets.Current, ExpiresAt: now.Add(time.Duration(overlapSeconds) * time.Second)})
	e.Secrets.Previous, e.Webhook.PreviousSecretExpiresAt = previous, new(slices.MaxFunc(previous, compareExpiry).ExpiresAt)
	return e.SetSecret(nil)
}

func compareExpiry(a, b PreviousSecret) int { return a.ExpiresAt.Compare(b.ExpiresAt) }

// IsPreviousSecretActive reports whether any previous secret still signed when w was loaded.
func (w *Webhook) IsPreviousSecretActive() bool {
	return w.PreviousSecretExpiresAt != nil && w.LoadedAt.Before(*w.PreviousSecretExpiresAt)
}
