package db

import (
	"context"
	"database/sql"
	"strconv"

	"github.com/jmoiron/sqlx"
)

// withStatement calls work with the cached prepared statement for query.
func (db *DB) withStatement(ctx context.Context, query string, work func(context.Context, *sqlx.Stmt) error) error {
	return db.withConnection(ctx, func(ctx context.Context) error {
		stmt, ok := db.prepared.Load(query)
		if !ok {
			newStmt, err := db.pool.PreparexContext(ctx, query) // Closed with the pool.
			if err != nil {
				return err
			}
			if stmt, ok = db.prepared.LoadOrStore(query, newStmt); ok {
				_ = newStmt.Close()
			}
		}
		return work(ctx, stmt.(*sqlx.Stmt))
	})
}

// exec executes a statement and returns the number of rows affected.
func (db *DB) exec(ctx context.Context, query string, args ...any) (affected int64, err error) {
	err = db.withStatement(ctx, query, func(ctx context.Context, stmt *sqlx.Stmt) error {
		affected, err = getRowsAffected(stmt.ExecContext(ctx, args...))
		return err
	})
	return affected, err
}

func getRowsAffected(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// queryRow scans one row into fields by position, or returns sql.ErrNoRows.
func (db *DB) queryRow(ctx context.Context, fields []any, query string, args ...any) error {
	return db.withStatement(ctx, query, func(ctx context.Context, stmt *sqlx.Stmt) error {
		return stmt.QueryRowContext(ctx, args...).Scan(fields...)
	})
}

// queryColumn returns the single column of every row.
func (db *DB) queryColumn[T any](ctx context.Context, query string, args ...any) ([]T, error) {
	return db.collectRows(ctx, func(rows *sqlx.Rows) (value T, err error) {
		err = rows.Scan(&value)
		return value, err
	}, query, args...)
}

// queryRows scans every row into a new T. fields returns T's scan targets in column
// order. It is for the hot path (publishing, reading events, leases and checkpoints):
// unlike selectStructs, it uses no reflection for each row and needs no intermediate
// row type.
func (db *DB) queryRows[T any](ctx context.Context, fields func(*T) []any, query string, args ...any) ([]*T, error) {
	var scanned T
	targets := fields(&scanned)
	return db.collectRows(ctx, func(rows *sqlx.Rows) (*T, error) {
		scanned = *new(T)
		err := rows.Scan(targets...)
		return new(scanned), err
	}, query, args...)
}

// getStruct scans one row into a new T by its `db` struct tags, or returns sql.ErrNoRows.
func (db *DB) getStruct[T any](ctx context.Context, query string, args ...any) (*T, error) {
	var row T
	err := db.withStatement(ctx, query, func(ctx context.Context, stmt *sqlx.Stmt) error {
		return stmt.GetContext(ctx, &row, args...)
	})
	if err != nil {
		return nil, err
	}
	return &row, nil
}

// selectStructs scans every row into a new T by its `db` struct tags.
func (db *DB) selectStructs[T any](ctx context.Context, query string, args ...any) ([]*T, error) {
	return db.collectRows(ctx, func(rows *sqlx.Rows) (*T, error) {
		row := new(T)
		return row, rows.StructScan(row)
	}, query, args...)
}

// queryValue returns the single column of one row, or sql.ErrNoRows.
func (db *DB) queryValue[T any](ctx context.Context, query string, args ...any) (value T, err error) {
	err = db.queryRow(ctx, []any{&value}, query, args...)
	return value, err
}

// mapRows converts scanned rows to the type that callers use.
func mapRows[Row, T any](rows []Row, convert func(Row) T) []T {
	var items []T
	for _, row := range rows {
		items = append(items, convert(row))
	}
	return items
}

// arguments collects the parameters of a query that is assembled from fixed clauses.
type arguments []any

// add appends value and returns its placeholder.
func (a *arguments) add(value any) string {
	*a = append(*a, value)
	return "$" + strconv.Itoa(len(*a))
}
