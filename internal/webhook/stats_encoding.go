package webhook

import (
	"encoding/binary"
	"fmt"
	"time"
)

// A stored bucket is a sequence of varints, and buckets can be concatenated.
//
//	format 1: start, resolution, succeeded, failed, the count of each coarse bin
//	format 2: marker, start, resolution, succeeded, failed, minimum, maximum, size; then size bytes of packed counts
//
// statsFormat2Marker is the varint -1, which is not the start of any period.
const statsFormat2Marker = 0x01

// Encode appends b to dst in storage format 2.
func (b *StatsBucket) Encode(dst []byte) []byte {
	var counts binCounts
	counts.add(&b.latency)
	packed := counts.appendPacked(make([]byte, 0, 1024))
	dst = append(dst, statsFormat2Marker)
	for _, n := range [...]int64{b.Start.Unix(), int64(b.Resolution / time.Second), int64(b.Succeeded), int64(b.Failed),
		b.latency.minMicros, b.latency.maxMicros, int64(len(packed))} {
		dst = binary.AppendVarint(dst, n)
	}
	return append(dst, packed...)
}

// Decode sets b from the bucket at the start of raw, in either format, and returns the rest.
func (b *StatsBucket) Decode(raw []byte) (rest []byte, err error) {
	decodeLatency := decodeFormat1Histogram
	if len(raw) > 0 && raw[0] == statsFormat2Marker {
		decodeLatency, raw = decodeFormat2Histogram, raw[1:]
	}
	var header [4]int64
	if raw, err = decodeVarints(raw, header[:]); err != nil {
		return nil, err
	}
	*b = StatsBucket{Start: time.Unix(header[0], 0), Resolution: time.Duration(header[1]) * time.Second, Succeeded: int(header[2]), Failed: int(header[3])}
	b.latency, rest, err = decodeLatency(raw)
	return rest, err
}

func decodeFormat1Histogram(raw []byte) (h histogram, rest []byte, err error) {
	var coarseCounts [coarseBinCount]int64
	if rest, err = decodeVarints(raw, coarseCounts[:]); err != nil {
		return histogram{}, nil, err
	}
	var counts binCounts
	for bin, count := range coarseCounts {
		counts[fineBinCount+bin] = uint64(count)
	}
	return histogram{packed: counts.pack()}, rest, nil
}

func decodeFormat2Histogram(raw []byte) (h histogram, rest []byte, err error) {
	var header [3]int64
	if raw, err = decodeVarints(raw, header[:]); err != nil {
		return histogram{}, nil, err
	}
	size := header[2]
	if size < 0 || size > int64(len(raw)) || !new(binCounts).addPacked(raw[:size]) {
		return histogram{}, nil, fmt.Errorf("decode stats bucket: the histogram of %d bytes is truncated or malformed", size)
	}
	return histogram{packed: string(raw[:size]), minMicros: header[0], maxMicros: header[1]}, raw[size:], nil
}

// decodeVarints fills values from the start of raw, and returns the rest.
func decodeVarints(raw []byte, values []int64) (rest []byte, err error) {
	for i := range values {
		value, size := binary.Varint(raw)
		if size <= 0 {
			return nil, fmt.Errorf("decode stats bucket: varint %d of %d is truncated", i+1, len(values))
		}
		values[i], raw = value, raw[size:]
	}
	return raw, nil
}
