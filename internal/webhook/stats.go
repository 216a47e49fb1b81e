package webhook

import "time"

// StatsResolutions are the periods by which requests are counted: fine for recent
// charts, coarse so that a month is a few hundred rows.
var StatsResolutions = [...]time.Duration{time.Minute, time.Hour}

// A StatsBucket counts the requests of one period. A batch is one request.
type StatsBucket struct {
	Start             time.Time
	Resolution        time.Duration
	Succeeded, Failed int
	latency           histogram
}

// OpenStatsBuckets holds the current period of each resolution. They are stored with the
// webhook's State, so counting costs no write of its own until a period ends.
type OpenStatsBuckets [len(StatsResolutions)]StatsBucket

// Record adds a request that ended at the given time, and returns the buckets of
// other periods, which it closes. If the clock is set back, a period closes more than once.
func (open *OpenStatsBuckets) Record(at time.Time, duration time.Duration, isSuccess bool) (closed []StatsBucket) {
	for i, resolution := range StatsResolutions {
		b := &open[i]
		if start := at.Truncate(resolution); !start.Equal(b.Start) {
			if b.Succeeded+b.Failed > 0 {
				closed = append(closed, *b)
			}
			*b = StatsBucket{Start: start, Resolution: resolution}
		}
		if isSuccess {
			b.Succeeded++
		} else {
			b.Failed++
		}
		b.latency.add(duration.Microseconds())
	}
	return closed
}

// Merge adds other's counts to b.
func (b *StatsBucket) Merge(other *StatsBucket) {
	b.Succeeded += other.Succeeded
	b.Failed += other.Failed
	b.latency.merge(&other.latency)
}

// P50Ms returns the median latency, within 2% and within the observed range. It is nil without requests.
func (b *StatsBucket) P50Ms() *float64 { return b.latency.estimatePercentileMs(50) }

// P95Ms is P50Ms for the 95th percentile.
func (b *StatsBucket) P95Ms() *float64 { return b.latency.estimatePercentileMs(95) }
