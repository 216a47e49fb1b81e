// Package payload builds the body and the headers of every request to a receiver. It does no I/O.
package payload

import (
	"encoding/json/jsontext"
	"strconv"
	"time"

	"github.com/hookline/hookline/internal/event"
)

// A Style is a layout of the JSON that a receiver gets.
type Style string

// The styles. The zero Style is written as SnakeCase.
const (
	SnakeCase Style = "snake_case"
	CamelCase Style = "camel_case"
)

// An Envelope specifies how an event is serialized for one receiver.
type Envelope struct {
	Style    Style
	Thin     bool // omit the data
	Test     bool
	Sequence int64
}

// Append appends the request body for e to dst. It allocates only to grow dst.
func (envelope Envelope) Append(dst []byte, e *event.Event) []byte {
	switch dst = envelope.appendPrefix(dst, e); {
	case envelope.Thin:
	case len(e.Data) == 0:
		dst = append(dst, "{}"...)
	default:
		dst = append(dst, e.Data...)
	}
	return envelope.appendSuffix(dst)
}

// appendPrefix appends everything that precedes the event's data.
func (envelope Envelope) appendPrefix(dst []byte, e *event.Event) []byte {
	dst = append(e.ID.Append(append(dst, `{"id":"`...)), '"')
	if envelope.Style == CamelCase {
		return envelope.appendCamelCase(dst, e)
	}
	return envelope.appendSnakeCase(dst, e)
}

// appendSuffix appends everything that follows the event's data.
func (envelope Envelope) appendSuffix(dst []byte) []byte {
	if envelope.Test || envelope.Style != CamelCase {
		dst = strconv.AppendBool(append(dst, `,"test":`...), envelope.Test)
	}
	return append(dst, '}')
}

func (envelope Envelope) appendSnakeCase(dst []byte, e *event.Event) []byte {
	dst = appendString(append(dst, `,"type":`...), e.Type)
	dst = e.CreatedAt.UTC().AppendFormat(append(dst, `,"created_at":"`...), time.RFC3339)
	dst = appendOwnerID(append(dst, `","org_id":`...), e.OrganizationID)
	if e.BranchID != "" {
		dst = appendOwnerID(append(dst, `,"branch_id":`...), e.BranchID)
	}
	dst = appendString(append(dst, `,"api_version":`...), e.APIVersion)
	dst = strconv.AppendInt(append(dst, `,"sequence":`...), envelope.Sequence, 10)
	dst = appendObject(dst, e.Object)
	if envelope.Thin {
		return append(dst, `,"payload":"thin"`...)
	}
	return append(dst, `,"payload":"full","data":`...)
}

func (envelope Envelope) appendCamelCase(dst []byte, e *event.Event) []byte {
	dst = appendString(append(dst, `,"event":`...), e.Type)
	dst = appendString(append(dst, `,"apiVersion":`...), e.APIVersion)
	dst = e.CreatedAt.UTC().AppendFormat(append(dst, `,"createdAt":"`...), "2006-01-02T15:04:05.000Z")
	dst = appendOwnerID(append(dst, `","organizationId":`...), e.OrganizationID)
	dst = appendOwnerID(append(dst, `,"branchId":`...), e.BranchID)
	if envelope.Thin {
		return appendObject(dst, e.Object)
	}
	return append(dst, `,"data":`...)
}

func appendObject(dst []byte, o *event.Object) []byte {
	if o == nil {
		return append(dst, `,"object":null`...)
	}
	dst = appendString(append(dst, `,"object":{"type":`...), o.Type)
	return append(appendString(append(dst, `,"id":`...), o.ID), '}')
}

// appendOwnerID writes an organization's or a branch's ID as a number when every
// JSON reader will get the same digits back.
func appendOwnerID(dst []byte, id string) []byte {
	switch {
	case id == "":
		return append(dst, "null"...)
	case isSafeInteger(id):
		return append(dst, id...)
	default:
		return appendString(dst, id)
	}
}

func isSafeInteger(s string) bool {
	const limit = "9007199254740992" // 2^53
	for _, c := range []byte(s) {
		if c < '0' || c > '9' {
			return false
		}
	}
	return (s[0] != '0' || s == "0") && (len(s) < len(limit) || len(s) == len(limit) && s < limit)
}

func appendString(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // its only error reports invalid UTF-8, which it has replaced
	return dst
}
