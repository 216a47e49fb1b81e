package webhook

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
)

var now = time.Date(2027, 1, 4, 9, 30, 0, 0, time.UTC)

func TestStatsBucketsCloseWhenThePeriodChanges(t *testing.T) {
	var open OpenStatsBuckets
	for _, step := range []struct {
		after     time.Duration
		succeeded bool
		closed    [][2]int // succeeded and failed
	}{
		{0, true, nil},
		{59 * time.Second, false, nil},
		{time.Minute, true, [][2]int{{1, 1}}},
		{24 * time.Hour, false, [][2]int{{1, 0}, {2, 1}}},
		{time.Minute, true, [][2]int{{0, 1}, {0, 1}}}, // the clock was set back
	} {
		var closed [][2]int
		for _, bucket := range open.Record(now.Add(step.after), time.Millisecond, step.succeeded) {
			closed = append(closed, [2]int{bucket.Succeeded, bucket.Failed})
		}
		if !reflect.DeepEqual(closed, step.closed) {
			t.Errorf("after %v: closed %v, expected %v", step.after, closed, step.closed)
		}
	}
}

func recordBucket(durations ...time.Duration) *StatsBucket {
	var open OpenStatsBuckets
	for _, duration := range durations {
		open.Record(now, duration, true)
	}
	return &open[0]
}

// decodeAndMerge returns the sum of the concatenated buckets in raw.
func decodeAndMerge(t *testing.T, raw []byte) *StatsBucket {
	t.Helper()
	var sum, bucket StatsBucket
	for len(raw) > 0 {
		var err error
		if raw, err = bucket.Decode(raw); err != nil || !bucket.Start.Equal(now) || bucket.Resolution != time.Minute {
			t.Fatalf("decoded %+v with error %v", bucket, err)
		}
		sum.Merge(&bucket)
	}
	return &sum
}

func assertPercentiles(t *testing.T, b *StatsBucket, durations []time.Duration) {
	t.Helper()
	sorted := slices.Sorted(slices.Values(durations))
	getMs := func(index int) float64 { return float64(sorted[index].Microseconds()) / 1000 }
	for percent, got := range map[int]float64{50: *b.P50Ms(), 95: *b.P95Ms()} {
		expected, minimum, maximum := getMs((percent*len(sorted)+99)/100-1), getMs(0), getMs(len(sorted)-1)
		if math.Abs(got/expected-1) > 0.02 || got < minimum || got > maximum {
			t.Fatalf("p%d is %v ms, expected it within 2%% of %v and from %v to %v", percent, got, expected, minimum, maximum)
		}
	}
}

func TestPercentilesOfANarrowRangeStayWithinIt(t *testing.T) {
	if new(StatsBucket).P50Ms() != nil {
		t.Error("an empty bucket has a median")
	}
	durations := slices.Repeat([]time.Duration{1030 * time.Millisecond, 1031 * time.Millisecond, 1032 * time.Millisecond, 1033 * time.Millisecond}, 5)
	assertPercentiles(t, recordBucket(durations...), durations)
}

func TestPercentilesAreWithinTwoPercentAfterStorageAndMerging(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		low := random.Float64() * 29 // The binary logarithm of microseconds: up to 9 minutes.
		spread := random.Float64() * random.Float64() * (29 - low)
		durations := make([]time.Duration, 2+random.IntN(150))
		for i := range durations {
			durations[i] = time.Duration(math.Exp2(low+random.Float64()*spread)) * time.Microsecond
		}
		split := 1 + random.IntN(len(durations)-1)
		raw := recordBucket(durations[split:]...).Encode(recordBucket(durations[:split]...).Encode(nil))
		assertPercentiles(t, decodeAndMerge(t, raw), durations)
	}
}

func TestFormat1BucketsReadTheSameAndMergeWithNewOnes(t *testing.T) {
	values := [4 + coarseBinCount]int64{now.Unix(), 60, 19, 1}
	values[4+25] = 20 // From 1,024 to 1,448 ms.
	var format1 []byte
	for _, value := range values {
		format1 = binary.AppendVarint(format1, value)
	}
	var open OpenStatsBuckets
	if _, err := open[0].Decode(format1); err != nil {
		t.Fatal(err)
	}
	if b := decodeAndMerge(t, open[0].Encode(nil)); b.Succeeded != 19 || b.Failed != 1 || *b.P50Ms() != 1217.75 || *b.P95Ms() != 1423.28 {
		t.Errorf("got counts %d and %d, p50 %v and p95 %v", b.Succeeded, b.Failed, *b.P50Ms(), *b.P95Ms())
	}

	for range 60 {
		open.Record(now, 10*time.Millisecond, true)
	}
	if b := decodeAndMerge(t, append(format1, open[0].Encode(nil)...)); b.Succeeded != 98 || *b.P50Ms() != 10 || *b.P95Ms() != 1386.76 {
		t.Errorf("merged: got %d successes, p50 %v and p95 %v", b.Succeeded, *b.P50Ms(), *b.P95Ms())
	}
}

func TestDecodeRejectsATruncatedBucket(t *testing.T) {
	raw := recordBucket(time.Millisecond, time.Second).Encode(nil)
	for size := range raw {
		if _, err := new(StatsBucket).Decode(raw[:size]); err == nil {
			t.Errorf("%d of %d bytes were decoded", size, len(raw))
		}
	}
}

func TestEncodedSizeIsSmallAndBounded(t *testing.T) {
	if size := len(recordBucket(time.Millisecond).Encode(nil)); size > 20 {
		t.Errorf("a bucket with one request has %d bytes, expected at most 20", size)
	}
	var durations []time.Duration
	for duration := time.Microsecond; duration < 24*time.Hour; duration += duration / 500 {
		durations = append(durations, duration)
	}
	if size := len(recordBucket(durations...).Encode(nil)); size > 1200 {
		t.Errorf("a bucket with every latency has %d bytes, expected at most 1200", size)
	}
}

func TestRecordAndEncodeAllocateOnlyWhenTheBufferIsFull(t *testing.T) {
	var open OpenStatsBuckets
	dst := make([]byte, 0, 1024)
	allocationCount := testing.AllocsPerRun(10, func() {
		for i := range len(histogram{}.buffer) {
			open.Record(now, time.Duration(i)*time.Millisecond, true)
			open[0].Encode(dst)
		}
	})
	if allocationCount > float64(len(open)) {
		t.Errorf("got %v allocations, expected one for each resolution", allocationCount)
	}
}
