package webhook

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"time"

	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/payload"
)

// A DeliveryStatus is the state of a delivery.
type DeliveryStatus string

// The statuses. Pending and Failed belong to manual deliveries, which
// get one attempt; Retrying and DeadLettered to those that follow the feed.
const (
	Pending      DeliveryStatus = "PENDING"
	Retrying     DeliveryStatus = "RETRYING"
	Succeeded    DeliveryStatus = "SUCCEEDED"
	Failed       DeliveryStatus = "FAILED"
	DeadLettered DeliveryStatus = "DEAD_LETTERED"
	Skipped      DeliveryStatus = "SKIPPED"
)

// A Kind is what started a delivery.
type Kind string

// The kinds.
const (
	KindEvent      Kind = "EVENT"
	KindRedelivery Kind = "REDELIVERY"
	KindTest       Kind = "TEST"
)

// A Delivery is one entry in a webhook's log.
type Delivery struct {
	ID        DeliveryID
	Kind      Kind
	Status    DeliveryStatus
	EventID   event.ID // zero on the entry for a lost backlog
	EventType string
	Sequence  int64
	Note      string
	Attempts  []Attempt
	CreatedAt time.Time

	// With the event, Style and Thin reproduce the body that was last sent.
	// A test's event is in no feed, so its body is kept.
	Style    payload.Style
	Thin     bool
	TestBody string

	IsStored bool // it has a row already
}

// Envelope returns the form in which the delivery's event is written.
func (d *Delivery) Envelope() payload.Envelope {
	return payload.Envelope{Style: d.Style, Thin: d.Thin, Test: d.Kind == KindTest, Sequence: d.Sequence}
}

// An Attempt is one request and its result. The tags are the plaintext
// storage format, which AttemptCipher still reads.
type Attempt struct {
	Number          int            `json:"n"`
	URL             string         `json:"url"`
	StartedMicros   int64          `json:"at"`
	DurationMicros  int64          `json:"took"`
	ResponseStatus  int            `json:"status,omitzero"`
	ResponseExcerpt string         `json:"excerpt,omitzero"`
	Error           egress.Failure `json:"error,omitzero"`
	ErrorMessage    string         `json:"message,omitzero"`
}

// StartedAt returns when the request began.
func (a Attempt) StartedAt() time.Time { return time.UnixMicro(a.StartedMicros) }

// DurationMs returns the response time.
func (a Attempt) DurationMs() float64 { return float64(a.DurationMicros) / 1000 }

// A DeliveryID is also the delivery's primary key, which saves the log an
// index and finds an event's deliveries by prefix.
type DeliveryID struct {
	Webhook  ID    `json:"webhook"`
	Position int64 `json:"position"` // of the event; 0 when it is in no feed
	Nonce    int64 `json:"nonce"`
}

const deliveryPrefix = "dlv_"

// DeriveDeliveryID returns the same ID whenever a webhook sends the same event
// under the same sequence number, so that a repeat after a crash keeps its ID.
func DeriveDeliveryID(webhook ID, sequence int64, e *event.Event) DeliveryID {
	return DeliveryID{Webhook: webhook, Position: e.Position, Nonce: int64(binary.BigEndian.Uint64(e.ID[8:])) ^ sequence}
}

// DeriveLossID returns the ID of the log entry for a dropped or expired backlog.
func DeriveLossID(webhook ID, sequence int64) DeliveryID {
	return DeliveryID{Webhook: webhook, Nonce: sequence}
}

// NewDeliveryID returns a random ID for a manual delivery.
func NewDeliveryID(webhook ID, position int64) DeliveryID {
	return DeliveryID{Webhook: webhook, Position: position, Nonce: rand.Int64()}
}

func (id DeliveryID) appendBytes(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint64(dst, uint64(id.Webhook))
	dst = binary.BigEndian.AppendUint64(dst, uint64(id.Position))
	return binary.BigEndian.AppendUint64(dst, uint64(id.Nonce))
}

func (id DeliveryID) String() string {
	text := append(make([]byte, 0, 52), deliveryPrefix...)
	return string(hex.AppendEncode(text, id.appendBytes(make([]byte, 0, 24))))
}

// ParseDeliveryID parses the output of String, in either letter case.
func ParseDeliveryID(text string) (DeliveryID, bool) {
	raw, ok := parseHex(text, deliveryPrefix, 24)
	if !ok {
		return DeliveryID{}, false
	}
	readInt64 := func(i int) int64 { return int64(binary.BigEndian.Uint64(raw[8*i:])) }
	return DeliveryID{Webhook: ID(readInt64(0)), Position: readInt64(1), Nonce: readInt64(2)}, true
}

// DeriveBatchID identifies a request that carries the given deliveries.
func DeriveBatchID(members []DeliveryID) string {
	raw := make([]byte, 0, 24*len(members))
	for _, id := range members {
		raw = id.appendBytes(raw)
	}
	sum := sha256.Sum256(raw)
	return "bat_" + hex.EncodeToString(sum[:16])
}
