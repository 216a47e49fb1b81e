package service

import (
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// cacheTTL plus reauthorizeInterval bounds how long a revoked credential works in other processes.
	cacheTTL        = 2 * time.Second
	maxCacheEntries = 50_000
)

// A ttlCache is an LRU cache of database lookups that expire after cacheTTL.
// Concurrent misses for one key share one lookup. Errors are not cached.
type ttlCache[K comparable, V any] struct {
	mu         sync.Mutex
	entries    *simplelru.LRU[K, *cacheEntry[V]]
	generation int // entries of an earlier generation have expired
}

type cacheEntry[V any] struct {
	load       func() (V, error) // runs once
	createdAt  time.Time
	generation int
}

func newTTLCache[K comparable, V any]() *ttlCache[K, V] {
	entries, _ := simplelru.NewLRU[K, *cacheEntry[V]](maxCacheEntries, nil) // It fails only for a size below 1.
	return &ttlCache[K, V]{entries: entries}
}

// get returns the value of key, and calls load on a miss. isRefresh is true if load replaces an expired entry.
func (c *ttlCache[K, V]) get(key K, load func(isRefresh bool) (V, error)) (V, error) {
	c.mu.Lock()
	entry, found := c.entries.Get(key)
	if !found || entry.generation != c.generation || time.Since(entry.createdAt) > cacheTTL {
		entry = &cacheEntry[V]{load: sync.OnceValues(func() (V, error) { return load(found) }), createdAt: time.Now(), generation: c.generation}
		c.entries.Add(key, entry)
	}
	c.mu.Unlock()

	value, err := entry.load()
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.entries.Remove(key)
	}
	return value, err
}

// expireAll expires every entry, including those that are still loading.
func (c *ttlCache[K, V]) expireAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.generation++
}
