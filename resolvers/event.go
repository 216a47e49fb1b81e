package resolvers

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/99designs/gqlgen/graphql"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/graph"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/telemetry"
	"github.com/hookline/hookline/resolvers/transport"
	"github.com/hookline/hookline/service"
)

func (r queryResolver) Event(ctx context.Context, id string) (*event.Event, error) {
	return r.service.Events.Get(ctx, id)
}

func (r queryResolver) Events(ctx context.Context, organizationID *string, filter *service.EventFilter, first *int, after *string, last *int, before *string) (*graph.EventConnection, error) {
	page, err := r.service.Events.List(ctx, service.ListEventsInput{
		OrganizationID: organizationID, Filter: filter, First: first, After: after, Last: last, Before: before,
	})
	if err != nil {
		return nil, err
	}
	return &graph.EventConnection{Nodes: page.Items, Edges: toEdges(page.Items, toEventEdge), PageInfo: &page.Info}, nil
}

func toEventEdge(e *event.Event) *graph.EventEdge {
	return &graph.EventEdge{Cursor: service.FormatEventCursor(e), Node: e}
}

func (r mutationResolver) PublishEvent(ctx context.Context, input event.Input) (*event.Event, error) {
	events, err := r.service.Events.Publish(ctx, []*event.Input{&input}, getTraceHeader(ctx))
	if err != nil {
		return nil, err
	}
	return events[0], nil
}

func (r mutationResolver) PublishEvents(ctx context.Context, inputs []*event.Input) ([]*event.Event, error) {
	events, err := r.service.Events.Publish(ctx, inputs, getTraceHeader(ctx))
	if itemErr, ok := errors.AsType[*feed.BatchItemError](err); ok {
		return nil, itemErr.Err.At(fmt.Sprintf("inputs[%d]", itemErr.Index))
	}
	return events, err
}

// getTraceHeader returns the request's header, or nil if tracing is disabled.
func getTraceHeader(ctx context.Context) http.Header {
	if !telemetry.IsTracing() {
		return nil
	}
	return graphql.GetOperationContext(ctx).Headers
}

func (eventResolver) BranchID(_ context.Context, e *event.Event) (*string, error) {
	return nullIfZero(e.BranchID)
}

func (eventResolver) Collection(_ context.Context, e *event.Event) (*string, error) {
	return nullIfZero(e.Collection)
}

func (eventResolver) Cursor(_ context.Context, e *event.Event) (string, error) {
	return service.FormatEventCursor(e), nil
}

func (r eventResolver) Envelope(ctx context.Context, e *event.Event) (string, error) {
	if err := transport.GetBudget(ctx).ChargeCopy(ctx, e.EstimateSize()); err != nil {
		return "", err
	}
	return r.service.Events.FormatEnvelope(e), nil
}

func (r eventResolver) Deliveries(ctx context.Context, e *event.Event) ([]*db.LogEntry, error) {
	return loadInBatch(ctx, e, r.service.Deliveries.LoadByEvent)
}
