// Package db contains all of Hookline's SQL, in one file per entity.
//
// Every call returns within seconds, even if the server or the network hangs. A
// transient failure is an apierror.Unavailable. A write that fails this way may
// still have committed, and lib/pq may execute a statement outside a
// transaction twice, so every write is either transactional or idempotent.
package db

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/hookline/hookline/internal/webhook"
)

const (
	// acquireTimeout limits the wait for a free connection.
	acquireTimeout = 4 * time.Second
	// reservedConns is the number of connections reserved for RenewLease, so that load cannot starve it.
	reservedConns = 1
)

// A DB is a bounded pool of connections to a migrated database.
type DB struct {
	pool                                         *sqlx.DB
	connector                                    *connector
	diskFull                                     atomic.Bool // a statement failed for lack of space, and CheckWritable has not succeeded since
	connSlots                                    semaphore
	limiter                                      *tenantLimiter
	prepared                                     sync.Map // query → *sqlx.Stmt
	statementCount                               atomic.Int64
	policy                                       atomic.Pointer[StoredPolicy]
	clock                                        atomic.Pointer[clockSample]
	failedFeeds, failedWebhooks, failedDeletions backoffSet
	attemptCipher                                *webhook.AttemptCipher // set by LoadKeys
	namespace                                    string
}

// Open connects with at most maxConns connections, migrates, and loads the stored policy.
// Call LoadKeys before using webhooks or deliveries.
func Open(ctx context.Context, url string, maxConns int) (*DB, error) {
	if err := migrate(ctx, url, defaultUpgradeGuard); err != nil {
		return nil, err
	}
	connector, err := newConnector(url, sessionSettings)
	if err != nil {
		return nil, err
	}
	pool := newPool(connector, maxConns)
	db := &DB{pool: pool, connector: connector, connSlots: make(semaphore, maxConns-reservedConns), limiter: newTenantLimiter(maxConns - reservedConns)}

	// The system identifier and the database OID distinguish a restored dump from its source.
	db.namespace, err = db.queryValue[string](ctx, `
		SELECT left(encode(sha256(concat_ws(' ', key, system_identifier, d.oid)::bytea), 'hex'), 16)
		FROM installation, pg_control_system(), pg_database d WHERE datname = current_database()`)
	if err == nil {
		err = errors.Join(db.RefreshPolicy(ctx), db.SyncClock(ctx))
	}
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return db, nil
}

// Close waits for running statements and closes every connection.
func (db *DB) Close() error { return db.pool.Close() }

// Namespace returns the identifier that separates this installation from others on the
// same NATS server.
func (db *DB) Namespace() string { return db.namespace }

// StatementCount returns the number of statements and transactions executed so far.
func (db *DB) StatementCount() int64 { return db.statementCount.Load() }

// withConnection runs work once a connection is free. Cancelling ctx does not
// interrupt work: lib/pq cancels through a second connection, which can abort the
// wrong statement, and the session's timeouts limit its duration anyway.
func (db *DB) withConnection(ctx context.Context, work func(context.Context) error) error {
	return db.limiter.run(ctx, func() error {
		if err := db.connSlots.acquire(ctx); err != nil {
			return err
		}
		defer db.connSlots.release()
		db.statementCount.Add(1)
		return db.runStatement(func() error { return work(context.WithoutCancel(ctx)) })
	})
}

// transaction runs work in a transaction, and commits it unless work returns an error.
func (db *DB) transaction(ctx context.Context, work func(context.Context, *sqlx.Tx) error) error {
	return db.withConnection(ctx, func(ctx context.Context) error {
		tx, err := db.pool.BeginTxx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		if err := work(ctx, tx); err != nil {
			return err
		}
		return tx.Commit()
	})
}

// NewKey returns a random positive primary key.
func NewKey() int64 { return rand.Int64N(1<<63-1) + 1 }
