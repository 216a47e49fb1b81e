package transport

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/budget"
	"github.com/hookline/hookline/resolvers/transport/operation"
)

// All rejected bodies together are discarded at a limited rate, because reading them costs CPU time.
const (
	discardBytesPerSecond = 64 << 20
	discardChunkBytes     = 256 << 10
)

// readRequest reserves the memory of the body in account before it reads it. Shutdown ends the wait.
func (x exchange) readRequest(account *budget.Account, maxBytes int64) (operation.Request, error) {
	if x.r.Method == http.MethodGet {
		if int64(len(x.r.URL.RawQuery)) > maxBytes {
			return operation.Request{}, newRequestTooLargeError(maxBytes)
		}
		return operation.ParseURL(x.r.URL.Query())
	}
	if x.r.ContentLength > maxBytes {
		return operation.Request{}, newRequestTooLargeError(maxBytes)
	}
	if err := reserveRequest(x.handler.draining, account, int(x.r.ContentLength)); err != nil {
		return operation.Request{}, err
	}
	// net/http clears this deadline once the body has been read.
	_ = http.NewResponseController(x.w).SetReadDeadline(time.Now().Add(x.handler.timeouts.read))
	var body []byte
	var err error
	if x.r.ContentLength >= 0 {
		body = make([]byte, x.r.ContentLength)
		_, err = io.ReadFull(x.r.Body, body)
	} else {
		body, err = readUnsized(x.handler.draining, account, http.MaxBytesReader(x.w, x.r.Body, maxBytes))
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return operation.Request{}, newRequestTooLargeError(maxBytes)
	}
	if errors.Is(err, errRequestMemory) {
		return operation.Request{}, err
	} else if err != nil {
		return operation.Request{}, apierror.New(apierror.InvalidInput,
			"The request body was not received completely. Retry the request.")
	}
	if body, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), body); err != nil {
		return operation.Request{}, apierror.New(apierror.InvalidInput, "The request body cannot be decoded as text: %v.", err)
	}
	return operation.ParseJSON(body)
}

func newRequestTooLargeError(maxBytes int64) error {
	if maxBytes == maxAnonymousBytes {
		return apierror.New(apierror.TooLarge,
			"Without a credential a request is limited to %d KiB. Send a key as Authorization: Bearer ….", maxBytes>>10)
	}
	return apierror.New(apierror.TooLarge, "The request is larger than %d MiB. Split it.", maxBytes>>20)
}

// rejectUnreadRequest responds with err and then discards the body. Closing the connection instead
// would hide the response from a client that reads it only after it has sent the whole request.
func (x exchange) rejectUnreadRequest(err error) {
	controller := http.NewResponseController(x.w)
	_ = controller.EnableFullDuplex() // It fails only for a protocol that is always full duplex.
	x.writeError(err)
	if controller.Flush() != nil {
		return
	}
	defer context.AfterFunc(x.handler.draining, func() { _ = controller.SetReadDeadline(time.Now()) })()
	for range operation.MaxRequestBytes / discardChunkBytes {
		if x.handler.discardLimiter.WaitN(x.handler.draining, discardChunkBytes) != nil {
			return
		}
		if _, err := io.CopyN(io.Discard, x.r.Body, discardChunkBytes); err != nil {
			return
		}
	}
}
