package db

import (
	"encoding/json/v2"
	"time"
	"uuid"

	"github.com/lib/pq"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/event"
)

// A scanner is a sql.Scanner for a column that the driver returns as a T. It is not
// called for NULL. A []byte argument is valid only during the call.
type scanner[T any] func(T) error

func (s scanner[T]) Scan(column any) error {
	if column == nil {
		return nil
	}
	return s(column.(T))
}

// scanNullTime leaves target unchanged for NULL.
func scanNullTime(target *time.Time) scanner[time.Time] {
	return func(at time.Time) error { *target = at; return nil }
}

func scanEventID(target *event.ID) scanner[[]byte] {
	return (*uuid.UUID)(target).UnmarshalText
}

func scanJSON(target any) scanner[[]byte] {
	return func(text []byte) error { return json.Unmarshal(text, target) }
}

func accessFields(a *access.Access) []any {
	return []any{&a.Role, &a.DataProfile, pq.Array(&a.Collections)}
}
