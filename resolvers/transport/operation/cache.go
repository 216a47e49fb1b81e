package operation

import (
	"crypto/sha256"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	maxCacheBytes          = 32 << 20
	maxCachedDocumentBytes = maxCacheBytes / 8
)

type digest = [sha256.Size]byte

// A documentCache is an LRU cache of documents whose estimated sizes total at most maxCacheBytes.
// It is safe for concurrent use.
type documentCache struct {
	mu         sync.Mutex
	documents  *simplelru.LRU[digest, *document]
	totalBytes int
}

func newDocumentCache() *documentCache {
	c := &documentCache{}
	// The byte limit is always reached before this entry limit. NewLRU fails only if it is not positive.
	const maxEntries = maxCacheBytes / documentOverheadBytes
	c.documents, _ = simplelru.NewLRU(maxEntries, func(_ digest, evicted *document) { c.totalBytes -= evicted.sizeBytes })
	return c
}

func (c *documentCache) get(key digest) (*document, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.documents.Get(key)
}

// add caches doc unless it is larger than maxCachedDocumentBytes.
func (c *documentCache) add(key digest, doc *document) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if doc.sizeBytes > maxCachedDocumentBytes || c.documents.Contains(key) {
		return
	}
	c.documents.Add(key, doc)
	c.totalBytes += doc.sizeBytes
	for c.totalBytes > maxCacheBytes {
		c.documents.RemoveOldest()
	}
}
