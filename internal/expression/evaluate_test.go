package expression

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/cpu"
	"github.com/hookline/hookline/internal/event"
)

func TestArithmeticDoesNotDependOnNumberSpelling(t *testing.T) {
	t.Parallel()
	for _, source := range []string{
		`data.total * 1.2 > 100.0`, `1.5 + data.total == 102.5`, `data.total - 0.5 < 101`, `data.total * 2 == 202.0`,
		`data.total * 2.0 == 202`, `data.total / 2 == 50.5`, `data.total / 101 == 1`, `data.total % 2 == 1`, `data.total % 2.5 == 1`,
		`-data.total + 1u == -100`, `size(data) * 1.5 == 1.5`, `int(data.total / 2) == 50`, `[7, 8][data.total - 100] == 8`,
		`data.total * 9223372036854775807 > 9e20`, `[data.total, 0.5].map(n, n * 2) == [202, 1]`,
	} {
		for _, total := range []string{"101", "101.0", "1.01e2"} {
			if got := evaluate(t, mustCompile(t, source), &event.Event{Data: fmt.Appendf(nil, `{"total":%s}`, total)}); !got.IsMatch {
				t.Errorf("%s with total %s: got %+v", source, total, got)
			}
		}
	}
}

func TestArithmeticKeepsIntegersExactAndOtherTypesUnchanged(t *testing.T) {
	t.Parallel()
	e := &event.Event{Type: "a", Data: []byte(`{"big":9007199254740993,"huge":18446744073709551615}`)}
	for _, source := range []string{
		`data.big + 2 == 9007199254740995 && data.big + 2 != 9007199254740996`, `data.big * 3 / 3 - 9007199254740992 == 1`,
		`data.huge - 1 - 18446744073709551613u == 1`, `data.huge % 10 == 5`, `9223372036854775807 + 1 == 9223372036854775808u`,
		`type + "b" == "ab"`, `[1] + [2] == [1, 2]`, `timestamp(60) - duration("1m") == timestamp(0)`,
	} {
		if got := evaluate(t, mustCompile(t, source), e); !got.IsMatch {
			t.Errorf("%s: got %+v", source, got)
		}
	}
}

func TestFailureNamesErrorWithoutEventData(t *testing.T) {
	t.Parallel()
	e := &event.Event{Data: []byte(`{"text":"secret no such key","number":4711,"zero":0.0,"none":null,"list":[],"vast":1e300}`)}
	for source, expected := range map[string]string{
		`data.missing > 1`:                      "",
		`data.missing * 2 > 1`:                  "",
		`data.none.field == 1`:                  "",
		`data.missing.exists(x, x)`:             "",
		`object.id == "7"`:                      "",
		`data.text > 1`:                         "no such overload",
		`data.none * 2 > 1`:                     "no such overload",
		`data.text + 1 > 1`:                     "no such overload",
		`data.number`:                           "not a boolean",
		`data.number / data.zero > 1`:           "division by zero",
		`data.list[data.number] == 1`:           "list index",
		`data.number.exists(x, x)`:              "neither a list nor a map",
		`int(data.text) == 1`:                   "type conversion",
		`int(data.vast) == 1`:                   "overflow",
		`timestamp(data.text) > timestamp(0)`:   "invalid timestamp",
		`timestamp(0).getHours(data.text) == 0`: "time zone",
		`duration(data.text) > duration("1s")`:  "type conversion",
	} {
		got := evaluate(t, mustCompile(t, source), e)
		if got.IsMatch || !strings.Contains(got.Failure, expected) || (got.Failure == "") != (expected == "") ||
			strings.Contains(got.Failure, "secret") || strings.Contains(got.Failure, "4711") {
			t.Errorf("%s: got %+v, expected the failure %q", source, got, expected)
		}
	}
}

func TestMacrosIterateOverMapsInFixedOrder(t *testing.T) {
	t.Parallel()
	c := mustCompile(t, `{"c": 1, "a": 2, "b": 3}.map(k, k) == ["a", "b", "c"] && object.map(k, k) == ["id", "type"]`)
	for range 50 {
		if got := evaluate(t, c, &event.Event{Object: &event.Object{Type: "order", ID: "7"}, Data: []byte("{}")}); !got.IsMatch {
			t.Fatalf("got %+v", got)
		}
	}
}

func TestCostlyEvaluationIsCancelledButNotDecidedByItsMeter(t *testing.T) {
	t.Parallel()
	e := &event.Event{Data: []byte(`{"l":[0,1,2,3,4,5,6,7,8,9]}`)}
	c := mustCompile(t, `data.l.all(a, data.l.all(b, data.l.all(c, [0, 1, 2].all(d, a + b + c + d >= 0))))`)
	meter := cpu.NewThrottle(1).NewMeter(1)
	meter.SetLimit(0)
	if got, err := c.Evaluate(t.Context(), meter, e); err != nil || !got.IsMatch {
		t.Errorf("with an exhausted meter: got %+v, %v, expected a match", got, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := c.Evaluate(ctx, meter, e); !errors.Is(err, context.Canceled) {
		t.Errorf("with a cancelled context: got error %v", err)
	}
}

func TestFields(t *testing.T) {
	t.Parallel()
	for source, expected := range map[string]string{
		`data.a.b > 1 || has(data["c"].d) || object.id == ""`:     "[data.a data.a.b data.c data.c.d object.id]",
		`data.l.exists(i, i.n * 2 > data.m[0].k)`:                 "[data.l data.l[].n data.m data.m[].k]",
		`data.l.exists(data, data.n > 1)`:                         "[data.l data.l[].n]",
		`data[data.key].x == 1 && [data.a].all(object, object.y)`: "[data.key data.a]",
		`data.s.startsWith(data.t) && {"k": data.u} != {}`:        "[data.s data.t data.u]",
	} {
		if got := fmt.Sprint(mustCompile(t, source).Fields()); got != expected {
			t.Errorf("%s: got %s, expected %s", source, got, expected)
		}
	}
}
