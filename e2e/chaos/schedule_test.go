package chaos

import (
	"math/rand/v2"
	"sync"
	"time"
)

// buildSchedule chooses count faults, using every kind once before repeating any. It prefers a
// target that has no earlier fault in progress.
func buildSchedule(faultKinds [][]fault, count int, interval time.Duration, random *rand.Rand) (schedule []fault) {
	busyUntil := map[string]time.Duration{}
	for len(schedule) < count {
		for _, kindIndex := range random.Perm(len(faultKinds))[:min(len(faultKinds), count-len(schedule))] {
			candidates, now := faultKinds[kindIndex], time.Duration(len(schedule))*interval
			f := candidates[random.IntN(len(candidates))]
			for _, other := range candidates {
				if busyUntil[f.target] > max(now, busyUntil[other.target]) {
					f = other
				}
			}
			if f.duration == 0 {
				f.duration = interval/5 + time.Duration(random.Int64N(int64(2*interval)))
			}
			busyUntil[f.target] = max(now, busyUntil[f.target]) + f.duration
			schedule = append(schedule, f)
		}
	}
	return schedule
}

// injectFaults starts one fault per interval and returns when all have ended. Faults of different
// targets overlap; those of the same target are serialized.
func (c *cluster) injectFaults(schedule []fault, interval time.Duration) {
	var running sync.WaitGroup
	defer running.Wait()
	start, targetLocks := time.Now(), map[string]*sync.Mutex{}
	for i, f := range schedule {
		if time.Sleep(time.Until(start.Add(time.Duration(i) * interval))); c.t.Failed() {
			return
		}
		if targetLocks[f.target] == nil {
			targetLocks[f.target] = new(sync.Mutex)
		}
		targetLock := targetLocks[f.target]
		running.Go(func() {
			targetLock.Lock()
			defer targetLock.Unlock()
			if c.t.Failed() {
				return
			}
			injectedAt := time.Now()
			c.t.Logf("%s %v, for %v", injectedAt.Format(logTimeLayout), f, f.duration.Round(time.Millisecond))
			restore := f.inject()
			time.Sleep(f.duration)
			restore()
			c.faultLog.add(f, period{injectedAt, time.Now()})
		})
	}
}

// A faultLog records the faults that have ended.
type faultLog struct {
	mu                   sync.Mutex
	count                int
	disruptions, freezes []period
}

func (l *faultLog) add(f fault, p period) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count++
	if f.mayCauseDuplicates {
		l.disruptions = append(l.disruptions, p)
	}
	if f.freezesDispatcher {
		l.freezes = append(l.freezes, p)
	}
}

// getFaultHistory must be called after injectFaults has returned.
func (c *cluster) getFaultHistory() faultHistory {
	return faultHistory{c.faultLog.disruptions, c.faultLog.freezes, c.postgres.failovers}
}
