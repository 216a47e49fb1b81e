package server

import (
	"context"
	"fmt"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed/outbox"
)

// startOutboxDrainer does not wait for the application's database, so deliveries continue while it is unavailable.
func (s *Server) startOutboxDrainer(ctx context.Context) error {
	if !s.config.Dispatch || s.config.OutboxURL == "" {
		return nil
	}
	table, err := db.OpenOutbox(s.config.OutboxURL)
	if err != nil {
		return fmt.Errorf("--outbox-url or HOOKLINE_OUTBOX_URL: %w", err)
	}
	s.onStop(table.Close)
	s.runInBackground(ctx, outbox.NewDrainer(table, s.DB, s.publisher, s.log).Run)
	return nil
}
