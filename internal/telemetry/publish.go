package telemetry

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// StartPublish starts the span of one publish call, as a child of the trace context
// in header, if any. traceparent is stored with the events, to parent their attempts' spans.
func StartPublish(ctx context.Context, header http.Header, eventCount int) (traceparent string, end func(error)) {
	ctx = otel.GetTextMapPropagator().Extract(ctx, propagation.HeaderCarrier(header))
	ctx, span := otel.Tracer("hookline").Start(ctx, "publish",
		trace.WithSpanKind(trace.SpanKindProducer), trace.WithAttributes(attribute.Int("hookline.events", eventCount)))
	return Traceparent(ctx), func(err error) {
		if err != nil {
			span.SetStatus(codes.Error, "not published")
		}
		span.End()
	}
}
