package db

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/lib/pq/oid"

	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/webhook"
)

// LoadKeys makes db encrypt and decrypt attempts. It first encrypts, with the first of
// keys, all secrets that are in plaintext or under another key, and returns the number
// of webhooks updated. It fails if no key decrypts a stored secret.
// It must return before db is used concurrently.
func (db *DB) LoadKeys(ctx context.Context, keys *keyring.Keyring) (webhookCount int, err error) {
	// Webhooks are first, so that a wrong key is rejected before it encrypts a new attempt key.
	if webhookCount, err = db.reencryptWebhooks(ctx, keys); err != nil {
		return webhookCount, err
	}
	return webhookCount, db.loadAttemptKey(ctx, keys)
}

func newUnreadableSecretsError(cause error) error {
	return fmt.Errorf("the encryption key cannot read the stored secrets; list the key that encrypted them after any new key: %w", cause)
}

// loadAttemptKey generates the attempt key on first use. Rotating an encryption key
// re-encrypts only this key, not the deliveries.
func (db *DB) loadAttemptKey(ctx context.Context, keys *keyring.Keyring) error {
	associatedData := []byte("attempt key")
	sealedKey, err := db.queryValue[[]byte](ctx, `UPDATE installation SET attempt_key = coalesce(attempt_key, $1) RETURNING attempt_key`,
		keys.Seal(webhook.GenerateAttemptKey(), associatedData))
	if err != nil {
		return err
	}
	key, err := keys.Open(sealedKey, associatedData)
	if err != nil {
		return newUnreadableSecretsError(err)
	}
	if !bytes.HasPrefix(sealedKey, keys.CurrentID()) {
		if _, err := db.exec(ctx, `UPDATE installation SET attempt_key = $1`, keys.Seal(key, associatedData)); err != nil {
			return err
		}
	}
	db.attemptCipher, err = webhook.NewAttemptCipher(key)
	return err
}

type secretsRow struct {
	ID                      webhook.ID `db:"id"`
	Ciphertext              []byte     `db:"secrets"`
	Origin                  string     `db:"origin"`
	LegacyURL               *string    `db:"legacy_url"`
	PreviousSecretExpiresAt *time.Time `db:"previous_secret_expires_at"`

	newCiphertext []byte
}

// reencrypt sets newCiphertext and Origin.
func (r *secretsRow) reencrypt(keys *keyring.Keyring) error {
	w := webhook.Webhook{ID: r.ID, EncryptedSecrets: r.Ciphertext, Origin: r.Origin, PreviousSecretExpiresAt: r.PreviousSecretExpiresAt}
	secrets, err := w.DecryptSecrets(keys)
	if err != nil {
		return newUnreadableSecretsError(err)
	}
	if r.LegacyURL != nil {
		if err := w.UpgradeSecrets(&secrets, *r.LegacyURL); err != nil {
			return err
		}
	}
	w.EncryptSecrets(keys, secrets)
	r.newCiphertext, r.Origin = w.EncryptedSecrets, w.Origin
	return nil
}

func (db *DB) reencryptWebhooks(ctx context.Context, keys *keyring.Keyring) (webhookCount int, err error) {
	for afterID := webhook.ID(0); ; {
		rows, err := db.selectStructs[secretsRow](ctx, `
			SELECT id, secrets, origin, legacy_url, previous_secret_expires_at FROM webhooks
			WHERE id > $1 AND (position($2::bytea IN secrets) <> 1 OR legacy_url IS NOT NULL) ORDER BY id LIMIT 500`, afterID, keys.CurrentID())
		if err != nil || len(rows) == 0 {
			return webhookCount, err
		}
		for _, row := range rows {
			if err := row.reencrypt(keys); err != nil {
				return webhookCount, err
			}
			afterID = row.ID
		}
		// Comparing the old ciphertext preserves a concurrent update of the webhook.
		// Locking in ID order prevents a deadlock with another process that is starting.
		updatedCount, err := db.exec(ctx, `
			UPDATE webhooks w SET secrets = s.new_secrets, origin = s.origin, legacy_url = NULL
			FROM unnest($1::bigint[], $2::bytea[], $3::bytea[], $4::text[]) s (id, old_secrets, new_secrets, origin)
			WHERE w.id = s.id AND w.secrets = s.old_secrets
				AND w.id = ANY (ARRAY(SELECT id FROM webhooks WHERE id = ANY ($1::bigint[]) ORDER BY id FOR NO KEY UPDATE))`,
			encodeInt8Array(rows, func(row *secretsRow) webhook.ID { return row.ID }),
			encodeArray(oid.T_bytea, rows, 0, func(buf []byte, row *secretsRow) []byte { return append(buf, row.Ciphertext...) }),
			encodeArray(oid.T_bytea, rows, 0, func(buf []byte, row *secretsRow) []byte { return append(buf, row.newCiphertext...) }),
			encodeTextArray(rows, func(row *secretsRow) string { return row.Origin }))
		if err != nil {
			return webhookCount, err
		}
		webhookCount += int(updatedCount)
	}
}
