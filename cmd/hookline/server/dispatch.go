package server

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/hookline/hookline/dispatcher"
	"github.com/hookline/hookline/internal/egress"
)

// maxRequests caps the requests in flight, and so their memory, when the file descriptor limit is high.
const maxRequests = 10_000

// startDispatcher does nothing unless Config.Dispatch is set.
func (s *Server) startDispatcher(ctx context.Context) error {
	if !s.config.Dispatch {
		return nil
	}
	var descriptorLimit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &descriptorLimit); err != nil {
		return fmt.Errorf("get the file descriptor limit: %w", err)
	}
	// Requests in flight and idle connections may each use two fifths of the file descriptors.
	requestLimit := int(min(descriptorLimit.Cur/5*2, maxRequests))

	options := s.config.Egress
	options.Guard, options.UserAgent, options.MaxIdleConns = egress.Guard{Allowed: s.config.AllowedNetworks}, "Hookline/"+s.config.Version, requestLimit
	client := egress.NewClient(options)
	s.runInBackground(ctx, func(ctx context.Context) {
		defer client.Close()
		dispatcher.Run(ctx, dispatcher.Config{
			DB: s.DB, Bus: s.bus, Publisher: s.publisher, Client: client, Keys: s.keys, Mail: s.config.Mail, Metrics: s.metrics, Log: s.log,
			Throttle:  s.throttle,
			Intervals: s.config.DispatcherIntervals, MaxRequests: requestLimit, MaxBytes: s.config.getMemorySizes().deliveries, SingleInstance: s.isSingleInstance,
		})
	})

	if s.config.MetricsListen != "" {
		s.runPeriodically(ctx, 5*time.Second, "measure the age of the oldest undelivered event", func(ctx context.Context) error {
			healthyAge, failingAge, err := s.DB.GetOldestUndeliveredAge(ctx)
			if err == nil {
				s.metrics.OldestWaiting.WithLabelValues("healthy").Set(healthyAge)
				s.metrics.OldestWaiting.WithLabelValues("failing").Set(failingAge)
			}
			return err
		})
	}
	return nil
}
