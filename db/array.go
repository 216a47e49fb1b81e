package db

import (
	"encoding/binary"
	"time"

	"github.com/lib/pq/oid"
)

// The functions in this file encode one field of many rows as an array parameter
// in PostgreSQL's binary format, for unnest. pq.Array uses the text format, which
// escapes every quote in every payload and makes the server parse them again.

// encodeArray encodes a one-dimensional array. appendElement appends an item's bytes,
// or returns nil for NULL. sizeHint is the estimated size of one element in bytes.
func encodeArray[T any](elementType oid.Oid, items []T, sizeHint int, appendElement func([]byte, T) []byte) []byte {
	const nullLength = 1<<32 - 1
	buf := make([]byte, 0, 20+len(items)*(4+sizeHint))
	for _, header := range [...]uint32{1, 0, uint32(elementType), uint32(len(items)), 1} { // dimensions, flags, type, length, lower bound
		buf = binary.BigEndian.AppendUint32(buf, header)
	}
	for _, item := range items {
		buf = binary.BigEndian.AppendUint32(buf, nullLength)
		if extended := appendElement(buf, item); extended != nil {
			binary.BigEndian.PutUint32(extended[len(buf)-4:], uint32(len(extended)-len(buf)))
			buf = extended
		}
	}
	return buf
}

func encodeInt8Array[T any, N ~int | ~int64](items []T, field func(T) N) []byte {
	return encodeArray(oid.T_int8, items, 8, func(buf []byte, item T) []byte {
		return binary.BigEndian.AppendUint64(buf, uint64(field(item)))
	})
}

func encodeTextArray[T any, S ~string](items []T, field func(T) S) []byte {
	return encodeArray(oid.T_text, items, 12, func(buf []byte, item T) []byte { return append(buf, field(item)...) })
}

func encodeUUIDArray[T any, ID ~[16]byte](items []T, field func(T) ID) []byte {
	return encodeArray(oid.T_uuid, items, 16, func(buf []byte, item T) []byte {
		id := [16]byte(field(item))
		return append(buf, id[:]...)
	})
}

func encodeBoolArray[T any](items []T, field func(T) bool) []byte {
	return encodeArray(oid.T_bool, items, 1, func(buf []byte, item T) []byte {
		if field(item) {
			return append(buf, 1)
		}
		return append(buf, 0)
	})
}

// encodeTimestampArray encodes the zero time as NULL.
func encodeTimestampArray[T any](items []T, field func(T) time.Time) []byte {
	const epochMicros = 946_684_800_000_000 // PostgreSQL's epoch is 2000-01-01.
	return encodeArray(oid.T_timestamptz, items, 8, func(buf []byte, item T) []byte {
		timestamp := field(item)
		if timestamp.IsZero() {
			return nil
		}
		return binary.BigEndian.AppendUint64(buf, uint64(timestamp.UnixMicro()-epochMicros))
	})
}

func identity[T any](item T) T { return item }
