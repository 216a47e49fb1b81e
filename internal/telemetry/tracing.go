// Package telemetry provides Prometheus metrics and OpenTelemetry tracing, and
// propagates trace context from the publishing of an event to its attempts.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// tracingEnabled is global, like OpenTelemetry's tracer provider.
var tracingEnabled atomic.Bool

// IsTracing reports whether spans are exported, so that hot paths can skip creating them.
func IsTracing() bool { return tracingEnabled.Load() }

// StartTracing installs the global tracer provider and propagator if the
// standard environment variables set an OTLP endpoint or exporter, and otherwise does
// nothing. The SDK reads its other variables (headers, sampler, service name)
// itself. shutdown flushes buffered spans.
func StartTracing(ctx context.Context, getenv func(string) string, version string) (shutdown func(context.Context) error, err error) {
	endpoint, err := getTracesEndpoint(getenv)
	if err != nil {
		return nil, err
	}
	if endpoint == "" {
		return func(context.Context) error { return nil }, nil
	}
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "hookline"), attribute.String("service.version", version)),
		resource.WithTelemetrySDK(), resource.WithHost(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("read OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(endpoint))
	if err != nil {
		return nil, fmt.Errorf("start the trace exporter: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { slog.Warn("tracing failed", "error", err) }))
	otel.SetTextMapPropagator(propagation.TraceContext{})
	otel.SetTracerProvider(provider)
	tracingEnabled.Store(true)
	return func(ctx context.Context) error {
		tracingEnabled.Store(false)
		return provider.Shutdown(ctx)
	}, nil
}

// getTracesEndpoint returns the URL to post spans to, or "" if tracing is disabled.
func getTracesEndpoint(getenv func(string) string) (string, error) {
	getSetting := func(name string) string { return strings.TrimSpace(getenv("OTEL_" + name)) }
	exporter := strings.ToLower(getSetting("TRACES_EXPORTER"))
	baseURL, tracesURL := getSetting("EXPORTER_OTLP_ENDPOINT"), getSetting("EXPORTER_OTLP_TRACES_ENDPOINT")
	protocol := cmp.Or(getSetting("EXPORTER_OTLP_TRACES_PROTOCOL"), getSetting("EXPORTER_OTLP_PROTOCOL"), "http/protobuf")
	switch {
	case strings.EqualFold(getSetting("SDK_DISABLED"), "true"), exporter == "none", exporter+baseURL+tracesURL == "":
		return "", nil
	case exporter != "" && exporter != "otlp":
		return "", fmt.Errorf("OTEL_TRACES_EXPORTER is %q; use otlp or none", exporter)
	case !strings.HasPrefix(strings.ToLower(protocol), "http/"):
		return "", fmt.Errorf("the OTLP protocol is %q; set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf and use the collector's HTTP port", protocol)
	}
	endpoint := cmp.Or(tracesURL, strings.TrimRight(cmp.Or(baseURL, "http://localhost:4318"), "/")+"/v1/traces")
	if u, err := url.Parse(endpoint); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return "", errors.New("the OTLP endpoint must be a URL such as http://localhost:4318")
	}
	return endpoint, nil
}

const traceparentKey = "traceparent"

// Traceparent returns the W3C traceparent of ctx's span, or "" unless it is sampled.
func Traceparent(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsSampled() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[traceparentKey]
}

// WithTraceparent returns a context whose spans continue that trace. An empty
// or malformed traceparent is ignored.
func WithTraceparent(ctx context.Context, traceparent string) context.Context {
	if traceparent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceparentKey: traceparent})
}
