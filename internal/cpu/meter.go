package cpu

import (
	"context"
	"math"
	"time"
)

const (
	// quantum is how much work a Meter accumulates before it charges the Throttle, so that cheap work takes no lock.
	quantum = 250 * time.Microsecond

	// The estimated cost of reading events from the database. Elapsed time would include waiting for I/O.
	scanCostPerEvent = 3 * time.Microsecond
	scanCostPerByte  = time.Nanosecond
)

// A Meter accounts for the work of one task of an organization. It is not safe for concurrent use.
// Its methods fail only when their context ends.
type Meter struct {
	throttle        *Throttle
	organizationKey int64

	uncharged    time.Duration // work that the Throttle has not been charged for
	spent, limit time.Duration // of work and waiting
}

// NewMeter returns a Meter with no limit.
func (t *Throttle) NewMeter(organizationKey int64) *Meter {
	return &Meter{throttle: t, organizationKey: organizationKey, limit: math.MaxInt64}
}

// Charge records completed work, and waits while the organization is over its share.
func (m *Meter) Charge(ctx context.Context, work time.Duration) error {
	m.spent += work
	if m.uncharged += work; m.uncharged < quantum {
		return nil
	}
	defer m.recordWait(time.Now())
	work, m.uncharged = m.uncharged, 0
	return m.throttle.charge(ctx, m.throttle.getAccount(m.organizationKey), work)
}

// ChargeScan is Charge for reading eventCount events with byteCount bytes of data in total.
func (m *Meter) ChargeScan(ctx context.Context, eventCount, byteCount int) error {
	return m.Charge(ctx, time.Duration(eventCount)*scanCostPerEvent+time.Duration(byteCount)*scanCostPerByte)
}

// RunExclusive runs a task that may allocate up to maxBytes, once its organization has no other
// exclusive task and the process has that much to spare. A task that Charge delays retains its
// memory, so the number of such tasks must be bounded. Calls must not be nested.
func (m *Meter) RunExclusive(ctx context.Context, maxBytes int, task func() error) error {
	start, exclusive := time.Now(), m.throttle.getAccount(m.organizationKey).exclusive
	if err := exclusive.Acquire(ctx, 1); err != nil {
		return err
	}
	defer exclusive.Release(1)
	if weight := int64(min(maxBytes, maxTaskBytes)); weight > 0 {
		if err := m.throttle.exclusiveBytes.Acquire(ctx, weight); err != nil {
			return err
		}
		defer m.throttle.exclusiveBytes.Release(weight)
	}
	m.recordWait(start)
	return task()
}

func (m *Meter) recordWait(start time.Time) { m.spent += time.Since(start) }

// SetLimit makes IsExhausted report true after limit more of work and waiting.
func (m *Meter) SetLimit(limit time.Duration) { m.spent, m.limit = 0, limit }

// IsExhausted reports whether the limit is reached. The task should then stop where it can resume.
func (m *Meter) IsExhausted() bool { return m.spent >= m.limit }
