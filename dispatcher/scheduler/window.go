package scheduler

import (
	"time"

	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/webhook"
)

const (
	maxBatchBodyBytes = 1 << 20
	// maxBatchDataBytes bounds the memory of a thin batch, which holds data that it does not send.
	maxBatchDataBytes = 8 << 20
)

// A window holds the deliveries between the cursor and the read position: at
// most one request's worth, not yet attempted.
type window struct {
	deliveries   []*webhook.OpenDelivery
	failures     []webhook.Delivery // the entries for failed conditions among them
	size         batchSize
	position     int64 // the read position
	recordedAt   time.Time
	lastSequence int64
}

// batchSize measures a request that is being assembled.
type batchSize struct{ eventCount, bodyBytes, dataBytes int }

// tryAdd adds e if it fits in one of hook's requests. The first event always fits.
func (b *batchSize) tryAdd(e *event.Event, hook *webhook.Webhook) bool {
	next := batchSize{b.eventCount + 1, b.bodyBytes + payload.EstimateSize(e, hook.PayloadMode == webhook.Thin), b.dataBytes + len(e.Data)}
	if b.eventCount > 0 && (next.eventCount > hook.BatchSize || next.bodyBytes > maxBatchBodyBytes || next.dataBytes > maxBatchDataBytes) {
		return false
	}
	*b = next
	return true
}

// ReadPosition returns the position of the last event that was admitted.
func (s *Scheduler) ReadPosition() int64 { return s.window.position }

// LastSequence returns the highest sequence number that has been assigned.
func (s *Scheduler) LastSequence() int64 { return s.window.lastSequence }

// PendingCount returns how many deliveries in the window await their first attempt.
func (s *Scheduler) PendingCount() int { return len(s.window.deliveries) }

// IsWindowFull reports whether the window holds the webhook's batch size.
func (s *Scheduler) IsWindowFull() bool { return s.PendingCount() >= s.snapshot.Webhook.BatchSize }

// Admit moves the read position over e, the event after it. If isMatch, e gets
// the next sequence number. Admit returns false, and changes nothing, if e does
// not fit in the window.
func (s *Scheduler) Admit(e *event.Event, isMatch bool, now time.Time) bool {
	w, hook := &s.window, s.snapshot.Webhook
	if isMatch {
		if !s.skipSentSequences(e) || !w.size.tryAdd(e, hook) {
			return false
		}
		w.deliveries = append(w.deliveries, &webhook.OpenDelivery{Delivery: s.assignSequence(e, now), Event: e})
	}
	w.position, w.recordedAt, s.lastEventAt = e.Position, e.RecordedAt, now
	if len(w.deliveries) == 0 {
		s.advanceCursor()
	}
	return true
}

// assignSequence returns a delivery of e with the next sequence number.
func (s *Scheduler) assignSequence(e *event.Event, now time.Time) webhook.Delivery {
	s.window.lastSequence++
	return webhook.Delivery{
		ID: webhook.DeriveDeliveryID(s.snapshot.Webhook.ID, s.window.lastSequence, e), Kind: webhook.KindEvent,
		EventID: e.ID, EventType: e.Type, Sequence: s.window.lastSequence, CreatedAt: s.nextLogTime(now),
	}
}

// advanceCursor moves the cursor to the read position. Each delivery in the window must have been recorded.
func (s *Scheduler) advanceCursor() {
	s.changes.Deliveries = append(s.changes.Deliveries, s.window.failures...)
	s.state.Cursor, s.state.CursorAt, s.state.Sequence = s.window.position, s.window.recordedAt, s.window.lastSequence
	s.resetWindow()
}

// resetWindow moves the read position to the cursor.
func (s *Scheduler) resetWindow() {
	s.window = window{position: s.state.Cursor, recordedAt: s.state.CursorAt, lastSequence: s.state.Sequence}
}
