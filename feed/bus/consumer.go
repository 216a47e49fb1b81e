package bus

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// inactiveThreshold is the time after which the server deletes the consumer of a crashed process.
	inactiveThreshold = 10 * time.Second
	// maxMissedChecks is the number of consecutive CheckProgress calls without progress after which a
	// consumer is recreated.
	maxMissedChecks = 3
)

// A Consumer is a JetStream consumer of one organization's new events. It sends no
// acknowledgements: the cursor in the database is the only record of progress.
type Consumer struct {
	created      atomic.Bool
	lastPosition atomic.Int64 // head position of the last batch received
	missedChecks atomic.Int32 // consecutive checks without the expected progress
	recreate     chan struct{}

	previousHead, previousPosition int64 // values at the previous CheckProgress call
}

// Consume maintains a consumer with the given name until ctx is done, and passes each batch to
// handle. It calls ready whenever it has created or recreated the consumer; earlier batches may
// have been lost.
func (b *Bus) Consume(ctx context.Context, name string, organizationKey int64, handle func(EventBatch), ready func()) *Consumer {
	c := &Consumer{recreate: make(chan struct{}, 1)}
	config := jetstream.ConsumerConfig{
		Name:              name,
		FilterSubject:     b.formatEventsSubject(organizationKey),
		DeliverSubject:    "hookline." + b.namespace + ".consumers." + name,
		DeliverPolicy:     jetstream.DeliverNewPolicy,
		AckPolicy:         jetstream.AckNonePolicy,
		InactiveThreshold: inactiveThreshold,
		Replicas:          1,
		MemoryStorage:     true,
	}
	b.goroutines.Go(func() {
		sub, err := b.subscribe(config.DeliverSubject, newBatchHandler(func(batch EventBatch) {
			c.lastPosition.Store(batch.Head.Position)
			handle(batch)
		}))
		if err != nil {
			b.log.Warn("cannot subscribe in NATS", "error", err)
			return
		}
		for ctx.Err() == nil {
			b.runConsumer(ctx, c, b.getStream(organizationKey), config, ready)
		}
		_ = sub.Unsubscribe()
	})
	return c
}

// runConsumer creates the consumer, and deletes it when it stalls or ctx is done. If creation
// fails, it returns after a backoff.
func (b *Bus) runConsumer(ctx context.Context, c *Consumer, s *stream, config jetstream.ConsumerConfig, ready func()) {
	select {
	case b.createSlots <- struct{}{}:
	case <-ctx.Done():
		return
	}
	err := b.createConsumer(s, config)
	b.updateStreamHealth(s, err)
	<-b.createSlots

	var retry <-chan time.Time
	if err == nil {
		c.missedChecks.Store(0)
		c.created.Store(true)
		ready()
	} else {
		b.log.Debug("cannot create a JetStream consumer", "error", err)
		retry = time.After(time.Second + rand.N(2*time.Second))
	}
	select {
	case <-ctx.Done():
	case <-c.recreate:
	case <-retry:
	}
	if c.created.Swap(false) {
		deleteCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		_ = b.jetStream.DeleteConsumer(deleteCtx, s.name, config.Name) // On failure, the server deletes it after inactiveThreshold.
	}
}

// IsLive reports whether the consumer exists and passed its last progress check.
func (c *Consumer) IsLive() bool { return c.created.Load() && c.missedChecks.Load() == 0 }

// CheckProgress detects a stalled consumer: the feed's head had advanced by the previous call, and
// no batch has arrived since. This happens when the server restarts or loses the stream. Call it
// about once a second, from one goroutine.
func (c *Consumer) CheckProgress(head int64) {
	lastPosition := c.lastPosition.Load()
	switch {
	case head < c.previousHead: // The feed was rolled back.
		lastPosition = head
		c.lastPosition.Store(head)
	case !c.created.Load() || c.previousHead == 0:
		lastPosition = max(lastPosition, head) // Events older than the consumer are not expected.
		c.lastPosition.Store(lastPosition)
	case lastPosition != c.previousPosition || lastPosition >= c.previousHead:
		c.missedChecks.Store(0)
	case c.missedChecks.Add(1) >= maxMissedChecks:
		head = 0
		select {
		case c.recreate <- struct{}{}:
		default:
		}
	}
	c.previousHead, c.previousPosition = head, lastPosition
}
