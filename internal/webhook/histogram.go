package webhook

import (
	"encoding/binary"
	"math"
)

// Latency bins are logarithmic, from 1 µs to 17 minutes. A bin is 3.9% wide, so its
// geometric center is within 2% of every value in it.
const (
	firstBinMicros  = 250.0 / 256
	binsPerDoubling = 18
	fineBinCount    = 30 * binsPerDoubling
)

// Storage format 1 has coarse bins, each of which spans 9 fine bins exactly. The
// first ends at 250 µs. A histogram keeps their counts after those of the fine bins.
const (
	coarseBinCount     = 40
	fineBinsPerCoarse  = binsPerDoubling / 2
	firstCoarseFineBin = 8*binsPerDoubling - fineBinsPerCoarse
)

// A histogram counts latencies. It is a small comparable value, since it is copied and
// compared with its State: most counts are in an immutable string, and the latest
// samples are buffered so that only one in len(buffer) allocates.
type histogram struct {
	packed               string // see binCounts.appendPacked
	buffer               [32]uint16
	bufferedCount        int
	minMicros, maxMicros int64 // of the samples in fine bins; zero if there are none
}

func (h *histogram) add(micros int64) {
	micros = max(micros, 1)
	h.extendRange(micros, micros)
	h.buffer[h.bufferedCount] = uint16(min(binsPerDoubling*math.Log2(float64(micros)/firstBinMicros), fineBinCount-1))
	if h.bufferedCount++; h.bufferedCount == len(h.buffer) {
		h.merge(&histogram{})
	}
}

func (h *histogram) extendRange(minMicros, maxMicros int64) {
	if h.minMicros == 0 || minMicros != 0 && minMicros < h.minMicros {
		h.minMicros = minMicros
	}
	h.maxMicros = max(h.maxMicros, maxMicros)
}

// merge adds other to h, and empties h's buffer.
func (h *histogram) merge(other *histogram) {
	var counts binCounts
	counts.add(h)
	counts.add(other)
	*h = histogram{packed: counts.pack(), minMicros: h.minMicros, maxMicros: h.maxMicros}
	h.extendRange(other.minMicros, other.maxMicros)
}

// estimatePercentileMs returns the nearest-rank percentile, or nil if h is empty.
func (h *histogram) estimatePercentileMs(percent uint64) *float64 {
	var counts binCounts
	counts.add(h)
	var totalWeight uint64
	for _, count := range counts[:] {
		totalWeight += count * fineBinsPerCoarse
	}
	rank := percent * totalWeight // In hundredths of a weight, so that the arithmetic is exact.
	for bin := range fineBinCount {
		weight, isCoarse := counts.getWeight(bin)
		switch weight *= 100; {
		case weight == 0 || rank > weight:
			rank -= weight
		case isCoarse: // Its samples' range is unknown, so interpolate, to the 10 µs of format 1.
			return new(math.Round(convertBinToMicros(float64(bin)+float64(rank)/float64(weight))/10) / 100)
		default:
			micros := min(max(convertBinToMicros(float64(bin)+0.5), float64(h.minMicros)), float64(h.maxMicros))
			return new(math.Round(micros*1000) / 1e6)
		}
	}
	return nil
}

// convertBinToMicros returns the latency at a fractional bin index.
func convertBinToMicros(bin float64) float64 { return firstBinMicros * math.Exp2(bin/binsPerDoubling) }

// binCounts is the dense form of a histogram. It exists only on the stack.
type binCounts [fineBinCount + coarseBinCount]uint64

func (c *binCounts) add(h *histogram) {
	c.addPacked([]byte(h.packed)) // Decode has validated it.
	for _, bin := range h.buffer[:h.bufferedCount] {
		c[bin]++
	}
}

// getWeight returns the number of samples in a fine bin, times fineBinsPerCoarse. A
// coarse bin's samples are spread evenly over its fine bins; isCoarse reports any.
func (c *binCounts) getWeight(bin int) (weight uint64, isCoarse bool) {
	if offset := bin - firstCoarseFineBin; offset >= 0 && offset < coarseBinCount*fineBinsPerCoarse {
		weight = c[fineBinCount+offset/fineBinsPerCoarse]
	}
	return weight + c[bin]*fineBinsPerCoarse, weight > 0
}

func (c *binCounts) pack() string { return string(c.appendPacked(make([]byte, 0, 1024))) }

// appendPacked appends two uvarints for each non-empty bin: its distance from the previous one, and its count.
func (c *binCounts) appendPacked(dst []byte) []byte {
	previous := 0
	for bin, count := range c[:] {
		if count > 0 {
			dst, previous = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(bin-previous)), count), bin
		}
	}
	return dst
}

// addPacked adds the output of appendPacked. It returns false if packed is malformed.
func (c *binCounts) addPacked(packed []byte) (isValid bool) {
	for bin := uint64(0); len(packed) > 0; {
		distance, distanceSize := binary.Uvarint(packed)
		count, countSize := binary.Uvarint(packed[max(distanceSize, 0):])
		if bin += distance; distanceSize <= 0 || countSize <= 0 || bin >= uint64(len(c)) {
			return false
		}
		c[bin] += count
		packed = packed[distanceSize+countSize:]
	}
	return true
}
