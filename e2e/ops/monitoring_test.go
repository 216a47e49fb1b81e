package ops

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/e2e/ops/scrape"
	"github.com/hookline/hookline/internal/pgtest"
)

// expectDocumented checks that a docs page mentions every match of pattern in text.
func expectDocumented(t *testing.T, page, pattern, text string) {
	t.Helper()
	content := readText(t, "../../docs/"+page)
	for _, name := range regexp.MustCompile(pattern).FindAllString(text, -1) {
		if !strings.Contains(content, "`"+name+"`") {
			t.Errorf("%s does not document %s", page, name)
		}
	}
}

func TestMetricsAndLogsReportDeliveries(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, newConfigWithMetrics(t, "delivery: {retry_schedule: [1h]}"))
	healthy, failing := newTenant(t, s.Operator), newTenant(t, s.Operator)
	failing.receiver.SetStatuses(http.StatusInternalServerError)
	healthy.publish(s.Operator, 3)
	failing.publish(s.Operator, 2)

	for series, expected := range map[string]float64{
		`hookline_events_accepted_total`:                 5,
		`hookline_attempts_total{outcome="success"}`:     3,
		`hookline_attempts_total{outcome="http_status"}`: 1,
		`hookline_attempt_duration_seconds_count`:        4,
		`hookline_delivery_latency_seconds_count`:        4,
		`hookline_leases`:                                1, // A webhook with a long retry delay releases its lease.
		`hookline_nats_connected`:                        1,
		`hookline_database_up`:                           1,
	} {
		harness.WaitUntil(t, series+" has its expected value", func() bool { return scrapeMetrics(t, s)[series] == expected })
	}
	harness.WaitUntil(t, "only the failing receiver has a waiting event", func() bool {
		samples := scrapeMetrics(t, s)
		return samples[`hookline_oldest_waiting_event_seconds{receiver="failing"}`] > 0 && samples[`hookline_oldest_waiting_event_seconds{receiver="healthy"}`] == 0
	})
	if !regexp.MustCompile(`level=INFO msg="an attempt failed" fault=receiver .*status=500`).MatchString(s.Log.String()) {
		t.Error("the log does not attribute the failed attempt to the receiver")
	}

	_, exposed := scrape.Get(s.MetricsURL.String() + "/metrics")
	rules := readText(t, "../../examples/prometheus/alerts.yml")
	for _, name := range regexp.MustCompile(`\b(hookline|process)_\w+`).FindAllString(rules, -1) {
		if !strings.Contains(exposed, "# TYPE "+name+" ") {
			t.Errorf("an alert rule references the unknown metric %s", name)
		}
	}
	expectDocumented(t, "monitoring.md", `hookline_\w+`, strings.Join(regexp.MustCompile(`# TYPE \w+`).FindAllString(exposed, -1), "\n"))

	waitForResponse(t, s.MetricsURL.String()+"/debug/pprof/heap?debug=1", http.StatusOK, "heap profile")
	for _, hidden := range []string{s.URL.String() + "/metrics", s.URL.String() + "/debug/pprof/", s.MetricsURL.String() + "/debug/pprof/cmdline"} {
		waitForResponse(t, hidden, http.StatusNotFound, "")
	}
}

func TestTraceLinksPublishAndAttemptSpans(t *testing.T) {
	t.Parallel()
	var spans sync.Map // by name
	otlp := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var export collector.ExportTraceServiceRequest
		if body, _ := io.ReadAll(r.Body); proto.Unmarshal(body, &export) != nil {
			return
		}
		for _, resource := range export.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				for _, span := range scope.Spans {
					spans.Store(span.Name, span)
				}
			}
		}
	}))
	t.Cleanup(otlp.Close)
	env := append(harness.BuildEnv(pgtest.URL(t), harness.StartNATS(t).ClientURL()), "OTEL_EXPORTER_OTLP_ENDPOINT="+otlp.URL, "OTEL_BSP_SCHEDULE_DELAY=50")
	api := harness.NewClient(t, harness.Spawn(t, harness.NewCommand(t, env, "api")).WaitForURL(t), harness.OperatorKey)
	harness.Spawn(t, harness.NewCommand(t, env, "dispatch"))
	c := newTenant(t, api)

	const traceID, callerID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, api.URL+"/graphql",
		strings.NewReader(`{"query":"mutation { publishEvent(input: {organizationId: `+c.organization+`, type: \"order.paid\"}) { id } }"}`)))
	request.Header = http.Header{
		"Authorization": {"Bearer " + api.Token}, "Content-Type": {"application/json"}, "Traceparent": {"00-" + traceID + "-" + callerID + "-01"},
	}
	must(http.DefaultClient.Do(request)).Body.Close()

	parent := callerID
	for _, name := range []string{"publish", "attempt"} {
		var span *trace.Span
		harness.WaitUntil(t, "the collector has the span "+name, func() bool {
			found, _ := spans.Load(name)
			span, _ = found.(*trace.Span)
			return span != nil
		})
		if hex.EncodeToString(span.TraceId) != traceID || hex.EncodeToString(span.ParentSpanId) != parent {
			t.Errorf("%s is not a child of %s: %v", name, parent, span)
		}
		parent = hex.EncodeToString(span.SpanId)
	}
}
