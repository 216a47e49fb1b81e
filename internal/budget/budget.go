// Package budget bounds the memory that concurrent operations hold. An operation reserves bytes
// before it allocates them, and releases them when it drops its last reference.
package budget

import "context"

const (
	// SmallSize is the size of the largest request that may use a Budget's small partition.
	SmallSize = 64 << 10

	smallPartitionDivisor = 8
)

// A Budget divides a number of bytes between organizations. It is safe for concurrent use.
//
// An organization may hold at most as many bytes as remain free, so one alone gets half of the
// budget, and n together leave 1/(n+1) of it for the next. Its first reservation is exempt.
//
// An eighth of the budget is a separate partition for requests of at most [SmallSize], which
// therefore never wait for larger ones. Within a partition, waiting organizations are served
// round-robin, and each organization's requests in FIFO order.
type Budget struct{ small, large partition }

// New returns a Budget of limit bytes.
func New(limit int) *Budget {
	b := &Budget{}
	b.small.init(limit / smallPartitionDivisor)
	b.large.init(limit - b.small.capacity)
	return b
}

// NewSemaphore returns a Budget of slotCount equal units, such as connections. It has no small partition.
func NewSemaphore(slotCount int) *Budget {
	b := &Budget{}
	b.small.init(0)
	b.large.init(slotCount)
	return b
}

// Acquire blocks until it has reserved size bytes, or returns the cause of ctx. A size that exceeds
// the budget is granted when no other large reservation exists.
//
// To prevent deadlock, the caller must hold no other reservation of b.
func (b *Budget) Acquire(ctx context.Context, organizationKey int64, size int) (Reservation, error) {
	r, ok := b.TryAcquire(organizationKey, size)
	if ok {
		return r, nil
	}
	p := &b.large
	if b.isSmall(size) {
		p = &b.small
	}
	if err := p.acquire(ctx, organizationKey, size); err != nil {
		return r, err
	}
	r.partition, r.size = p, size
	return r, nil
}

// TryAcquire reserves size bytes if it can without waiting. Otherwise the Reservation is empty.
func (b *Budget) TryAcquire(organizationKey int64, size int) (Reservation, bool) {
	r := Reservation{budget: b, organizationKey: organizationKey}
	ok := r.TryResize(size)
	return r, ok
}

// Used returns the number of bytes that are reserved.
func (b *Budget) Used() int { return b.small.getUsed() + b.large.getUsed() }

// isContended reports whether a request is waiting for bytes that an organization may hold.
func (b *Budget) isContended(organizationKey int64) bool {
	return b.small.isContended(organizationKey) || b.large.isContended(organizationKey)
}

func (b *Budget) isSmall(size int) bool { return size <= min(SmallSize, b.small.capacity) }

// A Reservation is a part of a Budget. It has one owner: it is not safe for concurrent use, and
// only one copy of it may be used. The zero Reservation may be released, but cannot grow.
type Reservation struct {
	budget          *Budget
	partition       *partition // nil if size is 0
	organizationKey int64
	size            int
}

// Size returns the number of bytes that r holds.
func (r *Reservation) Size() int { return r.size }

// TryResize changes r to size bytes without waiting, and reports whether it did. Shrinking always
// succeeds.
func (r *Reservation) TryResize(size int) bool {
	if size <= r.size {
		r.Shrink(size)
		return true
	}
	b := r.budget
	return b.isSmall(size) && r.tryGrowIn(&b.small, size) || r.tryGrowIn(&b.large, size)
}

// tryGrowIn grows r to size bytes of p, and releases what r held of another partition.
func (r *Reservation) tryGrowIn(p *partition, size int) bool {
	oldSize := 0
	if r.partition == p {
		oldSize = r.size
	}
	if !p.tryGrow(r.organizationKey, oldSize, size) {
		return false
	}
	if r.partition != p {
		r.Release()
	}
	r.partition, r.size = p, size
	return true
}

// Shrink releases the bytes of r that exceed size.
func (r *Reservation) Shrink(size int) {
	if size >= r.size {
		return
	}
	r.partition.release(r.organizationKey, r.size-size)
	if r.size = size; size == 0 {
		r.partition = nil
	}
}

// Release empties r. It is idempotent, and r may grow again.
func (r *Reservation) Release() { r.Shrink(0) }
