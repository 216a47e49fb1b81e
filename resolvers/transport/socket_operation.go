package transport

import (
	"context"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/budget"
	"github.com/hookline/hookline/resolvers/transport/operation"
)

// maxOperations limits the number of concurrent operations on one socket.
const maxOperations = 100

var errTooManyOperations = apierror.New(apierror.RateLimited,
	"A connection is limited to %d concurrent operations. Complete one, or open another connection.", maxOperations)

// A socketOperation is one operation on a socket.
type socketOperation struct {
	socket *socket
	id     string
	cancel context.CancelFunc
}

// startOperation starts an operation and reports whether the socket is still open. It takes
// ownership of account, which covers payload.
func (s *socket) startOperation(id string, payload []byte, account *budget.Account) bool {
	if s.protocol.legacy {
		s.stopOperation(id) // in the legacy subprotocol, reusing an ID replaces its operation
	}
	ctx, cancel := context.WithCancel(s.authCtx)
	op := &socketOperation{socket: s, id: id, cancel: cancel}
	duplicate, err := s.registerOperation(op)
	if duplicate || err != nil {
		cancel()
		account.Release()
	}
	switch {
	case duplicate:
		s.close(closeDuplicateID, "An operation with this id already exists")
		return false
	case err != nil:
		op.finish(s.handler.presentErrors(s.ctx, err))
	default:
		go func() {
			defer s.markGoroutineDone()
			defer cancel()
			defer account.Release()
			if errs := op.run(ctx, payload, account); s.unregisterOperation(op) {
				op.finish(errs)
			}
		}()
	}
	return true
}

func (s *socket) registerOperation(op *socketOperation) (duplicate bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.operations[op.id] != nil:
		return true, nil
	case s.handler.draining.Err() != nil:
		return false, errShuttingDown
	// The goroutines of stopped operations exit asynchronously, so allow up to maxOperations more.
	case len(s.operations) >= maxOperations, s.goroutineCount >= 2*maxOperations:
		return false, errTooManyOperations
	}
	s.operations[op.id] = op
	s.goroutineCount++
	s.goroutines.Add(1)
	return false, nil
}

// stopOperation cancels an operation at the client's request. No further messages are sent for it.
func (s *socket) stopOperation(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if op := s.operations[id]; op != nil {
		delete(s.operations, id)
		op.cancel()
	}
}

// unregisterOperation releases the ID of op. It reports false if the client has already stopped op.
func (s *socket) unregisterOperation(op *socketOperation) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	isRegistered := s.operations[op.id] == op
	if isRegistered {
		delete(s.operations, op.id)
	}
	return isRegistered
}

func (s *socket) markGoroutineDone() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.goroutineCount--
	s.goroutines.Done()
}

func (op *socketOperation) run(ctx context.Context, payload []byte, account *budget.Account) gqlerror.List {
	s := op.socket
	request, err := operation.ParseJSON(payload)
	if err != nil {
		return s.handler.presentErrors(ctx, err)
	}
	prepared, err := s.handler.prepareOperation(ctx, request, account)
	if err != nil {
		return s.handler.presentErrors(ctx, err)
	}
	operationCtx, execution, err := s.handler.beginExecution(ctx, s.caller, prepared, nil)
	if err != nil {
		return s.handler.presentErrors(ctx, err)
	}
	defer execution.release()
	return execution.streamResults(operationCtx, op)
}

// onSubscribed does nothing, because neither subprotocol acknowledges an operation.
func (op *socketOperation) onSubscribed() {}

func (op *socketOperation) sendResult(r result) error {
	s := op.socket
	s.mu.Lock()
	isRegistered := s.operations[op.id] == op
	s.mu.Unlock()
	if !isRegistered {
		return context.Canceled
	}
	return s.writeMessage(s.protocol.next, op.id, r.appendTo)
}

func (op *socketOperation) abortWrite() { op.socket.cancel() }

// finish sends the operation's final message. writeMessage handles a failed write by closing the
// connection.
func (op *socketOperation) finish(errs gqlerror.List) {
	switch s := op.socket; {
	case len(errs) == 0:
		_ = s.writeMessage("complete", op.id, nil)
	case s.protocol.legacy:
		_ = s.writeMessage("error", op.id, newJSONAppender(errs[0]))
	default:
		_ = s.writeMessage("error", op.id, newJSONAppender(errs))
	}
}
