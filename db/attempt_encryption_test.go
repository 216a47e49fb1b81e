package db

import (
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/webhook"
)

func TestEncryptPlaintextAttemptsIsBatchedAndSkipsNoLockedRow(t *testing.T) {
	f := newDBFixture(t)
	f.mustExec(`
		INSERT INTO attempt_encryption_cursor (webhook_id, position, nonce) VALUES (0, 0, 0);
		INSERT INTO deliveries SELECT 1, n, -n, n, now(), gen_random_uuid(), false, 'EVENT', 'RETRYING', 'a.b', '', '', '',
			'[{"n":1,"url":"https://example.com/token","at":1,"took":2,"status":500}]' FROM generate_series(1, 600) n`)
	expected, err := f.ListRetryingDeliveries(t.Context(), 1)
	f.requireNoError(err)
	runBatch := func(expectedAdvance bool, expectedPlaintextCount int) {
		t.Helper()
		hasAdvanced, err := f.EncryptPlaintextAttempts(t.Context())
		f.requireNoError(err)
		f.assertEqual("hasAdvanced", hasAdvanced, expectedAdvance)
		f.assertEqual("plaintext rows", f.countRows(`deliveries WHERE position('token' IN attempts) > 0`), expectedPlaintextCount)
		hasPlaintext, err := f.HasPlaintextAttempts(t.Context())
		f.requireNoError(err)
		f.assertEqual("HasPlaintextAttempts", hasPlaintext, expectedPlaintextCount > 0)
		got, err := f.ListRetryingDeliveries(t.Context(), 1)
		f.requireNoError(err)
		f.assertEqual("deliveries", got, expected)
	}

	release := f.holdLocks(`SELECT FROM deliveries WHERE position = 550 FOR UPDATE`)
	runBatch(true, 100)
	runBatch(false, 100)
	release()
	runBatch(true, 0)
	runBatch(false, 0)
}

func TestMeasureRetryingDeliveriesCountsUncompressedAttempts(t *testing.T) {
	f := newDBFixture(t)
	const excerptBytes = 70_000
	sealed := f.attemptCipher.Seal(nil, 1, []webhook.Attempt{{ResponseExcerpt: strings.Repeat("a", excerptBytes)}})
	f.mustExec(`INSERT INTO deliveries SELECT 1, n, n, n, now(), gen_random_uuid(), false, 'EVENT', 'RETRYING', 'a.b', '', '', '', attempts
		FROM (VALUES (1, $1::bytea), (2, ''), (3, '[]')) v (n, attempts)`, sealed)
	count, size, err := f.MeasureRetryingDeliveries(t.Context(), 1)
	if err != nil || count != 3 || size < excerptBytes || size > excerptBytes+100 {
		t.Errorf("got %d deliveries of %d bytes, %v; expected 3 of about %d bytes", count, size, err, excerptBytes)
	}
}
