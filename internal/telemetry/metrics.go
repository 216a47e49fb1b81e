package telemetry

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics holds the Prometheus instruments of one process, and the handler that
// serves them. No label value comes from user input, so the number of series is fixed.
type Metrics struct {
	http.Handler

	Accepted        prometheus.Counter
	Attempts        *prometheus.CounterVec // by outcome
	AttemptSeconds  prometheus.Histogram
	DeliverySeconds prometheus.Histogram
	OldestWaiting   *prometheus.GaugeVec // by the receiver's health
	FromNATS        prometheus.Counter
	FromDatabase    prometheus.Counter
	Leases          prometheus.Gauge
	Subscriptions   prometheus.Gauge
	NATSConnected   prometheus.Gauge
	DatabaseUp      prometheus.Gauge
}

// NewMetrics returns instruments on a new registry.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(prometheus.WrapRegistererWithPrefix("hookline_", registry))

	newGauge := func(name, help string) prometheus.Gauge {
		return factory.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	newDurationHistogram := func(name, help string) prometheus.Histogram {
		return factory.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 2.5, 14)})
	}
	eventsRead := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "events_followed_total", Help: "Events read for webhooks and subscriptions, by source.",
	}, []string{"source"})

	return &Metrics{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		Accepted: factory.NewCounter(prometheus.CounterOpts{
			Name: "events_accepted_total", Help: "Events committed to a feed.",
		}),
		Attempts: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "attempts_total", Help: "Requests to receivers, by outcome.",
		}, []string{"outcome"}),
		AttemptSeconds:  newDurationHistogram("attempt_duration_seconds", "Duration of requests to receivers."),
		DeliverySeconds: newDurationHistogram("delivery_latency_seconds", "Time from recording an event to the start of its first attempt."),
		OldestWaiting: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "oldest_waiting_event_seconds", Help: "Age of the oldest event not yet delivered to an active webhook, by whether its receiver is healthy or failing.",
		}, []string{"receiver"}),
		FromNATS:      eventsRead.WithLabelValues("nats"),
		FromDatabase:  eventsRead.WithLabelValues("database"),
		Leases:        newGauge("leases", "Webhook leases held by this process."),
		Subscriptions: newGauge("subscriptions", "Open GraphQL subscriptions."),
		NATSConnected: newGauge("nats_connected", "1 while this process is connected to NATS."),
		DatabaseUp:    newGauge("database_up", "1 if this process's last database health check, run every second, succeeded."),
	}
}
