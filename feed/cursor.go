// Package feed implements an organization's append-only event log: publishing, pagination and live
// following.
package feed

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"strings"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
)

// A Cursor identifies a position in a feed. It includes the time at which the position was
// recorded, so it does not match a different event that reuses the position after a database
// restore.
type Cursor struct {
	OrganizationKey int64
	Position        int64
	RecordedMicros  int64
}

// CursorOf returns the cursor of e's position.
func CursorOf(e *event.Event) Cursor { return newCursor(e.OrganizationKey, e.Position, e.RecordedAt) }

func newCursor(organizationKey, position int64, recordedAt time.Time) Cursor {
	return Cursor{OrganizationKey: organizationKey, Position: position, RecordedMicros: recordedAt.UnixMicro()}
}

// String returns the opaque encoding that API clients store.
func (c Cursor) String() string {
	raw := make([]byte, 0, 24)
	for _, n := range [...]int64{c.OrganizationKey, c.Position, c.RecordedMicros} {
		raw = binary.BigEndian.AppendUint64(raw, uint64(n))
	}
	return base64.RawURLEncoding.EncodeToString(raw)
}

// ParseCursor decodes the output of [Cursor.String].
func ParseCursor(text string) (Cursor, error) {
	raw, err := base64.RawURLEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(raw) != 24 || raw[8] >= 0x80 {
		return Cursor{}, apierror.New(apierror.CursorInvalid, "The feed cursor is malformed. Pass an endCursor or an event's cursor, unmodified.")
	}
	decodeField := func(i int) int64 { return int64(binary.BigEndian.Uint64(raw[8*i:])) }
	return Cursor{OrganizationKey: decodeField(0), Position: decodeField(1), RecordedMicros: decodeField(2)}, nil
}

// ErrCursorExpired is returned when retention has deleted the event after a cursor.
var ErrCursorExpired = apierror.New(apierror.CursorExpired,
	"Events after this cursor have expired. Resynchronize, then query without a cursor to start at the oldest retained event.")

var errFeedRestored = apierror.New(apierror.CursorInvalid,
	"The feed was restored to a point before this cursor. Resynchronize, then query without a cursor.")

// validate returns an error if c does not identify a position in feed. It accepts a cursor below
// the low watermark.
func (c Cursor) validate(ctx context.Context, database *db.DB, feed db.Feed) error {
	if c.OrganizationKey != feed.Head.OrganizationKey {
		return apierror.New(apierror.CursorInvalid, "This cursor is from another organization's feed.")
	}
	stored, err := loadCursor(ctx, database, feed, c.Position)
	if err != nil {
		return err
	}
	expired := stored == newCursor(c.OrganizationKey, c.Position, time.Time{})
	if c.Position > feed.Head.Position || stored != c && !expired {
		return errFeedRestored
	}
	return nil
}

// loadCursor returns the cursor of position, with the zero time if that position is not stored.
func loadCursor(ctx context.Context, database *db.DB, feed db.Feed, position int64) (Cursor, error) {
	key := feed.Head.OrganizationKey
	switch position {
	case feed.Head.Position:
		return newCursor(key, position, feed.Head.RecordedAt), nil
	case feed.LowWatermark:
		return newCursor(key, position, feed.LowWatermarkAt), nil
	}
	recordedAt, err := database.GetRecordedAt(ctx, key, position)
	return newCursor(key, position, recordedAt), err
}
