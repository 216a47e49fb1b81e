// Package bus implements all of Hookline's NATS messaging: copies of committed events, and
// notifications that avoid database polling. Any message may be lost, duplicated or delayed, and
// every call that waits for the server has a short timeout.
package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
)

const (
	// requestTimeout limits each round trip to the server.
	requestTimeout = 2 * time.Second
	// sendQueueSize limits the sends that are queued for a slow server. Further sends are dropped.
	sendQueueSize = 1024
	// maxQueuedEventBytes limits the events that those sends retain.
	maxQueuedEventBytes = 32 << 20
	// maxPendingBytes limits the unhandled messages that one subscription buffers.
	maxPendingBytes = 16 << 20
	// maxConcurrentCreates limits the concurrent requests to create a consumer.
	maxConcurrentCreates = 8
)

// A Bus is one connection to NATS. It reconnects until Close is called.
type Bus struct {
	conn      *nats.Conn
	jetStream jetstream.JetStream
	namespace string
	streams   [streamCount]*stream
	log       *slog.Logger

	sendQueue        chan func()
	queuedEventBytes atomic.Int64
	encodeBuffer     []byte        // owned by the runSendLoop goroutine
	createSlots      chan struct{} // semaphore for createConsumer

	lifetime   context.Context // cancelled by Close
	cancel     context.CancelFunc
	goroutines sync.WaitGroup
}

// Connect returns a Bus even if the server is unreachable. The namespace isolates installations
// that share a server. The connected gauge is 1 while the connection is up, and 0 otherwise.
func Connect(serverURL, namespace string, log *slog.Logger, connected prometheus.Gauge, options ...nats.Option) (*Bus, error) {
	onConnect := func(*nats.Conn) {
		connected.Set(1)
		log.Debug("connected to NATS")
	}
	var warnOnce sync.Once
	conn, err := nats.Connect(serverURL, append([]nats.Option{
		nats.Name("hookline"),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(500 * time.Millisecond),
		nats.ReconnectBufSize(-1), // Do not buffer while disconnected: followers read the database instead.
		nats.FlusherTimeout(requestTimeout),
		nats.PingInterval(requestTimeout),
		nats.NoCallbacksAfterClientClose(),
		nats.ConnectHandler(onConnect),
		nats.ReconnectHandler(onConnect),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			connected.Set(0)
			log.Warn("disconnected from NATS; reading from the database until reconnected", "error", err)
		}),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) {
			warnOnce.Do(func() { log.Warn("cannot connect to NATS; retrying", "error", err) })
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("asynchronous NATS error", "error", err) }),
	}, options...)...)
	if _, isURLError := errors.AsType[*url.Error](err); isURLError { // Do not wrap err: it contains the password.
		return nil, errors.New("the NATS URL is malformed: expected comma-separated nats://user:password@host:port URLs")
	} else if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	if !conn.IsConnected() {
		log.Warn("NATS is unreachable; reading from the database until connected", "error", conn.LastError())
	}
	jetStream, err := jetstream.New(conn)
	if err != nil {
		conn.Close()
		return nil, err
	}

	b := &Bus{
		conn: conn, jetStream: jetStream, namespace: namespace, streams: newStreams(namespace), log: log,
		sendQueue: make(chan func(), sendQueueSize), createSlots: make(chan struct{}, maxConcurrentCreates),
	}
	b.lifetime, b.cancel = context.WithCancel(context.Background())
	b.goroutines.Go(b.runSendLoop)
	return b, nil
}

// Close flushes the send queue, ends every subscription and disconnects.
func (b *Bus) Close() {
	b.cancel()
	b.goroutines.Wait()
	_ = b.conn.FlushTimeout(requestTimeout)
	b.conn.Close()
}

// enqueue schedules send on the send loop, because it may block on a stalled socket. It drops send
// and reports false if the queue is full.
func (b *Bus) enqueue(send func()) bool {
	select {
	case b.sendQueue <- send:
		return true
	default:
		return false
	}
}

func (b *Bus) runSendLoop() {
	for b.lifetime.Err() == nil || len(b.sendQueue) > 0 {
		select {
		case send := <-b.sendQueue:
			send()
		case <-b.lifetime.Done():
		}
	}
}

// publish drops the message while the connection is down.
func (b *Bus) publish(subject string, data []byte) { _ = b.conn.Publish(subject, data) }

func (b *Bus) formatSubject(topic string, key int64) string {
	return "hookline." + b.namespace + "." + topic + "." + strconv.FormatInt(key, 36)
}

// subscribeUntilDone calls handle for each message on subject until ctx is done. It returns when
// the server confirms the subscription, or after a short timeout.
func (b *Bus) subscribeUntilDone(ctx context.Context, subject string, handle func(*decoder)) {
	sub, err := b.subscribe(subject, handle)
	if err != nil {
		b.log.Warn("cannot subscribe in NATS", "error", err)
		return
	}
	context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() })
	if b.conn.IsConnected() {
		_ = b.conn.FlushTimeout(requestTimeout / 4)
	}
}

func (b *Bus) subscribe(subject string, handle func(*decoder)) (*nats.Subscription, error) {
	sub, err := b.conn.Subscribe(subject, func(m *nats.Msg) {
		if len(m.Data) > 0 && m.Data[0] == wireVersion {
			handle(&decoder{remaining: m.Data[1:]})
		}
	})
	if err != nil {
		return nil, err
	}
	return sub, sub.SetPendingLimits(-1, maxPendingBytes)
}
