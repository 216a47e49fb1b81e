package server

import (
	"cmp"

	"github.com/hookline/hookline/resolvers/transport"
)

// DefaultMemory is the default of [Config.Memory].
const DefaultMemory = 1 << 30

// memorySizes holds the size in bytes of each process-wide memory budget. Together they are 9/16 of
// [Config.Memory]. The rest is for connections, caches, the embedded NATS and garbage.
type memorySizes struct {
	api           transport.MemorySizes
	subscriptions int // events buffered for subscribers
	deliveries    int // events buffered for webhooks, and requests in flight
}

func (c *Config) getMemorySizes() memorySizes {
	unit := cmp.Or(c.Memory, DefaultMemory) / 16
	return memorySizes{
		api:           transport.MemorySizes{Requests: 2 * unit, Results: 2 * unit, SubscriptionResults: unit},
		subscriptions: unit,
		deliveries:    3 * unit,
	}
}
