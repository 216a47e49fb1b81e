package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/policy"
)

// batchTimeout ends a batch with many rejected rows well before the idle-in-transaction timeout.
const batchTimeout = time.Second

// publishRows marks rows as published or rejected, in order, until batchTimeout. A returned error
// is not caused by any row; unmarked rows are claimed again later.
func (d *Drainer) publishRows(ctx context.Context, claimed []*db.OutboxRow) error {
	currentPolicy := d.db.Policy().Policy
	rows, drafts := make([]*db.OutboxRow, 0, len(claimed)), make([]*event.Draft, 0, len(claimed))
	for _, row := range claimed {
		draft, err := parseRow(currentPolicy, row)
		if apiErr, ok := errors.AsType[*apierror.Error](err); ok {
			rejectRow(row, apiErr)
		} else if err != nil {
			return err
		} else {
			rows, drafts = append(rows, row), append(drafts, draft)
		}
	}

	// Publish is atomic, so after a rejection the prefix before the rejected row is retried. The size
	// then restarts at 1 and doubles, which avoids O(n²) work when many rows are rejected.
	for size, start := len(rows), time.Now(); len(rows) > 0; {
		size = min(size, len(rows))
		_, err := d.publisher.Publish(ctx, drafts[:size])
		itemErr, isItemErr := errors.AsType[*feed.BatchItemError](err)
		switch {
		case err == nil:
			for _, row := range rows[:size] {
				row.Published = true
			}
			rows, drafts, size = rows[size:], drafts[size:], 2*size
		case !isItemErr:
			return fmt.Errorf("publish to Hookline's database: %w", err)
		case itemErr.Index > 0:
			size = itemErr.Index
			continue
		default:
			rejectRow(rows[0], itemErr.Err)
			rows, drafts, size = rows[1:], drafts[1:], 1
		}
		if time.Since(start) > batchTimeout {
			break
		}
	}
	return nil
}

func parseRow(currentPolicy *policy.Policy, row *db.OutboxRow) (*event.Draft, error) {
	if row.Event == nil {
		return nil, apierror.New(apierror.TooLarge, "the event exceeds %d MiB (data is limited to 1 MiB); publish a reference to the large content instead", maxBatchBytes>>20)
	}
	input, err := event.ParseInput(row.Event)
	if err != nil {
		return nil, err
	}
	if input.OrganizationID == "" {
		return nil, apierror.Invalid("organizationId", "organizationId is required for an outbox event")
	}
	input.IdempotencyKey = cmp.Or(input.IdempotencyKey, row.UUID)
	return currentPolicy.ValidateEvent(input)
}

func rejectRow(row *db.OutboxRow, reason *apierror.Error) {
	row.ErrorMessage = string(reason.Code) + ": " + reason.Message
}
