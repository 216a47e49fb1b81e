package db

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/event"
)

// A stubRowBudget has freeBytes available without waiting.
type stubRowBudget struct {
	freeBytes, chargedBytes int
	onWait                  func() error
}

func (b *stubRowBudget) TryCharge(byteCount int) bool {
	if b.chargedBytes+byteCount > b.freeBytes {
		return false
	}
	b.chargedBytes += byteCount
	return true
}

func (b *stubRowBudget) Charge(_ context.Context, byteCount int) error {
	b.chargedBytes += byteCount
	return b.onWait()
}

func (b *stubRowBudget) Refund(byteCount int) { b.chargedBytes -= byteCount }

func TestRowsAreChargedBeforeTheyAreScanned(t *testing.T) {
	f := newDBFixture(t)
	const query, rowBytes = `SELECT repeat('x', 1000) FROM generate_series(1, 10)`, 1000 + rowOverheadBytes
	errLimit := errors.New("limit exceeded")
	for name, c := range map[string]struct {
		freeRows                        int
		isTransient                     bool
		waitErr                         error
		rowCount, chargedRows, runCount int
	}{
		"free":             {freeRows: 10, rowCount: 10, chargedRows: 10, runCount: 1},
		"after waiting":    {freeRows: 3, rowCount: 10, chargedRows: 10, runCount: 2},
		"transient":        {freeRows: 3, isTransient: true, rowCount: 10, runCount: 2},
		"beyond the limit": {freeRows: 3, waitErr: errLimit, chargedRows: 10, runCount: 1},
	} {
		budget := &stubRowBudget{freeBytes: c.freeRows * rowBytes, onWait: func() error {
			f.assertEqual(name+": connections in use while waiting", len(f.connSlots), 0)
			return c.waitErr
		}}
		ctx, initialCount := WithRowBudget(t.Context(), budget), f.StatementCount()
		if c.isTransient {
			ctx = WithTransientRows(ctx)
		}
		rows, err := f.queryColumn[string](ctx, query)
		f.assertEqual(name+": error", err, c.waitErr)
		f.assertEqual(name+": rows, charged bytes and statements",
			[]int{len(rows), budget.chargedBytes, int(f.StatementCount() - initialCount)}, []int{c.rowCount, c.chargedRows * rowBytes, c.runCount})
	}
}

func TestConflictingIdempotencyKeyLoadsNoData(t *testing.T) {
	f := newDBFixture(t)
	stored, conflicting := newTestDraft(1, "order.paid"), newTestDraft(1, "order.paid")
	stored.IdempotencyKey, stored.Fingerprint, stored.Data = "key", []byte{1}, []byte(`{"x":"`+strings.Repeat("x", 1000)+`"}`)
	conflicting.IdempotencyKey, conflicting.Fingerprint = "key", []byte{2}
	_, err := f.AppendEvents(t.Context(), []*event.Draft{stored}, NewTypes{}, AllOrNothing)
	f.requireNoError(err)

	existing, err := f.FindExistingEvents(t.Context(), []*event.Draft{conflicting}, nil)
	f.requireNoError(err)
	f.assertEqual("data sizes", mapRows(existing, func(d *event.Draft) int { return len(d.Data) }), []int{0})
}
