package transport

import (
	"sync"
	"time"
)

// sendSubscriptionResult sends r. If the write stalls while other results wait for the memory that
// it holds, or during shutdown, it disconnects the subscriber without waiting for the write timeout.
func (e *execution) sendSubscriptionResult(sink resultSink, r result) error {
	account := &e.budget.account
	if !account.HasReservation() {
		return sink.sendResult(r)
	}
	sent := make(chan struct{})
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer close(sent)
	watcher.Go(func() {
		for tick := time.Tick(e.handler.timeouts.contendedWrite); ; {
			select {
			case <-sent:
				return
			case <-tick:
				if account.IsContended() || e.handler.draining.Err() != nil {
					sink.abortWrite()
				}
			}
		}
	})
	return sink.sendResult(r)
}
