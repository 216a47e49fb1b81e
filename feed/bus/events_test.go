package bus

import (
	"testing"

	"github.com/hookline/hookline/internal/event"
)

func TestStalledSendQueueIsBoundedInBytes(t *testing.T) {
	b := &Bus{sendQueue: make(chan func(), sendQueueSize)}
	batches := []EventBatch{{Events: []*event.Event{{Data: make([]byte, event.MaxDataBytes)}}}}
	for range 100 {
		b.PublishEvents(batches)
	}
	if count, expected := len(b.sendQueue), maxQueuedEventBytes/event.MaxDataBytes; count != expected {
		t.Errorf("%d sends are queued, expected %d", count, expected)
	}
}
