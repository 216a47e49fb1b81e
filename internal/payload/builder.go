package payload

import (
	"net/http"
	"time"

	"github.com/hookline/hookline/internal/event"
)

// envelopeOverheadBytes is a generous estimate of an envelope's size without its data.
const envelopeOverheadBytes = 320

// A Format is the part of an envelope that a webhook's settings and the policy choose.
type Format struct {
	Style  Style
	IsThin bool
}

// An Item is one event of a request.
type Item struct {
	Event    *event.Event
	Sequence int64
	IsTest   bool
}

// A Builder builds one webhook's requests. It is safe for concurrent use.
type Builder struct {
	Format  Format
	Headers *HeaderBuilder
}

// BuildSingle returns a request whose body is item's envelope.
func (b *Builder) BuildSingle(item Item, deliveryID string, attemptNumber int, now time.Time) (http.Header, Body) {
	writer := newBodyWriter(b.Format, item)
	writer.writeEnvelope(item)
	body := writer.finish()
	return b.Headers.Build(Message{
		ID: item.Event.ID.String(), Type: item.Event.Type, DeliveryID: deliveryID, AttemptNumber: attemptNumber, Time: now,
		Body: body.Head, BodyTail: body.Tail,
	}), body
}

// BuildBatch returns a request whose body lists the envelopes of items.
func (b *Builder) BuildBatch(items []Item, batchID string, attemptNumber int, now time.Time) (http.Header, Body) {
	writer := newBodyWriter(b.Format, items...)
	writer.writeString(`{"id":"` + batchID + `","type":"` + event.TypeBatch + `","events":[`)
	for i, item := range items {
		if i > 0 {
			writer.writeString(",")
		}
		writer.writeEnvelope(item)
	}
	writer.writeString("]}")
	body := writer.finish()
	return b.Headers.Build(Message{
		ID: batchID, Type: event.TypeBatch, DeliveryID: batchID, AttemptNumber: attemptNumber, Time: now, Body: body.Head, BodyTail: body.Tail,
	}), body
}

// EstimateSize returns about how many bytes e's envelope has.
func EstimateSize(e *event.Event, isThin bool) int {
	if isThin {
		return envelopeOverheadBytes
	}
	return envelopeOverheadBytes + len(e.Data)
}
