package maintenance

import (
	"context"
	"log/slog"
	"time"

	"github.com/hookline/hookline/internal/wait"
)

// An EncryptionStore encrypts one bounded batch of plaintext attempts in each call.
type EncryptionStore interface {
	HasPlaintextAttempts(ctx context.Context) (bool, error)
	EncryptPlaintextAttempts(ctx context.Context) (hasAdvanced bool, err error)
}

// RunAttemptEncryption returns once no attempt is stored in plaintext, or ctx ends. After
// each batch it sleeps for the batch's duration, to leave the database capacity for
// deliveries; after an error or a lock conflict, for retryDelay.
func RunAttemptEncryption(ctx context.Context, store EncryptionStore, retryDelay time.Duration, log *slog.Logger) {
	for hasStarted := false; ctx.Err() == nil; {
		startedAt, hasAdvanced := time.Now(), false
		hasPlaintext, err := store.HasPlaintextAttempts(ctx)
		if err == nil && !hasPlaintext {
			if hasStarted {
				log.Info("encrypted all stored attempts")
			}
			return
		}
		if err == nil {
			hasStarted = true
			hasAdvanced, err = store.EncryptPlaintextAttempts(ctx)
		}
		if err != nil && ctx.Err() == nil {
			log.Warn("cannot encrypt stored attempts", "error", err)
		}
		if hasAdvanced {
			wait.Sleep(ctx, time.Since(startedAt))
		} else {
			wait.Sleep(ctx, retryDelay)
		}
	}
}
