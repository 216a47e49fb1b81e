package db

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// deletionBackoff is how long cleanup skips a feed or a webhook after it has failed on it.
const deletionBackoff = 30 * time.Second

// A backoffSet holds the keys on which a kind of cleanup has failed, so that they do not
// occupy every batch. It is in memory because the failure may be a locked row.
type backoffSet struct {
	mu       sync.Mutex
	failedAt map[int64]time.Time
}

// encodeKeys returns the keys to skip, as an array parameter.
func (s *backoffSet) encodeKeys() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.failedAt, func(_ int64, failedAt time.Time) bool { return time.Since(failedAt) > deletionBackoff })
	return encodeInt8Array(slices.Collect(maps.Keys(s.failedAt)), identity)
}

// processKeys calls process for every key, adds those that fail, and returns their errors.
func (s *backoffSet) processKeys(keys []int64, operation string, process func(key int64) error) (joined error) {
	for _, key := range keys {
		if err := process(key); err != nil {
			s.addKey(key)
			joined = errors.Join(joined, fmt.Errorf("%s %d: %w", operation, key, err))
		}
	}
	return joined
}

func (s *backoffSet) addKey(key int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failedAt == nil {
		s.failedAt = map[int64]time.Time{}
	}
	s.failedAt[key] = time.Now()
}
