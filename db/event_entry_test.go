package db

import (
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/event"
)

func TestEventEntriesNeverExceedMaxBytes(t *testing.T) {
	f := newDBFixture(t)
	var drafts []*event.Draft
	for _, dataBytes := range []int{3000, 3000, 500_000, 20_000, 10} {
		draft := newTestDraft(1, "order.paid")
		draft.OrganizationID, draft.Tags, draft.Object = "one", []string{"é", "b"}, &event.Object{Type: "order", ID: "7"}
		draft.Data = []byte(`{"a":"` + strings.Repeat("x", dataBytes) + `"}`)
		drafts = append(drafts, draft)
	}
	_, err := f.AppendEvents(t.Context(), drafts, NewTypes{}, AllOrNothing)
	f.requireNoError(err)

	for maxBytes, expectedInline := range map[int][]bool{
		1000:    {false},
		4000:    {true},
		8192:    {true, true, false, false},
		1 << 20: {true, true, false, true, true},
	} {
		entries, err := f.ListEventEntries(t.Context(), Range{OrganizationKey: 1, Through: 5, Limit: 10, MaxBytes: maxBytes})
		f.requireNoError(err)
		var expected []EventEntry
		for i, isInline := range expectedInline {
			entry := EventEntry{ID: drafts[i].ID, Position: int64(i + 1), Size: drafts[i].EstimateSize()}
			if isInline {
				entry.Event = &drafts[i].Event
			}
			expected = append(expected, entry)
		}
		f.assertEqual("entries", entries, expected)
	}

	entry, err := f.GetEventEntry(t.Context(), drafts[3].ID, 8192)
	f.requireNoError(err)
	f.assertEqual("entry above maxBytes", entry, &EventEntry{ID: drafts[3].ID, Position: 4, Size: drafts[3].EstimateSize()})
	entry, err = f.GetEventEntry(t.Context(), event.NewID(), 8192)
	f.requireNoError(err)
	f.assertEqual("entry of an unknown event", entry, nil)
}
