package webhook

import (
	"encoding/json/v2"
	"hash/fnv"
	"time"
)

// MaxUncommittedSequences is how far a dispatcher may run ahead of the last recorded sequence
// number. After a crash, any number within it may have reached the receiver.
const MaxUncommittedSequences = 2 * MaxBatchSize

// State is the part of a webhook that only the holder of its lease writes.
type State struct {
	Cursor       int64     // the last feed position that was filtered out or assigned a sequence number
	CursorAt     time.Time // when the event at Cursor was recorded
	Sequence     int64     // the last sequence number assigned
	FilterHash   int64     // the result of ComputeFilterHash under which Sequence advances
	StateVersion int64     // incremented by each checkpoint, so that a repeated commit is detected

	RetryState
	ForceAttempt  bool // the retrying deliveries get one attempt even if the webhook is stopped
	IsFeedTurn    bool // the last request was a redelivery, so the feed precedes the next one
	LastRequestAt time.Time
	Stats         OpenStatsBuckets
}

// filterSemanticsVersion must increase with any change to what the same labels or condition select,
// including a condition's cost, so that an upgrade never reuses an unconfirmed sequence number.
const filterSemanticsVersion = 2

// ComputeFilterHash hashes everything that decides which events the
// webhook receives, and so which event gets which sequence number. It is
// stored, so another way to compute it would look like such a change.
func (w *Webhook) ComputeFilterHash(policyVersion int64) int64 {
	inputs := []any{w.EventTypes, w.Collections, w.Tags, w.Condition, w.Access, w.Plan, policyVersion}
	if w.Collections != nil || w.Tags != nil || w.Condition != nil {
		inputs = append(inputs, filterSemanticsVersion)
	}
	hash := fnv.New64a()
	// Strings and integers always encode, and writes to a hash never fail.
	_ = json.MarshalWrite(hash, inputs, json.FormatNilSliceAsNull(true)) // A nil list of collections grants all, and an empty one none.
	return int64(hash.Sum64())
}

// An Action is a change to a webhook's State that a mutation requests.
type Action string

// The actions.
const (
	// Resume resets the failure counters and the schedule.
	Resume Action = "resume"
	// RetryNow ends the wait for a retry.
	RetryNow Action = "retry"
	// ManualRetry is RetryNow that makes its one attempt on a stopped webhook too.
	ManualRetry Action = "manual_retry"
	// Skip skips Command.Delivery.
	Skip Action = "skip"
	// Drop skips everything up to Command.Position.
	Drop Action = "drop"
	// Replay moves the cursor back to Command.Position.
	Replay Action = "replay"
)

// DropNote is the note on each delivery that is skipped when a backlog is dropped.
const DropNote = "Dropped with the backlog when the webhook was resumed from now."

// A Command is stored by a mutation and applied by the lease holder between
// two requests, so that it cannot race a checkpoint.
type Command struct {
	Action   Action     `json:"action"`
	Delivery DeliveryID `json:"delivery,omitzero"`
	Position int64      `json:"position,omitzero"`
	At       time.Time  `json:"at,omitzero"` // when the event at Position was recorded
}
