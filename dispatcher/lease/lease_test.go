package lease

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookline/hookline/db"
)

const testTTL = 10 * time.Second

type stubStore struct{ renew func(context.Context) error }

func (stubStore) RegisterDispatcher(context.Context, int64, time.Duration) error { return nil }
func (stubStore) MarkDispatcherDraining(context.Context, int64) error            { return nil }
func (s stubStore) RenewLease(ctx context.Context, _ int64, _ time.Duration) error {
	return s.renew(ctx)
}

func TestLeaseIsLostBeforeAReaperExpiresIt(t *testing.T) {
	const observedFor = time.Minute
	for name, c := range map[string]struct {
		renew     func(context.Context) error
		lostAfter time.Duration
	}{
		"renewals succeed":     {func(context.Context) error { return nil }, observedFor},
		"renewals fail":        {func(context.Context) error { return errors.New("connection refused") }, 9 * time.Second},
		"a renewal blocks":     {func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, 9 * time.Second},
		"the lease was reaped": {func(context.Context) error { return db.ErrLeaseLost }, time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), observedFor)
			defer cancel()
			l, err := Register(ctx, stubStore{c.renew}, testTTL, slog.New(slog.DiscardHandler))
			if err != nil {
				t.Fatal(err)
			}
			l.KeepAlive(ctx, cancel)
			if elapsed := time.Since(start); elapsed != c.lostAfter {
				t.Errorf("%s: KeepAlive returned after %v, expected %v", name, elapsed, c.lostAfter)
			}
		})
	}
}

func TestCheckFailsWithoutATimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, _ := Register(t.Context(), stubStore{}, testTTL, slog.New(slog.DiscardHandler))
		time.Sleep(9*time.Second - time.Nanosecond)
		if err := l.Check(); err != nil {
			t.Errorf("before the safety margin: %v", err)
		}
		time.Sleep(time.Nanosecond)
		if err := l.Check(); !errors.Is(err, db.ErrLeaseLost) {
			t.Errorf("within the safety margin: got %v, expected ErrLeaseLost", err)
		}
	})
}
