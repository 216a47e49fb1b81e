package bus

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// streamCount is the number of streams across which organizations are sharded. A consumer scans
	// past other organizations' messages to find its next one, so with a single stream the cost per
	// event would be proportional to the number of active organizations.
	streamCount = 64
	// A stream only buffers events between a commit and its consumers. Short retention keeps that scan
	// short.
	maxStreamAge   = 500 * time.Millisecond
	maxStreamBytes = 2 << 20
	maxConsumers   = 1_000_000 // The server's default is 1,000, which also applies to -1.

	// streamFailureTimeout is how long consumer creation must fail before the stream is deleted.
	streamFailureTimeout = 6 * time.Second
)

// A stream is the JetStream stream of one shard of organizations.
type stream struct {
	name         string
	prefix       string // subject prefix
	failingSince atomic.Pointer[time.Time]
}

func newStreams(namespace string) (streams [streamCount]*stream) {
	for i := range streams {
		streams[i] = &stream{name: fmt.Sprintf("hookline-%s-%d", namespace, i), prefix: fmt.Sprintf("hookline.%s.events.%d.", namespace, i)}
	}
	return streams
}

func (b *Bus) getStream(organizationKey int64) *stream {
	return b.streams[uint64(organizationKey)%streamCount]
}

func (b *Bus) formatEventsSubject(organizationKey int64) string {
	return b.getStream(organizationKey).prefix + strconv.FormatInt(organizationKey, 36)
}

// createConsumer also creates the stream if it is missing, because NATS may lose an in-memory
// stream at any time.
func (b *Bus) createConsumer(s *stream, config jetstream.ConsumerConfig) error {
	ctx, cancel := context.WithTimeout(b.lifetime, requestTimeout)
	defer cancel()
	_, err := b.jetStream.CreateOrUpdatePushConsumer(ctx, s.name, config)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	_, err = b.jetStream.CreateStream(ctx, jetstream.StreamConfig{
		Name:         s.name,
		Subjects:     []string{s.prefix + "*"},
		Storage:      jetstream.MemoryStorage,
		MaxAge:       maxStreamAge,
		MaxBytes:     maxStreamBytes,
		MaxConsumers: maxConsumers,
		NoAck:        true,
	})
	if err == nil {
		_, err = b.jetStream.CreateOrUpdatePushConsumer(ctx, s.name, config)
	}
	return err
}

// updateStreamHealth records the result of createConsumer, and deletes a stream that has failed
// for streamFailureTimeout. In a cluster, a stream has one replica, and NATS would wait
// indefinitely for its server; a recreated stream is assigned to another server.
func (b *Bus) updateStreamHealth(s *stream, err error) {
	if err == nil || !b.conn.IsConnected() {
		s.failingSince.Store(nil)
		return
	}
	since, now := s.failingSince.Load(), new(time.Now())
	if since == nil {
		s.failingSince.CompareAndSwap(nil, now)
	} else if now.Sub(*since) > streamFailureTimeout && s.failingSince.CompareAndSwap(since, now) {
		b.log.Warn("cannot use JetStream; reading from the database and recreating the stream", "error", err)
		ctx, cancel := context.WithTimeout(b.lifetime, requestTimeout)
		defer cancel()
		_ = b.jetStream.DeleteStream(ctx, s.name) // An unreachable server does not respond.
	}
}
