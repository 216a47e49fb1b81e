package maintenance

import (
	"testing"
	"time"
)

func TestRetentionClockCatchesUpWithForwardStepsGradually(t *testing.T) {
	start := time.Unix(1e9, 0)
	clock := newRetentionClock(start, start)
	for i, c := range []struct{ databaseOffset, expectedOffset time.Duration }{
		{0, 0},
		{1000 * time.Hour, time.Hour},
		{1000 * time.Hour, 2 * time.Hour},
		{0, 0},
		{-1000 * time.Hour, -1000 * time.Hour},
		{0, 0},
		{150 * time.Minute, 150 * time.Minute},
	} {
		localNow := start.Add(time.Duration(i+1) * time.Hour)
		if got := clock.advance(localNow.Add(c.databaseOffset), localNow).Sub(localNow); got != c.expectedOffset {
			t.Errorf("hour %d: got offset %v, expected %v", i+1, got, c.expectedOffset)
		}
	}
}
