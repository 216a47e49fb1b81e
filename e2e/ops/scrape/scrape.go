// Package scrape reads a server's plain HTTP endpoints like a monitoring system.
package scrape

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Get returns a response's status and body, or 0 and the error's text.
func Get(url string) (status int, body string) {
	client := http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(url)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(text)
}

// Metrics returns the samples at base/metrics by series, such as `up{job="a"}`.
func Metrics(base string) (map[string]float64, error) {
	status, text := Get(base + "/metrics")
	if status != http.StatusOK {
		return nil, fmt.Errorf("scrape %s: %d %s", base, status, text)
	}
	samples := map[string]float64{}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		series, number, _ := strings.CutLast(line, " ")
		value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if err != nil {
			return nil, err
		}
		samples[series] = value
	}
	return samples, nil
}

// The series that count the events read by followers, by source.
const (
	FromNATS     = `hookline_events_followed_total{source="nats"}`
	FromDatabase = `hookline_events_followed_total{source="database"}`
)
