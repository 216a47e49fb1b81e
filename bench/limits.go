package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// measureRejections reports the maximum of several samples, so that a cache cannot hide a slow
// first rejection.
func measureRejections(t *trial) {
	s := t.startServer()
	s.createOrganization(0)
	query := func(text string) string { return s.encodeRequest(text, nil) }
	nest := func(prefix, middle, suffix string, depth int) string {
		return strings.Repeat(prefix, depth) + middle + strings.Repeat(suffix, depth)
	}
	text := func(size int) []string { return []string{`{"text":"` + strings.Repeat("x", size) + `"}`} }

	s.beginMeasurement()
	for _, request := range []struct{ name, body, expectedText string }{
		{"too many tokens", query(`{` + strings.Repeat(` viewer { name }`, 100_000) + `}`), "tokens"},
		{"too many levels", query(`{ webhook(id: "") {` + nest(`backlog { blockedBy { webhook {`, `id`, `}}}`, 100) + `}}`), "levels"},
		{"exponential fragments", query(buildExponentialQuery(12)), "fragments"},
		{"cost too high", query(`{ events(organizationId: 1, first: 1000) { nodes { deliveries { webhook { deliveries(first: 200) { nodes { id } } } } } } }`), "cost"},
		{"page too large", query(`{ events(organizationId: 1, first: 1001) { nodes { id } } }`), "first"},
		{"too many events", buildPublishRequest(0, slices.Repeat(text(1000), 1001)), "events"},
		{"data too large", buildPublishRequest(0, text(1<<20)), "MiB"},
		{"data too deep", buildPublishRequest(0, []string{nest(`{"a":`, `1`, `}`, 1000)}), "levels"},
		{"body too large", buildPublishRequest(0, text(16<<20)), "MiB"},
	} {
		samples := timeCalls(5, func() {
			response := s.post(request.body)
			if !bytes.Contains(response, []byte(`"errors"`)) || !bytes.Contains(response, []byte(request.expectedText)) {
				t.fatalf("%s: expected an error containing %q, got %.300s", request.name, request.expectedText, response)
			}
		})
		t.report(newDurationMeasurement(request.name, computePercentile(samples, 100)))
	}
}

// buildExponentialQuery returns a short query whose expanded size grows tenfold with each fragment.
func buildExponentialQuery(fragmentCount int) string {
	var query strings.Builder
	fmt.Fprintf(&query, `{ viewer { ...f%d } } fragment f0 on Viewer { name }`, fragmentCount)
	for i := range fragmentCount {
		fmt.Fprintf(&query, ` fragment f%d on Viewer {%s }`, i+1, strings.Repeat(fmt.Sprintf(` ...f%d`, i), 10))
	}
	return query.String()
}
