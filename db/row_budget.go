package db

import (
	"context"

	"github.com/jmoiron/sqlx"
)

// rowOverheadBytes is the estimated memory of a scanned row, beyond the text of its columns.
const rowOverheadBytes = 256

// A RowBudget accounts for the memory of the rows that a request loads.
type RowBudget interface {
	// TryCharge adds byteCount if it can without waiting, and reports whether it did.
	TryCharge(byteCount int) bool
	// Charge waits until it has added byteCount. It fails without waiting if that exceeds the limit.
	Charge(ctx context.Context, byteCount int) error
	// Refund subtracts byteCount.
	Refund(byteCount int)
}

type rowBudgetKey struct{}

type rowAccounting struct {
	budget      RowBudget
	isTransient bool
}

// WithRowBudget makes every query for a list charge budget for each row before scanning it. A
// query may then run more than once, so ctx must be used only for reads.
func WithRowBudget(ctx context.Context, budget RowBudget) context.Context {
	return context.WithValue(ctx, rowBudgetKey{}, rowAccounting{budget: budget})
}

// WithTransientRows makes each query refund its rows when it returns. It is for a caller that
// filters the rows, and charges for those that it retains.
func WithTransientRows(ctx context.Context) context.Context {
	accounting, _ := ctx.Value(rowBudgetKey{}).(rowAccounting)
	accounting.isTransient = true
	return context.WithValue(ctx, rowBudgetKey{}, accounting)
}

// collectRows returns the result of scanRow for every row of a query.
//
// It never waits for the RowBudget while it holds a connection, which the requests that hold the
// budget may need. If a row cannot be charged immediately, it discards the rows and only measures
// the remainder, then waits for the total and repeats the query.
func (db *DB) collectRows[T any](ctx context.Context, scanRow func(*sqlx.Rows) (T, error), query string, args ...any) (items []T, err error) {
	accounting, _ := ctx.Value(rowBudgetKey{}).(rowAccounting)
	meter := rowMeter{budget: accounting.budget}
	for {
		err = db.withStatement(ctx, query, func(ctx context.Context, stmt *sqlx.Stmt) error {
			rows, err := stmt.QueryxContext(ctx, args...)
			if err != nil {
				return err
			}
			defer rows.Close()
			for items, meter.measuredBytes = nil, 0; rows.Next(); {
				if err := meter.measureRow(rows); err != nil {
					return err
				} else if meter.getDeficit() > 0 {
					items = nil
					continue
				}
				item, err := scanRow(rows)
				if err != nil {
					return err
				}
				items = append(items, item)
			}
			return rows.Err()
		})
		if err != nil || meter.getDeficit() <= 0 {
			break
		}
		if err := meter.budget.Charge(ctx, meter.getDeficit()); err != nil {
			return nil, err
		}
		meter.chargedBytes = meter.measuredBytes
	}
	if accounting.isTransient && meter.chargedBytes > 0 {
		meter.budget.Refund(meter.chargedBytes)
	}
	return items, err
}

// A rowMeter charges a RowBudget for the rows of one query. Without a budget it does nothing.
type rowMeter struct {
	budget                      RowBudget
	measuredBytes, chargedBytes int
	rowBytes                    *byteCounter
	targets                     []any // rowBytes, for each column
}

func (m *rowMeter) getDeficit() int { return m.measuredBytes - m.chargedBytes }

// measureRow adds the size of the current row, and tries to charge for it unless that failed for an
// earlier row.
func (m *rowMeter) measureRow(rows *sqlx.Rows) error {
	if m.budget == nil {
		return nil
	}
	if m.targets == nil {
		columns, err := rows.Columns()
		if err != nil {
			return err
		}
		m.rowBytes = new(byteCounter)
		m.targets = mapRows(columns, func(string) any { return m.rowBytes })
	}
	*m.rowBytes = rowOverheadBytes
	if err := rows.Scan(m.targets...); err != nil {
		return err
	}
	hadDeficit := m.getDeficit() > 0
	m.measuredBytes += int(*m.rowBytes)
	if !hadDeficit && m.getDeficit() > 0 && m.budget.TryCharge(m.getDeficit()) {
		m.chargedBytes = m.measuredBytes
	}
	return nil
}

// A byteCounter is a scan target that adds up the lengths of columns without copying them.
type byteCounter int

// Scan implements sql.Scanner.
func (c *byteCounter) Scan(column any) error {
	switch column := column.(type) {
	case []byte:
		*c += byteCounter(len(column))
	case string:
		*c += byteCounter(len(column))
	}
	return nil
}
