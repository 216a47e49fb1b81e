package telemetry

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.opentelemetry.io/otel"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"
)

func newGetenv(settings string) func(string) string {
	return func(name string) string {
		for setting := range strings.FieldsSeq(settings) {
			if value, ok := strings.CutPrefix("OTEL_"+setting, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

func TestStandardVariablesSelectTheEndpoint(t *testing.T) {
	const base = "EXPORTER_OTLP_ENDPOINT=https://collector.test/otlp/ "
	for settings, expected := range map[string]string{
		"":                            "",
		"EXPORTER_OTLP_PROTOCOL=grpc": "",
		base + "TRACES_EXPORTER=none": "",
		base + "SDK_DISABLED=TRUE":    "",
		base:                          "https://collector.test/otlp/v1/traces",
		"TRACES_EXPORTER=OTLP":        "http://localhost:4318/v1/traces",
		base + "EXPORTER_OTLP_TRACES_ENDPOINT=http://traces.test/in": "http://traces.test/in",
	} {
		if got, err := getTracesEndpoint(newGetenv(settings)); got != expected || err != nil {
			t.Errorf("%s: got %q, %v; expected %q", settings, got, err, expected)
		}
	}
	for settings, messagePart := range map[string]string{
		"TRACES_EXPORTER=zipkin":                "use otlp or none",
		base + "EXPORTER_OTLP_PROTOCOL=grpc":    "http/protobuf",
		"EXPORTER_OTLP_ENDPOINT=collector:4318": "must be a URL",
	} {
		if _, err := getTracesEndpoint(newGetenv(settings)); err == nil || !strings.Contains(err.Error(), messagePart) {
			t.Errorf("%s: got %v, expected %q", settings, err, messagePart)
		}
	}
}

func TestTracingIsDisabledByDefault(t *testing.T) {
	before := otel.GetTracerProvider()
	shutdown, err := StartTracing(t.Context(), newGetenv(""), "1.2.3")
	if err != nil || IsTracing() || otel.GetTracerProvider() != before || shutdown(t.Context()) != nil {
		t.Errorf("tracing: %v, %v", IsTracing(), err)
	}
}

func TestOnlySampledTracesArePropagated(t *testing.T) {
	const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-"
	for traceparent, expected := range map[string]string{parent + "01": parent + "01", parent + "00": "", "malformed": "", "": ""} {
		if got := Traceparent(WithTraceparent(t.Context(), traceparent)); got != expected {
			t.Errorf("%q: got %q, expected %q", traceparent, got, expected)
		}
	}
}

func TestSpansAreExportedWithTheirParent(t *testing.T) {
	exports := make(chan *collector.ExportTraceServiceRequest, 10)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		export := new(collector.ExportTraceServiceRequest)
		if err := proto.Unmarshal(body, export); err != nil || r.URL.Path != "/v1/traces" {
			t.Errorf("%s: %v", r.URL, err)
		}
		exports <- export
	}))
	defer server.Close()
	shutdown, err := StartTracing(t.Context(), newGetenv("EXPORTER_OTLP_ENDPOINT="+server.URL), "1.2.3")
	if err != nil || !IsTracing() {
		t.Fatalf("tracing: %v, %v", IsTracing(), err)
	}
	ctx, publish := otel.Tracer("test").Start(t.Context(), "publish")
	_, attempt := otel.Tracer("test").Start(WithTraceparent(t.Context(), Traceparent(ctx)), "attempt")
	publish.End()
	attempt.End()
	if err := shutdown(t.Context()); err != nil || len(exports) != 1 {
		t.Fatalf("%d exports, %v", len(exports), err)
	}

	got := (<-exports).ResourceSpans[0]
	if service := got.Resource.String(); !strings.Contains(service, `"hookline"`) || !strings.Contains(service, `"1.2.3"`) {
		t.Errorf("the service is %s", service)
	}
	if spans := got.ScopeSpans[0].Spans; len(spans) != 2 || string(spans[1].ParentSpanId) != string(spans[0].SpanId) {
		t.Errorf("the attempt span is not a child of the publish span: %v", spans)
	}
}
