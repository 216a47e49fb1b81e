package transport

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"go.uber.org/goleak"

	"github.com/hookline/hookline/graph"
	"github.com/hookline/hookline/graph/scalar"
	"github.com/hookline/hookline/internal/apierror"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type object = map[string]any

type viewerKey struct{}

// A fixture is a test server with the production schema and stub resolvers that return maps.
type fixture struct {
	*Handler
	url               string
	listeners         sync.Map // set of chan object, one per subscription
	subscriptionCount atomic.Int32
	log               lockedBuffer
}

type lockedBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

func startFixture(t testing.TB, overrides ...func(*Handler)) *fixture {
	f := &fixture{}
	f.Handler = New(Options{
		Schema:         stubExecutor{graph.NewExecutableSchema(graph.Config{}), f},
		AllowedOrigins: []string{"https://app.example/"},
		PublicURL:      &url.URL{Scheme: "https", Host: "hooks.example"},
		CookieName:     "session",
		Log:            slog.New(slog.NewTextHandler(&f.log, nil)),
		Authenticate: func(ctx context.Context, c Credentials) (context.Context, error) {
			if c.Bearer == "bad" {
				return nil, apierror.New(apierror.AuthRequired, "No such key.")
			}
			return context.WithValue(ctx, viewerKey{}, c), nil
		},
		GetTenantKey: func(ctx context.Context) int64 {
			c, _ := ctx.Value(viewerKey{}).(Credentials)
			return int64(len(c.Bearer))
		},
		Memory: MemorySizes{Requests: 128 << 20, Results: 128 << 20, SubscriptionResults: 64 << 20},
		BeginOperation: func(ctx context.Context, op *ast.OperationDefinition) (context.Context, error) {
			if op.Name == "Limited" {
				return nil, apierror.New(apierror.RateLimited, "Rate limit exceeded.")
			}
			return ctx, nil
		},
	})
	for _, apply := range overrides {
		apply(f.Handler)
	}
	server := httptest.NewServer(f)
	f.url = server.URL
	t.Cleanup(func() {
		f.Shutdown(context.Background())
		server.Close()
	})
	return f
}

func (f *fixture) resolveRootField(ctx context.Context, field string, args object) (any, error) {
	switch field {
	case "viewer":
		c := ctx.Value(viewerKey{}).(Credentials)
		return object{"name": c.Bearer + "/" + c.Cookie}, nil
	case "publishEvent":
		return object{"data": args["input"].(object)["data"]}, nil
	case "event":
		switch args["id"] {
		case "panic":
			panic("secret")
		case "internal":
			return nil, errors.New("secret")
		case "unavailable":
			return nil, &apierror.Error{Code: apierror.Unavailable, Message: "Try again.", Field: "id", Cause: errors.New("secret")}
		}
		return object{"data": jsontext.Value(strconv.Quote(strings.Repeat("x", 1<<20)))}, nil
	}
	return object{"name": "any"}, nil
}

func (f *fixture) broadcast(event object) {
	for listener := range f.listeners.Range {
		listener.(chan object) <- event
	}
}

// resolveSubscription sends as many events as the `after` argument specifies, or the broadcast
// events if it is not a number. If a filter is given, the subscription then fails with
// CursorExpired.
func (f *fixture) resolveSubscription(ctx context.Context, args object) (any, error) {
	if args["after"] == "invalid" {
		return nil, apierror.New(apierror.CursorInvalid, "Not a cursor.")
	}
	edges, broadcasts := make(chan object, 4), make(chan object, 4)
	f.listeners.Store(broadcasts, nil)
	f.subscriptionCount.Add(1)
	go func() {
		defer f.subscriptionCount.Add(-1)
		defer f.listeners.Delete(broadcasts)
		defer close(edges)
		count, err := strconv.Atoi(fmt.Sprint(args["after"]))
		isLive := err != nil
		event := object{"data": jsontext.Value(kilobyteJSON)}
		for i := 0; (i < count || isLive) && ctx.Err() == nil; i++ {
			if isLive {
				select {
				case event = <-broadcasts:
				case <-ctx.Done():
				}
			}
			select {
			case edges <- object{"cursor": strconv.Itoa(i), "node": event}:
			case <-ctx.Done():
			}
		}
		if args["filter"] != nil {
			FailSubscription(ctx, apierror.New(apierror.CursorExpired, "Too old."))
		}
	}()
	return (<-chan object)(edges), nil
}

