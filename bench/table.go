package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// A unit is the format string for a measurement's value.
type unit string

const (
	perSecond    unit = "%.0f /s"
	milliseconds unit = "%.2f ms"
	microseconds unit = "%.0f µs"
	mebibytes    unit = "%.0f MiB"
	percent      unit = "%.1f%% of a core"
)

type measurement struct {
	name  string
	value float64
	unit  unit
}

func newRateMeasurement(name string, count int, elapsed time.Duration) measurement {
	return measurement{name, float64(count) / elapsed.Seconds(), perSecond}
}

func newDurationMeasurement(name string, d time.Duration) measurement {
	return measurement{name, d.Seconds() * 1000, milliseconds}
}

// computePercentile returns the p-th percentile of samples, which must not be empty. It sorts
// samples in place.
func computePercentile[T cmp.Ordered](samples []T, p int) T {
	slices.Sort(samples)
	return samples[min(len(samples)*p/100, len(samples)-1)]
}

// computeMedians returns the median of each measurement over a scenario's trials.
func computeMedians(trials [][]measurement) []measurement {
	measurements := slices.Clone(trials[0])
	for i := range measurements {
		var values []float64
		for _, trial := range trials {
			values = append(values, trial[i].value)
		}
		measurements[i].value = computePercentile(values, 50)
	}
	return measurements
}

// A table prints Markdown rows as results are added.
type table struct {
	out               io.Writer
	firstMeasurements map[string]measurement // by scenario name
}

func newTable(out io.Writer) *table {
	t := &table{out: out, firstMeasurements: map[string]measurement{}}
	t.printRow("Scenario", "Measure", "Result", "Compared with baseline")
	t.printRow("---", "---", "--:", "---")
	return t
}

func (t *table) addResults(s scenario, measurements []measurement) {
	t.firstMeasurements[s.name] = measurements[0]
	name, comparison := s.name, t.formatComparison(measurements[0], s.baseline)
	for _, m := range measurements {
		t.printRow(name, m.name, fmt.Sprintf(string(m.unit), m.value), comparison)
		name, comparison = "", ""
	}
}

func (t *table) addFailure(s scenario, err error) {
	t.printRow(s.name, "**FAILED**", "", strings.Join(strings.Fields(err.Error()), " "))
}

func (t *table) formatComparison(m measurement, baseline string) string {
	base, ok := t.firstMeasurements[baseline]
	switch {
	case !ok:
		return ""
	case m.unit == milliseconds:
		return fmt.Sprintf("%+.2f ms vs. %s", m.value-base.value, baseline)
	default:
		return fmt.Sprintf("%.3g× %s", m.value/base.value, baseline)
	}
}

func (t *table) printRow(scenario, measure, result, comparison string) {
	_, _ = fmt.Fprintf(t.out, "| %-24s | %-36s | %15s | %s |\n", scenario, measure, result, comparison)
}
