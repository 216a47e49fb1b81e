package event

import (
	"encoding/hex"
	"strings"
	"uuid"
)

const idPrefix = "evt_"

// An ID identifies an event. It is time-ordered, which keeps its database index compact.
type ID uuid.UUID

// NewID returns a version 7 UUID.
func NewID() ID { return ID(uuid.NewV7()) }

// ParseID parses the output of String, ignoring case and surrounding white space.
func ParseID(text string) (id ID, ok bool) {
	digits, ok := strings.CutPrefix(strings.ToLower(strings.TrimSpace(text)), idPrefix)
	if !ok || len(digits) != hex.EncodedLen(len(id)) {
		return id, false
	}
	_, err := hex.Decode(id[:], []byte(digits))
	return id, err == nil
}

// Append appends "evt_" and 32 hexadecimal digits to dst.
func (id ID) Append(dst []byte) []byte {
	return hex.AppendEncode(append(dst, idPrefix...), id[:])
}

func (id ID) String() string { return string(id.Append(make([]byte, 0, 36))) }
