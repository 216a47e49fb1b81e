package feed

import (
	"context"

	"github.com/hookline/hookline/internal/cpu"
	"github.com/hookline/hookline/internal/event"
)

// maxLiveSkips is how many events a follower may filter out in one read before it counts as scanning a backlog.
const maxLiveSkips = 100

// ChargeSkip charges meter for e, the skipCount-th event that a follower has filtered out in its
// current read. A follower that keeps up with its feed is not charged.
func ChargeSkip(ctx context.Context, meter *cpu.Meter, e *event.Event, skipCount int) error {
	if skipCount <= maxLiveSkips {
		return nil
	}
	return meter.ChargeScan(ctx, 1, len(e.Data))
}
