// Package webhook holds the rules for a webhook and its deliveries: what it
// receives, its state, and how it is edited. It does no I/O.
package webhook

import (
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/access"
)

// A Status specifies whether a webhook is sending.
type Status string

// The statuses. A stopped webhook keeps its cursor.
const (
	Active   Status = "ACTIVE"
	Paused   Status = "PAUSED"
	Disabled Status = "DISABLED"
)

// A Reason is why a webhook stopped.
type Reason string

// The reasons. All but Manual raise an alert.
const (
	Manual              Reason = "MANUAL"
	ConsecutiveFailures Reason = "CONSECUTIVE_FAILURES"
	DeadLetters         Reason = "DEAD_LETTERS"
	Gone                Reason = "GONE"
)

// Status returns the status that an automatic stop for this reason leads to.
func (r Reason) Status() Status {
	if r == ConsecutiveFailures {
		return Paused
	}
	return Disabled
}

// A PayloadMode specifies whether requests carry the event's data.
type PayloadMode string

// The payload modes.
const (
	Full PayloadMode = "FULL"
	Thin PayloadMode = "THIN"
)

// A Webhook is a receiver's settings and its cursor in the organization's feed.
type Webhook struct {
	ID              ID
	OrganizationKey int64
	OrganizationID  string
	Plan            string // the organization's; empty for the default plan

	Name                    string
	Origin                  string // of the URL, which is in Secrets
	EventTypes              []string
	Collections             []string
	Tags                    []string
	Condition               *string
	Access                  access.Access
	PayloadMode             PayloadMode
	HeaderNames             []string
	RequestsPerSecond       *float64
	BatchSize               int
	EncryptedSecrets        []byte     // see Secrets
	PreviousSecretExpiresAt *time.Time // the latest deadline in Secrets.Previous

	Status       Status
	StatusReason *Reason
	CreatedAt    time.Time
	UpdatedAt    time.Time
	LoadedAt     time.Time // by the database's clock

	State
}

// An ID identifies a webhook. It is random and never reused.
type ID int64

const idPrefix = "wh_"

func (id ID) String() string {
	return idPrefix + hex.EncodeToString(binary.BigEndian.AppendUint64(nil, uint64(id)))
}

// ParseID parses the output of String, in either letter case.
func ParseID(text string) (ID, bool) {
	raw, ok := parseHex(text, idPrefix, 8)
	if !ok {
		return 0, false
	}
	return ID(binary.BigEndian.Uint64(raw)), true
}

func parseHex(text, prefix string, size int) ([]byte, bool) {
	digits, ok := strings.CutPrefix(strings.ToLower(strings.TrimSpace(text)), prefix)
	raw, err := hex.DecodeString(digits)
	return raw, ok && err == nil && len(raw) == size
}

// MinRequestInterval returns the minimum time between the starts of two requests.
func (w *Webhook) MinRequestInterval() time.Duration {
	if w.RequestsPerSecond == nil {
		return 0
	}
	return time.Duration(float64(time.Second) / *w.RequestsPerSecond)
}
