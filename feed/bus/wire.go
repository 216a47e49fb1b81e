package bus

import (
	"encoding/binary"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/event"
)

// wireVersion is the first byte of each message. A process ignores messages of other versions and
// reads the database instead, so the format can change during a rolling upgrade.
const wireVersion = 2

// An encoder writes varints and length-prefixed strings.
type encoder []byte

func newEncoder(buffer []byte) encoder { return append(buffer[:0], wireVersion) }

func (e encoder) appendInts(values ...int64) encoder {
	for _, n := range values {
		e = binary.AppendVarint(e, n)
	}
	return e
}

func (e encoder) appendStrings(values ...string) encoder {
	for _, s := range values {
		e = append(e.appendInts(int64(len(s))), s...)
	}
	return e
}

func (e encoder) appendHead(h db.Head) encoder {
	return e.appendInts(h.OrganizationKey, h.Position, h.RecordedAt.UnixMicro(), h.Version, h.Incarnation)
}

func (e encoder) appendEvent(v *event.Event) encoder {
	var object event.Object
	if v.Object != nil {
		object = *v.Object
	}
	e = append(e.appendInts(int64(len(v.ID))), v.ID[:]...)
	e = e.appendInts(v.Position, v.RecordedAt.UnixMicro(), v.CreatedAt.UnixMicro(), int64(len(v.Tags))).appendStrings(v.Tags...)
	e = e.appendStrings(v.OrganizationID, v.Type, v.APIVersion, v.BranchID, v.Collection, v.DataClass, string(v.MinRole), v.Traceparent, object.Type, object.ID)
	return append(e.appendInts(int64(len(v.Data))), v.Data...)
}

// A decoder reads the output of an encoder. On truncated or invalid input it returns zero values
// and sets malformed.
type decoder struct {
	remaining []byte
	malformed bool
}

func (d *decoder) hasMore() bool { return len(d.remaining) > 0 }

func (d *decoder) markMalformed() { d.remaining, d.malformed = nil, true }

func (d *decoder) readInt() int64 {
	n, size := binary.Varint(d.remaining)
	if size <= 0 {
		d.markMalformed()
		return 0
	}
	d.remaining = d.remaining[size:]
	return n
}

// readBytes returns a subslice of the message, not a copy.
func (d *decoder) readBytes() []byte {
	n := d.readInt()
	if n < 0 || n > int64(len(d.remaining)) {
		d.markMalformed()
		return nil
	}
	value := d.remaining[:n:n]
	d.remaining = d.remaining[n:]
	return value
}

func (d *decoder) readString() string { return string(d.readBytes()) }

func (d *decoder) readHead() db.Head {
	return db.Head{OrganizationKey: d.readInt(), Position: d.readInt(), RecordedAt: time.UnixMicro(d.readInt()), Version: d.readInt(), Incarnation: d.readInt()}
}

func (d *decoder) readEvent(organizationKey int64) *event.Event {
	v := &event.Event{OrganizationKey: organizationKey}
	copy(v.ID[:], d.readBytes())
	v.Position, v.RecordedAt, v.CreatedAt = d.readInt(), time.UnixMicro(d.readInt()), time.UnixMicro(d.readInt())
	for n := d.readInt(); n > 0 && d.hasMore(); n-- {
		v.Tags = append(v.Tags, d.readString())
	}
	v.OrganizationID, v.Type, v.APIVersion, v.BranchID = d.readString(), d.readString(), d.readString(), d.readString()
	v.Collection, v.DataClass, v.MinRole, v.Traceparent = d.readString(), d.readString(), access.Role(d.readString()), d.readString()
	if objectType, id := d.readString(), d.readString(); objectType != "" {
		v.Object = &event.Object{Type: objectType, ID: id}
	}
	v.Data = d.readBytes()
	return v
}
