package feed

import (
	"sync"
	"time"

	"github.com/hookline/hookline/feed/bus"
)

const (
	// saturationThreshold is the number of feeds in one commit at which the process counts as
	// saturated. Counting requests instead would let one organization's load delay the others.
	saturationThreshold = 16
	// A feed's events are buffered for at most coalesceInterval, or until they reach
	// maxCoalescedBytes.
	coalesceInterval  = 80 * time.Millisecond
	maxCoalescedBytes = 32 << 10
	// contentionCooldown is how long buffering is disabled after another process appends to a buffered
	// feed.
	contentionCooldown = 10 * time.Second
)

// A coalescer forwards committed events to the bus, normally without delay. A consumer's cost is
// mostly per message, so while the process is saturated, a feed's first batch is sent immediately
// and subsequent batches are merged.
type coalescer struct {
	send func([]bus.EventBatch)

	mu          sync.Mutex
	buffers     map[int64]*bufferedBatch // by organization key; nil while buffering is disabled
	saturated   bool                     // a commit reached saturationThreshold in the current interval
	contendedAt time.Time
}

type bufferedBatch struct {
	batch     bus.EventBatch
	byteCount int
}

// add sends or buffers the batches of one commit.
func (c *coalescer) add(batches []bus.EventBatch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.contendedAt) > contentionCooldown {
		c.saturated = c.saturated || len(batches) >= saturationThreshold
		if c.saturated && c.buffers == nil {
			c.buffers = map[int64]*bufferedBatch{}
			time.AfterFunc(coalesceInterval, c.endInterval)
		}
		if c.buffers != nil {
			batches = c.bufferBatches(batches)
		}
	}
	c.sendBatches(batches)
}

// bufferBatches buffers the batches that can be delayed, and returns those that are due now.
func (c *coalescer) bufferBatches(batches []bus.EventBatch) (due []bus.EventBatch) {
	for i, batch := range batches {
		buffer := c.buffers[batch.Head.OrganizationKey]
		switch {
		case buffer == nil:
			due = append(due, batch)
			c.buffers[batch.Head.OrganizationKey] = &bufferedBatch{batch: bus.EventBatch{Head: batch.Head}}
		case buffer.batch.Head.Position+1 != batch.Events[0].Position, buffer.batch.Head.Incarnation != batch.Head.Incarnation:
			// Another process appended in between, or the database failed over. Buffering would reorder the
			// batches and force followers to query the database.
			c.contendedAt = time.Now()
			return append(c.drainBuffers(due), batches[i:]...)
		default:
			if buffer.add(batch); buffer.byteCount >= maxCoalescedBytes {
				due = buffer.drain(due)
			}
		}
	}
	return due
}

func (c *coalescer) endInterval() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sendBatches(c.drainBuffers(nil))
	if c.saturated {
		time.AfterFunc(coalesceInterval, c.endInterval)
	} else {
		c.buffers = nil
	}
	c.saturated = false
}

// flush sends all buffered events.
func (c *coalescer) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sendBatches(c.drainBuffers(nil))
}

// drainBuffers appends all buffered batches to due, and removes the buffers of idle feeds.
func (c *coalescer) drainBuffers(due []bus.EventBatch) []bus.EventBatch {
	for key, buffer := range c.buffers {
		if len(buffer.batch.Events) == 0 {
			delete(c.buffers, key)
		} else {
			due = buffer.drain(due)
		}
	}
	return due
}

func (c *coalescer) sendBatches(batches []bus.EventBatch) {
	if len(batches) > 0 {
		c.send(batches)
	}
}

func (b *bufferedBatch) add(batch bus.EventBatch) {
	b.batch.Head, b.batch.Events = batch.Head, append(b.batch.Events, batch.Events...)
	for _, e := range batch.Events {
		b.byteCount += e.EstimateSize()
	}
}

func (b *bufferedBatch) drain(due []bus.EventBatch) []bus.EventBatch {
	due = append(due, b.batch)
	b.batch.Events, b.byteCount = nil, 0
	return due
}
