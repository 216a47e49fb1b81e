package cpu

import (
	"sync"
	"time"
)

// requestLimit is the total of metered work and waiting for one request.
const requestLimit = time.Second

// A Budget is shared by the scans of one request. They run one at a time, so the first always
// makes progress, however many there are. The zero value is a full budget.
type Budget struct {
	mu    sync.Mutex
	spent time.Duration
}

// Begin waits for the request's running scan, and limits meter to the remaining budget.
// The caller must call end when its scan is complete.
func (b *Budget) Begin(meter *Meter) (end func()) {
	b.mu.Lock()
	meter.SetLimit(requestLimit - b.spent)
	return func() {
		b.spent += meter.spent
		b.mu.Unlock()
	}
}

// Reset refills the budget, for the next result of a subscription.
func (b *Budget) Reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent = 0
}
