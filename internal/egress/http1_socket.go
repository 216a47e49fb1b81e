package egress

import (
	"cmp"
	"errors"
	"net"
)

var errUnsolicitedResponse = errors.New("received data on an idle connection")

// An http1Socket is the plaintext stream beneath an HTTP/1.1 connection.
// net/http reads and writes it on separate goroutines; http1Socket orders the
// two where a race between them would change the outcome of a delivery.
type http1Socket struct {
	net.Conn
	progress *progress
}

// Read implements net.Conn.
//
// A connection is reused only once net/http has called Read again after a
// response. Until then its buffer may hold extra bytes, which it would parse as
// the response to the next request.
func (s *http1Socket) Read(buffer []byte) (int, error) {
	progress := s.progress
	notify(progress.readPending)
	n, err := s.Conn.Read(buffer)
	clearNotification(progress.readPending)

	beforeRequest := !progress.requestStarted.Load()
	if beforeRequest && progress.reused.Load() {
		return 0, cmp.Or(err, errUnsolicitedResponse)
	}
	isFirstData := n > 0 && !progress.responseStarted.Swap(true)
	// Delay what a new connection receives before its request, such as a 503 or a
	// TLS alert, which net/http would discard. Also delay an early 2xx, on which
	// net/http would truncate the upload.
	if beforeRequest || isFirstData && hasSuccessStatus(buffer[:n]) {
		progress.waitFor(progress.uploadEnded, nil)
	}
	return n, err
}

// Write implements net.Conn.
//
// A receiver may respond and close without reading the whole request. Write
// withholds its error until the connection is closed, so that the response, or
// else the read error, determines the outcome.
func (s *http1Socket) Write(data []byte) (int, error) {
	wasStarted := s.progress.requestStarted.Swap(true)
	n, err := s.Conn.Write(data)
	if err != nil {
		s.progress.requestStarted.Store(wasStarted || n > 0)
		notify(s.progress.uploadEnded)
		<-s.progress.closed
	}
	return n, err
}

// Close implements net.Conn.
func (s *http1Socket) Close() error {
	s.progress.markClosed()
	return s.Conn.Close()
}

// hasSuccessStatus reports whether data starts with a 2xx status line.
func hasSuccessStatus(data []byte) bool {
	const statusIndex = len("HTTP/1.1 ")
	return len(data) > statusIndex && data[statusIndex] == '2'
}
