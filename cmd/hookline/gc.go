package main

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// gcHeadroom is the target allocation volume between two collections. A server's live heap is a
	// few megabytes, so with the default GOGC it would collect dozens of times per second.
	gcHeadroom = 64 << 20
	// idleAllocationBytes is the allocation per second below which the server counts as idle.
	idleAllocationBytes = 1 << 20
)

// setSoftMemoryLimit makes the runtime collect before the process reaches processBytes. The margin
// is for the executable's pages, which the limit excludes, and for allocation during a collection.
func setSoftMemoryLimit(processBytes int) { debug.SetMemoryLimit(int64(processBytes) / 4 * 3) }

// tuneGC adjusts the GC percentage to the live heap, from 800 for a small heap to the default 100
// for one above gcHeadroom, and returns memory to the OS when the server becomes idle. It runs
// until ctx is done.
func tuneGC(ctx context.Context) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	var percent, previousTotalBytes, totalBytesAtLastFree uint64
	for tick := time.Tick(time.Second); ; {
		metrics.Read(samples)
		liveBytes, totalBytes := samples[0].Value.Uint64(), samples[1].Value.Uint64()
		if targetPercent := 100 * min(1+gcHeadroom/(liveBytes+1), 8); targetPercent != percent {
			percent = targetPercent
			debug.SetGCPercent(int(percent))
		}
		if totalBytes-previousTotalBytes < idleAllocationBytes && totalBytes-totalBytesAtLastFree > gcHeadroom/8 {
			debug.FreeOSMemory()
			totalBytesAtLastFree = totalBytes
		}
		previousTotalBytes = totalBytes
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}
