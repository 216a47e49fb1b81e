package transport

import (
	"context"
	"encoding/json/jsontext"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/graph"
	"github.com/hookline/hookline/internal/event"
)

type discardResponseWriter struct{ header http.Header }

func (d discardResponseWriter) Header() http.Header            { return d.header }
func (discardResponseWriter) Write(p []byte) (int, error)      { return len(p), nil }
func (discardResponseWriter) WriteHeader(int)                  {}
func (discardResponseWriter) SetReadDeadline(time.Time) error  { return nil }
func (discardResponseWriter) SetWriteDeadline(time.Time) error { return nil }

// stubResolver implements the publish mutations for gqlgen's generated executor.
type stubResolver struct {
	graph.ResolverRoot
	graph.MutationResolver
	event *event.Event
}

func (s stubResolver) Mutation() graph.MutationResolver { return s }

func (s stubResolver) PublishEvent(context.Context, event.Input) (*event.Event, error) {
	return s.event, nil
}

func (s stubResolver) PublishEvents(_ context.Context, inputs []*event.Input) ([]*event.Event, error) {
	return slices.Repeat([]*event.Event{s.event}, len(inputs)), nil
}

func useGeneratedExecutor(h *Handler) {
	h.options.Schema = graph.NewExecutableSchema(graph.Config{Resolvers: stubResolver{event: &event.Event{}}})
}

// BenchmarkPublish measures a request from its body to its response, without
// the network or storage.
func BenchmarkPublish(b *testing.B) {
	input := `{"organizationId":"481","type":"card.updated","data":` + kilobyteJSON + `}`
	for name, body := range map[string]string{
		"one":     `{"query":"mutation($in:EventInput!){publishEvent(input:$in){id}}","variables":{"in":` + input + `}}`,
		"hundred": `{"query":"mutation($in:[EventInput!]!){publishEvents(inputs:$in){id}}","variables":{"in":[` + strings.Repeat(input+",", 99) + input + `]}}`,
	} {
		b.Run(name, func(b *testing.B) {
			f, w, source := startFixture(b, useGeneratedExecutor), discardResponseWriter{http.Header{}}, strings.NewReader(body)
			r := httptest.NewRequest(http.MethodPost, "/", source)
			r.Header = buildHeader("Authorization", "Bearer k")
			recorder := httptest.NewRecorder()
			f.ServeHTTP(recorder, r)
			assertContains(b, recorder.Body.String(), `{"id":"evt_`)
			b.ReportAllocs()
			for b.Loop() {
				source.Reset(body)
				f.ServeHTTP(w, r)
			}
		})
	}
}

// BenchmarkCatchUp measures one subscriber reading a backlog of 1 KiB events.
func BenchmarkCatchUp(b *testing.B) {
	buildBacklogRequest := func(b *testing.B) string {
		return buildRequest(`subscription{events(after:"` + strconv.Itoa(b.N) + `"){cursor node{data}}}`)
	}
	b.Run("websocket", func(b *testing.B) {
		c := startFixture(b).dial(b, currentProtocol).sendMessages(initMessage).subscribe(1, buildBacklogRequest(b))
		for range b.N + 2 {
			_, message, _ := c.Reader(b.Context())
			io.Copy(io.Discard, message)
		}
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
	})
	b.Run("events", func(b *testing.B) {
		io.Copy(io.Discard, startFixture(b).sendRequest(b, "POST", "", buildBacklogRequest(b), "Accept", eventStreamType).Body)
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
	})
}

// BenchmarkFanOut measures one event reaching the last of 1,000 sockets.
func BenchmarkFanOut(b *testing.B) {
	f := startFixture(b)
	clients := make([]socketClient, 1000)
	for i := range clients {
		clients[i] = f.dial(b, currentProtocol).sendMessages(initMessage).subscribe(1, buildRequest(liveSubscription))
		clients[i].readUntil("connection_ack")
	}
	f.waitForSubscriptionCount(b, int32(len(clients)))
	for b.Loop() {
		f.broadcast(object{"data": jsontext.Value(kilobyteJSON)})
		for _, c := range clients {
			assertContains(b, c.readUntil("next"), "Returns")
		}
	}
}

// BenchmarkIdle reports the memory of 5,000 idle subscriptions, each on its own
// socket, with their clients.
func BenchmarkIdle(b *testing.B) {
	const socketCount = 5000
	f := startFixture(b)
	for range socketCount {
		f.dial(b, currentProtocol).sendMessages(initMessage).subscribe(1, buildRequest(liveSubscription))
	}
	f.waitForSubscriptionCount(b, socketCount)
	for b.Loop() {
		runtime.GC()
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapInuse+memory.StackInuse)/(1<<20), "MiB")
}
