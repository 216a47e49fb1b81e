package bus

import (
	"context"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/event"
)

// maxMessageBytes limits the events in one message to well below NATS's default of 1 MiB. For an
// event above [event.MaxInlineBytes] only its position is sent, since each consumer gets a copy.
const maxMessageBytes = 256 << 10

// An EventBatch holds consecutive events of one feed. Head is a lower bound of that feed's head.
type EventBatch struct {
	Head   db.Head
	Events []*event.Event
}

// PublishEvents asynchronously sends committed events, followed by a WakeNotification.
func (b *Bus) PublishEvents(batches []EventBatch) {
	byteCount := countEventBytes(batches)
	isWithinLimit := b.queuedEventBytes.Add(byteCount) <= maxQueuedEventBytes+byteCount
	isQueued := isWithinLimit && b.enqueue(func() {
		defer b.queuedEventBytes.Add(-byteCount)
		heads := make([]db.Head, len(batches))
		for i, batch := range batches {
			b.sendBatch(batch)
			heads[i] = batch.Head
		}
		b.sendWakeNotification(WakeNotification{Heads: heads})
	})
	if !isQueued {
		b.queuedEventBytes.Add(-byteCount)
	}
}

func countEventBytes(batches []EventBatch) (byteCount int64) {
	for _, batch := range batches {
		for _, e := range batch.Events {
			byteCount += int64(e.EstimateSize())
		}
	}
	return byteCount
}

func (b *Bus) sendBatch(batch EventBatch) {
	subject := b.formatEventsSubject(batch.Head.OrganizationKey)
	for events := batch.Events; len(events) > 0; {
		eventCount := 0
		for size := 0; eventCount < len(events); eventCount++ {
			eventSize := events[eventCount].EstimateSize()
			if size += eventSize; size > maxMessageBytes || eventSize > event.MaxInlineBytes {
				break
			}
		}
		consumedCount := max(eventCount, 1)
		last := events[consumedCount-1]
		batch.Head.Position, batch.Head.RecordedAt = last.Position, last.RecordedAt
		message := newEncoder(b.encodeBuffer).appendHead(batch.Head)
		for _, e := range events[:eventCount] {
			message = message.appendEvent(e)
		}
		b.publish(subject, message)
		b.encodeBuffer, events = message, events[consumedCount:]
	}
}

// OnEvents passes an organization's batches to handle until ctx is done. It calls ready once
// subscribed; earlier batches may have been lost.
func (b *Bus) OnEvents(ctx context.Context, organizationKey int64, handle func(EventBatch), ready func()) {
	b.goroutines.Go(func() {
		b.subscribeUntilDone(ctx, b.formatEventsSubject(organizationKey), newBatchHandler(handle))
		ready()
	})
}

func newBatchHandler(handle func(EventBatch)) func(*decoder) {
	return func(d *decoder) {
		batch := EventBatch{Head: d.readHead()}
		for d.hasMore() {
			batch.Events = append(batch.Events, d.readEvent(batch.Head.OrganizationKey))
		}
		if !d.malformed {
			handle(batch)
		}
	}
}
