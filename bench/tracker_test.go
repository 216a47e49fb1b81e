package main

import (
	"encoding/json"
	"testing"
	"time"
)

func TestTrackerRejectsDuplicateAndReorderedEvents(t *testing.T) {
	event := func(publisher, number int) string { return buildEventData(publisher, number, time.Now(), "") }
	for name, testCase := range map[string]struct {
		message       string
		expectFailure bool
	}{
		"in order":               {event(0, 0) + event(0, 5), false},
		"publishers interleaved": {event(0, 7) + event(1, 2) + event(0, 8), false},
		"duplicate":              {event(0, 0) + event(0, 0), true},
		"reordered":              {event(0, 5) + event(0, 4), true},
		"malformed":              {probeMarker + "0.x.0~", true},
	} {
		var failure error
		newDeliveryTracker(func(err error) { failure = err }, 1).record(0, []byte(testCase.message))
		if (failure != nil) != testCase.expectFailure {
			t.Errorf("%s: got error %v, expected failure: %t", name, failure, testCase.expectFailure)
		}
	}
}

func TestEventDataIsPaddedToSize(t *testing.T) {
	for _, size := range []int{100, 1024, 1 << 20} {
		data := buildEventData(63, 4_999_999, time.Now(), buildFiller(size))
		if len(data) > size || len(data) < size-maxProbeBytes || !json.Valid([]byte(data)) {
			t.Errorf("size %d: got %d bytes: %.200s", size, len(data), data)
		}
	}
}
