package service

import "github.com/hookline/hookline/internal/apierror"

const defaultPageSize = 50

var errInvalidCursor = apierror.Invalid("after", "after is not a valid cursor for this list. Pass an endCursor unchanged.")

// A Page is one page of a list.
type Page[T any] struct {
	Items []T
	Info  PageInfo
}

// PageInfo locates a page in its list. Its cursors can lie beyond the page's
// items, so that pagination advances past items that were filtered out.
type PageInfo struct {
	HasNextPage     bool
	HasPreviousPage bool
	StartCursor     *string
	EndCursor       *string
}
