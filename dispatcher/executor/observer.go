package executor

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/telemetry"
	"github.com/hookline/hookline/internal/webhook"
)

// An observer reports requests in metrics, logs and traces. A URL's path and
// query may hold a token, so it names only the host.
type observer struct {
	metrics *telemetry.Metrics
	log     *slog.Logger
}

// observeLatency measures the time from an event's commit to its first attempt.
func (o observer) observeLatency(request Request, startedAt time.Time) {
	if first := request.Deliveries[0]; first.Kind == webhook.KindEvent && len(first.Attempts) == 0 {
		o.metrics.DeliverySeconds.Observe(max(startedAt.Sub(first.Event.RecordedAt)+request.ClockOffset, 0).Seconds())
	}
}

func (o observer) observeResult(ctx context.Context, request Request, result *webhook.RequestResult) {
	target, response := request.Target, result.Response
	outcome := strings.ToLower(cmp.Or(string(response.Failure), "success"))
	o.metrics.Attempts.WithLabelValues(outcome).Inc()
	o.metrics.AttemptSeconds.Observe(result.EndedAt.Sub(result.StartedAt).Seconds())
	if response.Failure != "" {
		log := o.log
		if response.Failure == egress.BlockedAddress {
			log = log.With("fix", "if webhooks may reach this network, add it to HOOKLINE_ALLOWED_NETWORKS")
		}
		log.Info("an attempt failed", "fault", "receiver", "organization", target.hook.OrganizationID, "webhook", target.hook.ID.String(),
			"host", target.endpoint.Host(), "event", request.Deliveries[0].EventID.String(), "attempt", getAttemptCount(request, result),
			"cause", outcome, "status", response.Status)
	}
	if telemetry.IsTracing() {
		recordSpans(ctx, request, result, outcome)
	}
}

// recordSpans adds a span to the trace of each event whose publisher was sampled.
func recordSpans(ctx context.Context, request Request, result *webhook.RequestResult, outcome string) {
	for _, d := range request.Deliveries {
		if d.Event.Traceparent == "" {
			continue
		}
		_, span := otel.Tracer("hookline").Start(telemetry.WithTraceparent(ctx, d.Event.Traceparent), "attempt",
			trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(result.StartedAt), trace.WithAttributes(
				attribute.String("hookline.webhook.id", d.ID.Webhook.String()), attribute.String("hookline.event.id", d.EventID.String()),
				attribute.Int("hookline.attempt", len(d.Attempts)+len(result.Attempts)), attribute.String("server.address", request.Target.endpoint.Host()),
				attribute.Int("http.response.status_code", result.Response.Status)))
		if result.Response.Failure != "" {
			span.SetStatus(codes.Error, outcome)
		}
		span.End(trace.WithTimestamp(result.EndedAt))
	}
}
