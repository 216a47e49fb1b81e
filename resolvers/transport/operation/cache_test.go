package operation

import "testing"

func TestCacheEvictsLeastRecentlyUsedAtByteLimit(t *testing.T) {
	c := newDocumentCache()
	for i := range 100 {
		c.add(digest{byte(i)}, &document{sizeBytes: 1 << 20})
		c.get(digest{0})
	}
	if c.documents.Len() != 32 || c.totalBytes != maxCacheBytes {
		t.Errorf("got %d documents of %d bytes, expected 32 of %d", c.documents.Len(), c.totalBytes, maxCacheBytes)
	}
	for key, expected := range map[byte]bool{0: true, 1: false, 68: false, 69: true, 99: true} {
		if _, cached := c.get(digest{key}); cached != expected {
			t.Errorf("document %d: cached is %t, expected %t", key, cached, expected)
		}
	}
}

func TestCacheIgnoresDuplicateAndOversizedDocuments(t *testing.T) {
	c := newDocumentCache()
	c.add(digest{0}, &document{sizeBytes: documentOverheadBytes})
	c.add(digest{0}, &document{sizeBytes: documentOverheadBytes})
	c.add(digest{1}, &document{sizeBytes: maxCachedDocumentBytes + 1})
	if c.documents.Len() != 1 || c.totalBytes != documentOverheadBytes {
		t.Errorf("got %d documents of %d bytes, expected 1 of %d", c.documents.Len(), c.totalBytes, documentOverheadBytes)
	}
}
