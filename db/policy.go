package db

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jmoiron/sqlx"

	"github.com/hookline/hookline/internal/policy"
)

// A StoredPolicy is the policy that every process applies.
type StoredPolicy struct {
	*policy.Policy
	Version int64 // random, so that a failover cannot reuse it for another policy
}

// Policy returns the policy as of the last RefreshPolicy.
func (db *DB) Policy() *StoredPolicy { return db.policy.Load() }

// RefreshPolicy reloads the stored policy if its version has changed.
func (db *DB) RefreshPolicy(ctx context.Context) error {
	type policyRow struct {
		Text    []byte `db:"policy"`
		Version int64  `db:"policy_version"`
	}
	cached, cachedVersion := db.policy.Load(), int64(-1)
	if cached != nil {
		cachedVersion = cached.Version
	}
	// upgradeGuard detects a running process by this statement.
	row, err := db.getStruct[policyRow](ctx, `SELECT policy, policy_version FROM installation WHERE singleton AND policy_version <> $1`, cachedVersion)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	parsed, err := policy.Parse(row.Text)
	if err != nil {
		return fmt.Errorf("parse the stored policy: %w", err)
	}
	db.policy.CompareAndSwap(cached, &StoredPolicy{Policy: parsed, Version: row.Version})
	return nil
}

// StorePolicy makes next the policy of every process. It rejects a policy that removes
// a plan or a data profile that is in use.
func (db *DB) StorePolicy(ctx context.Context, next *policy.Policy) error {
	err := db.transaction(ctx, func(ctx context.Context, tx *sqlx.Tx) error {
		var stored []byte
		if err := tx.GetContext(ctx, &stored, `SELECT policy FROM installation FOR UPDATE`); err != nil {
			return err
		}
		previous, err := policy.Parse(stored)
		if err != nil {
			return fmt.Errorf("parse the stored policy: %w", err)
		}
		merged, err := mergeRetiredTypes(ctx, tx, previous, next)
		// Compare re-encoded text: the stored formatting may be another release's.
		if err != nil || bytes.Equal(merged.Encode(), previous.Encode()) {
			return err
		}
		if err := checkReferences(ctx, tx, merged); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `UPDATE installation SET policy = $1, policy_version = $2`, string(merged.Encode()), NewKey()); err != nil {
			return err
		}
		// The new policy may enable a webhook that its plan had suspended.
		return markWebhooksDue(ctx, tx, `dispatcher_id IS NOT NULL OR due_at IS NOT NULL`)
	})
	if err != nil {
		return err
	}
	return db.RefreshPolicy(ctx)
}

// mergeRetiredTypes returns next plus the published event types that only previous
// declares.
func mergeRetiredTypes(ctx context.Context, tx *sqlx.Tx, previous, next *policy.Policy) (*policy.Policy, error) {
	var published []string
	if err := tx.SelectContext(ctx, &published, `SELECT DISTINCT type FROM published_types`); err != nil {
		return nil, err
	}
	return next.MergeRetiredTypes(previous, published)
}

// checkReferences returns an error if next lacks a plan or a data profile that a
// stored row references.
func checkReferences(ctx context.Context, tx *sqlx.Tx, next *policy.Policy) error {
	var missing []string
	err := tx.SelectContext(ctx, &missing, `
		SELECT format('the plan "%s", which organization %s uses', plan, min(id))
		FROM organizations WHERE plan <> '' AND plan <> ALL ($1) GROUP BY plan
		UNION ALL
		SELECT format('the data profile "%s", which an API key, a console session or a webhook uses', data_profile)
		FROM (SELECT data_profile FROM webhooks
		      UNION SELECT data_profile FROM credentials WHERE expires_at IS NULL OR expires_at > now()) used
		WHERE data_profile IS NOT NULL AND data_profile <> ALL ($2)`,
		slices.AppendSeq([]string{}, maps.Keys(next.Plans)), slices.AppendSeq([]string{}, maps.Keys(next.DataProfiles)))
	if err == nil && len(missing) > 0 {
		return fmt.Errorf("the policy drops %s: keep it until nothing uses it", missing[0])
	}
	return err
}
