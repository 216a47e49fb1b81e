package expression

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/cpu"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/event/eventtest"
	"github.com/hookline/hookline/internal/rawjson"
)

func mustCompile(t testing.TB, source string) *Condition {
	t.Helper()
	c, err := Compile(t.Context(), newMeter(), source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return c
}

// newMeter returns a meter whose share is too large to delay a test.
func newMeter() *cpu.Meter { return cpu.NewThrottle(1000).NewMeter(1) }

func evaluate(t testing.TB, c *Condition, e *event.Event) Result {
	t.Helper()
	result, err := c.Evaluate(t.Context(), newMeter(), e)
	if err != nil {
		t.Error(err)
	}
	return result
}

func TestConditionMatches(t *testing.T) {
	t.Parallel()
	e := &event.Event{
		Type: "order.paid", Collection: "eu", Tags: []string{"vip", "web"}, Object: &event.Object{Type: "order", ID: "7"},
		Data: []byte(`{"amount":1500,"price":9.5,"big":9007199254740993,"huge":18446744073709551615,"vast":1e999,` +
			`"paid":true,"note":null,"n\u0061me":"Zo\u00eb \"Z\" \\","twice":1,"twice":2,"key":"amount","at":"2027-01-04T09:30:00Z",` +
			`"customer":{"tier":"gold","tags":[]},"same":{"tags":[],"tier":"gold"},"items":[{"n":1},{"n":2.0}],"grid":[[1],[2,3]]}`),
	}
	for source, expected := range map[string]bool{
		``:                   true,
		`data.amount > 1000`: true,
		`data.amount > 1500`: false,
		`data.amount > 1499.5 && data.price < 10`:             true,
		`data.amount == 1500.0 && 1 < 1.5`:                    true,
		`data.customer in [1, 2]`:                             false,
		`data.missing in [1, 2]`:                              false,
		`data.amount in [1.0, 1500.0]`:                        true,
		`data.items[1].n in [2, 3]`:                           true,
		`data.big == 9007199254740993`:                        true,
		`data.big == 9007199254740992`:                        false,
		`data.big > 9007199254740992`:                         true,
		`data.huge == 18446744073709551615u && data.huge > 0`: true,
		`data.vast > 1e308`:                                   true,
		`data.paid`:                                           true,
		`data.amount`:                                         false,
		`data.note == null && has(data.note)`:                 true,
		`data.name == 'Zoë "Z" \\'`:                           true,
		`data.twice == 2`:                                     true,
		`data.paid && data.amount > data.price && data.key != '' && data.twice == 2`: true,
		`data.missing > 1`:                                   false,
		`data.missing != 1`:                                  false,
		`!(data.missing == 1)`:                               false,
		`data.missing == 1 || data.paid`:                     true,
		`!has(data.missing) && has(data.customer.tier)`:      true,
		`data.amount / 0 == 1`:                               false,
		`data.name > 1`:                                      false,
		`data[data.key] == 1500 && data["price"] == 9.5`:     true,
		`"tier" in data.customer && !("x" in data.customer)`: true,
		`data.customer == data.same`:                         true,
		`data.customer == {"tier": "gold", "tags": []}`:      true,
		`{"tier": "gold", "tags": []} == data.customer`:      true,
		`data.customer == {"tier": "iron", "tags": []}`:      false,
		`size(data.customer) == 2 && data.items.size() == 2`: true,
		`data.customer.all(k, k in ["tier", "tags"])`:        true,
		`data.items.exists(i, i.n == 2)`:                     true,
		`data.items.exists_one(i, i.n > 0)`:                  false,
		`data.items.filter(i, i.n > 1).map(i, i.n) == [2.0]`: true,
		`data.grid[1][1] == 3`:                               true,
		`(data.paid ? data.customer : data).tier == "gold"`:  true,
		`type == "order.paid" && type.startsWith("order.")`:  true,
		`type(data.amount) == int && type(data) == map`:      true,
		`type(type) == string && type.matches("^order\\.")`:  true,
		`object.type == "order" && object.id == "7"`:         true,
		`collection == "eu" && "vip" in tags`:                true,
		`tags.exists(type, type == "web")`:                   true,
		`timestamp(data.at).getHours("+01:00") == 10`:        true,
		"data.paid // settled\r\n&& true":                    true,
	} {
		if got := evaluate(t, mustCompile(t, source), e).IsMatch; got != expected {
			t.Errorf("%s: got %v", source, got)
		}
	}
}

func TestConditionOnEventWithoutOptionalFields(t *testing.T) {
	t.Parallel()
	for source, expected := range map[string]bool{
		`object.id != "7"`:                                  false,
		`object == null && !has(object.id)`:                 true,
		`collection == "" && tags == [] && size(data) == 0`: true,
	} {
		if got := evaluate(t, mustCompile(t, source), &event.Event{Type: "a", Data: []byte("{}")}).IsMatch; got != expected {
			t.Errorf("%s: got %v", source, got)
		}
	}
}

func TestCompileConditionErrors(t *testing.T) {
	t.Parallel()
	for source, expected := range map[string]string{
		`data.amount >`:                          "line 1, column 14",
		"data.paid &&\n  amount > 1":             "line 2, column 3: undeclared reference to 'amount'",
		`amount > 1`:                             "'amount'; the variables are type, data, object, collection and tags",
		`type > 1`:                               "line 1, column 6",
		`data.amount + 1`:                        "must be boolean",
		`type`:                                   "must be boolean",
		`type.matches("(")`:                      "line 1, column 14",
		`type.matches(data.pattern)`:             "string literal",
		`type.matches("a{1000}b{1000}c{1000}")`:  "too complex",
		`google.protobuf.BoolValue{value: true}`: "message",
		`tags.map(x, {x: x}) == []`:              "column 14: a map's key must be a constant",
		strings.Repeat("[", 51) + strings.Repeat("]", 51) + " == []": "at most 50",
		`@charge(true)`:                          "line 1, column 1",
		"type == '\x00'":                         "NUL",
		strings.Repeat("true && ", 300) + "true": "2048 characters",
		strings.Repeat("(", 1000) + "true":       "recursion",
	} {
		_, err := Compile(t.Context(), newMeter(), source)
		got, ok := errors.AsType[*apierror.Error](err)
		if !ok || got.Code != apierror.InvalidInput || got.Field != "condition" || !strings.Contains(got.Message, expected) {
			t.Errorf("%s: got %#v, expected an invalid condition error containing %q", source, err, expected)
		}
	}
}

func TestCostLimitCancelsEvaluation(t *testing.T) {
	t.Parallel()
	numbers := "[" + strings.Repeat("1,", 999) + "1]"
	e := &event.Event{Data: fmt.Appendf(nil, `{"l":%s,"o":{"l":%[1]s},"s":%q}`, numbers, strings.Repeat("a", 10_000))}
	for name, source := range map[string]string{
		"nested loops":         `data.l.all(a, data.l.all(b, data.l.all(c, data.l.all(d, true))))`,
		"nested lists":         `[data.l]` + strings.Repeat(`.map(x, [x, x])`, 15) + `.all(x, x == x)`,
		"nested maps":          `[data.l]` + strings.Repeat(`.map(x, {1: x, 2: x})`, 15) + `.all(x, x == x)`,
		"doubled lists":        `[data.l]` + strings.Repeat(`.map(x, x + x)`, 20) + `.all(x, !(2 in x))`,
		"doubled text":         `[data.s]` + strings.Repeat(`.map(x, x + x)`, 15) + `.all(x, x != "")`,
		"deep comparisons":     `data.l.all(a, data.o == data.o)`,
		"text in a loop":       `[data.s].all(s, data.l.all(a, size(s) > 0))`,
		"a large pattern":      `!data.s.matches("a{1,900}b")`,
		"time zones":           `data.l.all(a, timestamp(0).getHours("UTC") == 0)`,
		"error absorbed by ||": `data.l.all(a, data.l.all(b, true)) || true`,
	} {
		if evaluate(t, mustCompile(t, source), e) != (Result{Failure: "cost limit exceeded"}) {
			t.Errorf("%s was not cancelled", name)
		}
	}
}

func TestLinearScanOfLargeDataIsWithinCostLimit(t *testing.T) {
	t.Parallel()
	var items, prices []string
	for i := range 20_000 {
		items = append(items, fmt.Sprintf(`{"sku":"s%d","n":%d}`, i, i))
		prices = append(prices, fmt.Sprintf(`"s%d":%d`, i, i))
	}
	e := &event.Event{Data: fmt.Appendf(nil, `{"items":[%s],"prices":{%s}}`, strings.Join(items, ","), strings.Join(prices, ","))}
	for _, source := range []string{
		`data.items.all(i, i.sku in data.prices && data.prices[i.sku] == i.n && i.n < size(data.items))`,
		`data.items.filter(i, i.n >= 0).map(i, i.sku).size() == 20000`,
	} {
		if !evaluate(t, mustCompile(t, source), e).IsMatch {
			t.Errorf("%s: no match", source)
		}
	}
}

func TestConditionIsSafeForConcurrentUse(t *testing.T) {
	t.Parallel()
	c := mustCompile(t, `data.l.exists(n, n % 2 == 0)`)
	var wg sync.WaitGroup
	for n := range 8 {
		wg.Go(func() {
			e := &event.Event{Data: fmt.Appendf(nil, `{"l":[1,%d]}`, n)}
			for range 100 {
				if got := evaluate(t, c, e).IsMatch; got != (n%2 == 0) {
					t.Errorf("%s: got %v", e.Data, got)
				}
			}
		})
	}
	wg.Wait()
}

func FuzzJSONValueEqualsItself(f *testing.F) {
	eventtest.AddJSONSeeds(f)
	c := mustCompile(f, `data.a == data.b && [data.b] == [data.a]`)
	f.Fuzz(func(t *testing.T, value []byte) {
		if value, err := rawjson.Compact(value, event.MaxDataDepth-1); err == nil {
			if !evaluate(t, c, &event.Event{Data: fmt.Appendf(nil, `{"a":%s,"b":%[1]s}`, value)}).IsMatch {
				t.Errorf("%s differs from itself", value)
			}
		}
	})
}

func BenchmarkCondition(b *testing.B) {
	e := &event.Event{Type: "order.paid", Data: eventtest.NewKiBData()}
	for _, source := range []string{`data.amount > 1000`, `data.amount > 1000 && data.field_3 != ""`, `type == "order.paid"`} {
		c := mustCompile(b, source)
		b.Run(source, func(b *testing.B) {
			b.ReportAllocs()
			meter := newMeter()
			for b.Loop() {
				if result, _ := c.Evaluate(b.Context(), meter, e); !result.IsMatch {
					b.Fatal("no match")
				}
			}
		})
	}
}
