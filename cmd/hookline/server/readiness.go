package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/hookline/hookline/db"
)

const (
	databaseCheckInterval = time.Second
	// maxDatabaseCheckAge makes readiness fail while a check hangs.
	maxDatabaseCheckAge = 3 * time.Second
	// promotionTimeout is how long startup waits for a read-only database to become writable.
	promotionTimeout = 30 * time.Second
)

// A databaseCheck is the result of one health check.
type databaseCheck struct {
	finishedAt time.Time
	failure    string // empty on success; safe to show without authentication
}

// connectDatabase opens s.DB. During a failover, the address may briefly lead to a standby.
func (s *Server) connectDatabase(ctx context.Context) (err error) {
	for attempt, start := 1, time.Now(); ; attempt++ {
		s.DB, err = db.Open(ctx, s.config.DatabaseURL, cmp.Or(s.config.DatabaseConnections, defaultDatabaseConnections))
		if !errors.Is(err, db.ErrReadOnly) || time.Since(start) > promotionTimeout {
			return err
		}
		if attempt == 1 {
			s.log.Warn("waiting for the database to become writable", "timeout", promotionTimeout, "error", err)
		}
		select {
		case <-time.After(databaseCheckInterval):
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		}
	}
}

// monitorDatabase checks the database once, and then periodically until Stop.
func (s *Server) monitorDatabase(ctx context.Context) {
	s.checkDatabase(ctx)
	s.runInBackground(ctx, func(ctx context.Context) {
		for tick := time.Tick(databaseCheckInterval); ; {
			select {
			case <-tick:
				s.checkDatabase(ctx)
			case <-ctx.Done():
				return
			}
		}
	})
}

// checkDatabase refreshes the policy and the clock, tests that a commit succeeds, and logs each change of the result.
func (s *Server) checkDatabase(ctx context.Context) {
	err := s.DB.RefreshPolicy(ctx)
	if err == nil {
		err = s.DB.SyncClock(ctx)
	}
	if err == nil {
		err = s.DB.CheckWritable(ctx)
	}
	if ctx.Err() != nil {
		return
	}
	check, databaseUp := &databaseCheck{finishedAt: time.Now()}, 1.0
	if err != nil {
		check.failure, databaseUp = cmp.Or(db.DescribeOutage(err), "the health check failed; see the log"), 0
	}
	s.metrics.DatabaseUp.Set(databaseUp)
	switch previous := cmp.Or(s.lastDatabaseCheck.Swap(check), &databaseCheck{}); {
	case check.failure == previous.failure:
	case err != nil:
		s.log.Warn("cannot commit to the database", "error", err)
	default:
		s.log.Info("the database accepts commits again")
	}
}

// serveReadiness does not check NATS, because Hookline works without it.
func (s *Server) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	switch check := s.lastDatabaseCheck.Load(); {
	case s.stopStartedAt.Load() != nil:
		http.Error(w, "stopping", http.StatusServiceUnavailable)
	case check.failure != "":
		http.Error(w, "the database is unavailable: "+check.failure, http.StatusServiceUnavailable)
	case time.Since(check.finishedAt) > maxDatabaseCheckAge:
		http.Error(w, fmt.Sprint("the database is unavailable: no health check has committed within ", maxDatabaseCheckAge), http.StatusServiceUnavailable)
	default:
		_, _ = io.WriteString(w, "ok\n")
	}
}
