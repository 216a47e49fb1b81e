package executor

import "testing"

func acquireAll(l *requestLimiter, isFailing bool) (count int) {
	for l.tryAcquire(isFailing) {
		count++
	}
	return count
}

func TestEachClassOfReceiverKeepsItsShare(t *testing.T) {
	for _, c := range []struct {
		isFailingFirst          bool
		firstCount, secondCount int
	}{{true, 50, 50}, {false, 90, 10}} {
		l := &requestLimiter{limit: 100}
		if first, second := acquireAll(l, c.isFailingFirst), acquireAll(l, !c.isFailingFirst); first != c.firstCount || second != c.secondCount {
			t.Errorf("%+v: got %d and then %d slots", c, first, second)
		}
		if l.release(!c.isFailingFirst); acquireAll(l, c.isFailingFirst) != 0 || acquireAll(l, !c.isFailingFirst) != 1 {
			t.Errorf("%+v: a released slot did not return to its own class", c)
		}
	}
}
