package main

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// probeMarker precedes the probe in each event's data: "publisher.number.nanoseconds~". A
// publisher's event numbers increase and its calls are sequential, so the numbers must also
// increase at every reader.
const probeMarker = "~probe~"

// maxProbeBytes is the maximum number of bytes that buildEventData adds to its filler.
const maxProbeBytes = 56

// buildEventData returns the JSON data of an event: a probe followed by filler.
func buildEventData(publisher, number int, sentAt time.Time, filler string) string {
	return fmt.Sprintf(`{"probe":"%s%d.%d.%d~"%s}`, probeMarker, publisher, number, sentAt.UnixNano(), filler)
}

// buildFiller returns realistic JSON members that pad an event's data to slightly less than size
// bytes.
func buildFiller(size int) string {
	const note = `,"note":""`
	remainingBytes := size - maxProbeBytes - len(note)
	var items strings.Builder
	for i := 0; ; i++ {
		item := fmt.Sprintf(`,"item_%d":{"sku":"%016x","title":"Line item %d","cents":%d,"taxed":true}`,
			i, uint64(i+1)*0x9e3779b97f4a7c15, i, 1999+i*37)
		if items.Len()+len(item) > remainingBytes {
			return items.String() + `,"note":"` + strings.Repeat("x", remainingBytes-items.Len()) + `"`
		}
		items.WriteString(item)
	}
}

// A deliveryTracker counts the events that arrive at a set of readers, and checks their order.
type deliveryTracker struct {
	fail        func(error)
	readers     []readerState
	arrivals    atomic.Int64
	lastArrival atomic.Int64 // Unix nanoseconds
}

type readerState struct {
	mu         sync.Mutex
	nextNumber map[int64]int64 // by publisher, the lowest event number that may arrive next
	latencies  []time.Duration
}

func newDeliveryTracker(fail func(error), readerCount int) *deliveryTracker {
	d := &deliveryTracker{fail: fail, readers: make([]readerState, readerCount)}
	for i := range d.readers {
		d.readers[i].nextNumber = map[int64]int64{}
	}
	return d
}

// record records every probe in a message that the reader with the given index received.
func (d *deliveryTracker) record(index int, message []byte) {
	now := time.Now().UnixNano()
	d.lastArrival.Store(now)
	r := &d.readers[index]
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		var found bool
		if _, message, found = bytes.Cut(message, []byte(probeMarker)); !found {
			return
		}
		var publisher, number, sentAt int64
		publisher, message = cutNumber(message, '.')
		number, message = cutNumber(message, '.')
		sentAt, message = cutNumber(message, '~')
		if number < r.nextNumber[publisher] {
			d.fail(fmt.Errorf("duplicate or out of order: reader %d got event %d after event %d",
				index, number, r.nextNumber[publisher]-1))
		}
		r.nextNumber[publisher] = number + 1
		r.latencies = append(r.latencies, time.Duration(now-sentAt))
		d.arrivals.Add(1)
	}
}

// cutNumber parses the integer before delimiter. For a malformed number it returns -1, which fails
// every order check.
func cutNumber(text []byte, delimiter byte) (number int64, rest []byte) {
	digits, rest, _ := bytes.Cut(text, []byte{delimiter})
	number, err := strconv.ParseInt(string(digits), 10, 64)
	if err != nil {
		return -1, rest
	}
	return number, rest
}

func (d *deliveryTracker) arrivalCount() int { return int(d.arrivals.Load()) }

// timeToLastArrival returns the time from start to the last arrival.
func (d *deliveryTracker) timeToLastArrival(start time.Time) time.Duration {
	return time.Unix(0, d.lastArrival.Load()).Sub(start)
}

// summarizeLatency returns the p99 and the median of the time from publishing to arrival.
func (d *deliveryTracker) summarizeLatency() []measurement {
	var all []time.Duration
	for i := range d.readers {
		r := &d.readers[i]
		r.mu.Lock()
		all = append(all, r.latencies...)
		r.mu.Unlock()
	}
	return []measurement{
		newDurationMeasurement("latency, p99", computePercentile(all, 99)),
		newDurationMeasurement("latency, median", computePercentile(all, 50)),
	}
}

// waitForArrivals waits until tracker has counted expectedCount events, and fails the trial if it
// has counted more.
func (t *trial) waitForArrivals(tracker *deliveryTracker, expectedCount int) {
	t.waitForCount("event arrivals", expectedCount, 5*time.Millisecond, tracker.arrivalCount)
	if tracker.arrivalCount() > expectedCount {
		t.fatalf("%d events arrived, expected %d", tracker.arrivalCount(), expectedCount)
	}
}
