package harness

import (
	"bytes"
	"sync"
)

const tailBytes = 4000

// A LogBuffer collects the output of a server or a process. It is safe for concurrent use.
type LogBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (l *LogBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buffer.Write(p)
}

func (l *LogBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buffer.String()
}

// Tail returns the last 4,000 bytes.
func (l *LogBuffer) Tail() string {
	text := l.String()
	return text[max(len(text)-tailBytes, 0):]
}