var kilobyteJSON = `{` + strings.Repeat(`"title":"Returns and refunds","count":12345,"open":true,`, 18) + `"tags":[]}`

// stubExecutor resolves fields through the same gqlgen functions as the generated executor.
type stubExecutor struct {
	graphql.ExecutableSchema
	*fixture
}

func (e stubExecutor) Exec(ctx context.Context) graphql.ResponseHandler {
	op := graphql.GetOperationContext(ctx)
	next := func(ctx context.Context) graphql.Marshaler {
		return e.marshal(ctx, op.Operation.SelectionSet, object(nil))
	}
	if op.Operation.Operation == ast.Subscription {
		field := graphql.CollectFields(op, op.Operation.SelectionSet, nil)[0]
		next = graphql.ResolveFieldStream(ctx, op, field, newFieldContext,
			func(ctx context.Context) (any, error) {
				return e.resolveSubscription(ctx, field.ArgumentMap(op.Variables))
			}, nil,
			func(ctx context.Context, set ast.SelectionSet, v object) graphql.Marshaler {
				return e.marshal(ctx, set, v)
			}, true, true)
	}
	return func(ctx context.Context) *graphql.Response {
		data := next(ctx)
		if data == nil {
			return nil
		}
		var out bytes.Buffer
		data.MarshalGQL(&out)
		return &graphql.Response{Data: out.Bytes()}
	}
}

func newFieldContext(_ context.Context, field graphql.CollectedField) (*graphql.FieldContext, error) {
	return &graphql.FieldContext{Field: field}, nil
}

func (e stubExecutor) marshal(ctx context.Context, set ast.SelectionSet, value any) graphql.Marshaler {
	switch value := value.(type) {
	case string:
		return graphql.MarshalString(value)
	case jsontext.Value:
		return scalar.MarshalJSON(value)
	}
	op, parent := graphql.GetOperationContext(ctx), value.(object)
	fields := graphql.CollectFields(op, set, nil)
	out := graphql.NewFieldSet(fields)
	for i, field := range fields {
		out.Values[i] = graphql.ResolveField(ctx, op, field, newFieldContext, func(ctx context.Context) (any, error) {
			switch {
			case field.Name == "__typename":
				return field.ObjectDefinition.Name, nil
			case parent == nil:
				return e.resolveRootField(ctx, field.Name, field.ArgumentMap(op.Variables))
			}
			return parent[field.Name], nil
		}, nil, e.marshal, true, false)
	}
	return out
}

func buildRequest(query string) string { return `{"query":` + strconv.Quote(query) + `}` }

func buildPublishRequest(data string) string {
	return `{"query":"mutation($in:EventInput!){publishEvent(input:$in){data}}","variables":{"in":{"type":"a","data":` + data + `}}}`
}

func buildHeader(pairs ...string) http.Header {
	header := http.Header{"Content-Type": {jsonType}}
	for i := 0; i < len(pairs); i += 2 {
		header.Set(pairs[i], pairs[i+1])
	}
	return header
}

func (f *fixture) sendRequest(t testing.TB, method, target, body string, header ...string) *http.Response {
	t.Helper()
	r, _ := http.NewRequest(method, f.url+target, strings.NewReader(body))
	r.Header = buildHeader(header...)
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
	return response
}

func readBody(response *http.Response) string {
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func assertContains(t testing.TB, got string, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if !strings.Contains(got, substring) {
			t.Errorf("got %.500s\nexpected it to contain %s", got, substring)
		}
	}
}

func (f *fixture) waitForSubscriptionCount(t testing.TB, expected int32) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); f.subscriptionCount.Load() != expected; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d subscriptions are open, expected %d", f.subscriptionCount.Load(), expected)
		}
	}
}
