package bus

import (
	"reflect"
	"testing"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/event"
)

func newSampleBatch() (EventBatch, []byte) {
	recordedAt := time.UnixMicro(1_800_000_000_123_456)
	batch := EventBatch{Head: db.Head{OrganizationKey: 1 << 62, Position: 8, RecordedAt: recordedAt, Version: 3, Incarnation: 4}, Events: []*event.Event{
		{
			ID: event.NewID(), OrganizationID: "481", Type: "card.updated", APIVersion: "1.60.0", BranchID: "12",
			Object: &event.Object{Type: "card", ID: "c-77"}, Collection: "support", Tags: []string{"a", "नमस्ते"}, DataClass: "internal",
			MinRole: access.Editor, Data: []byte(`{"a":"\u0000"}`), CreatedAt: recordedAt.Add(-time.Hour), Traceparent: "00-ab-cd-01",
			OrganizationKey: 1 << 62, Position: 7, RecordedAt: recordedAt,
		},
		{ID: event.NewID(), Type: "bare", Data: []byte(`{}`), CreatedAt: recordedAt, OrganizationKey: 1 << 62, Position: 8, RecordedAt: recordedAt},
	}}
	message := newEncoder(nil).appendHead(batch.Head)
	for _, e := range batch.Events {
		message = message.appendEvent(e)
	}
	return batch, message[1:]
}

func TestEveryEventFieldRoundTrips(t *testing.T) {
	sent, message := newSampleBatch()
	for field, value := range reflect.ValueOf(*sent.Events[0]).Fields() {
		if value.IsZero() {
			t.Errorf("the sample event does not set %s", field.Name)
		}
	}
	var got EventBatch
	newBatchHandler(func(batch EventBatch) { got = batch })(&decoder{remaining: message})
	if !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, expected %+v", got, sent)
	}
}

func TestTruncatedMessageYieldsNoPartialEvent(t *testing.T) {
	sent, message := newSampleBatch()
	for end := range message {
		newBatchHandler(func(batch EventBatch) {
			if len(batch.Events) > 0 && !reflect.DeepEqual(batch.Events, sent.Events[:len(batch.Events)]) {
				t.Errorf("%d bytes decoded to %+v", end, batch.Events)
			}
		})(&decoder{remaining: message[:end]})
	}
}

func FuzzDecodeBatch(f *testing.F) {
	_, message := newSampleBatch()
	f.Add(message)
	f.Fuzz(func(t *testing.T, message []byte) {
		newBatchHandler(func(batch EventBatch) {
			if len(batch.Events) > len(message) {
				t.Errorf("%d bytes decoded to %d events", len(message), len(batch.Events))
			}
		})(&decoder{remaining: message})
	})
}
