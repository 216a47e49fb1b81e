// Package event defines events and how they are parsed, validated, fingerprinted
// and filtered. It does no I/O.
package event

import (
	"encoding/json/jsontext"
	"time"

	"github.com/hookline/hookline/internal/access"
)

// Built-in event types.
const (
	TypePing             = "webhook.ping"
	TypeEndpointDisabled = "webhook.endpoint_disabled"
	TypeBatch            = "webhook.batch"
)

// An Event is one change in the operator's application. Once recorded it is
// immutable, and so safe for concurrent use. An optional string is empty
// when absent.
type Event struct {
	ID             ID
	OrganizationID string
	Type           string
	APIVersion     string
	BranchID       string
	Object         *Object
	Collection     string
	Tags           []string
	DataClass      string
	MinRole        access.Role
	Data           jsontext.Value // a JSON object with no white space between tokens
	CreatedAt      time.Time
	Traceparent    string // the publisher's W3C traceparent, if it was sampled

	// Set when the event is recorded.
	OrganizationKey int64
	Position        int64 // 1-based index in the organization's feed, with no gaps
	RecordedAt      time.Time
}

// An Object identifies the entity that an event is about.
type Object struct {
	Type string `json:"type"`
	ID   string `json:"id"`
}
