package event

const (
	// OverheadBytes estimates the memory of an Event, excluding its strings and its data.
	OverheadBytes = 512
	// TagOverheadBytes is the size of a string header.
	TagOverheadBytes = 16

	// MaxInlineBytes is the size above which an event is large: it is in no NATS message and in no
	// follower's page, and its readers share one copy of it.
	MaxInlineBytes = 64 << 10
)

// EstimateSize returns the approximate memory usage of e in bytes.
func (e *Event) EstimateSize() int {
	size := OverheadBytes + len(e.Data) + len(e.Type) + len(e.APIVersion) + len(e.BranchID) + len(e.Collection) + len(e.DataClass)
	if e.Object != nil {
		size += len(e.Object.Type) + len(e.Object.ID)
	}
	for _, tag := range e.Tags {
		size += TagOverheadBytes + len(tag)
	}
	return size
}
