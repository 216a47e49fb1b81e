package service

import (
	"context"
	"net/http"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/telemetry"
)

// Publish appends events to their organizations' feeds, atomically and in
// order, and returns once they are durable. An error that is caused by one
// input is a *feed.BatchItemError. traceHeader may hold the parent trace context.
func (s *Events) Publish(ctx context.Context, inputs []*event.Input, traceHeader http.Header) (events []*event.Event, err error) {
	p, err := s.authorizer.authorize(ctx, requirePublishScope)
	if err != nil {
		return nil, err
	}
	if len(inputs) > feed.MaxEvents {
		return nil, apierror.New(apierror.TooLarge, "inputs has %d events, and the limit is %d. Split it into several calls.", len(inputs), feed.MaxEvents).At("inputs")
	}
	var traceparent string
	if telemetry.IsTracing() {
		var endSpan func(error)
		traceparent, endSpan = telemetry.StartPublish(ctx, traceHeader, len(inputs))
		defer func() { endSpan(err) }()
	}

	drafts := make([]*event.Draft, len(inputs))
	for i, input := range inputs {
		if input.OrganizationID, err = p.resolveOrganizationID(input.OrganizationID); err == nil {
			drafts[i], err = p.policy.ValidateEvent(*input)
		}
		if err != nil {
			return nil, feed.WrapItemError(i, err)
		}
		drafts[i].Traceparent = traceparent
	}
	ctx = db.WithoutTenantLimit(ctx) // Publishing must not wait behind the organization's reads.
	if p.OrganizationKey != nil {
		return s.publisher.PublishTo(ctx, &db.Organization{Key: *p.OrganizationKey, ID: *p.OrganizationID}, drafts)
	}
	return s.publisher.Publish(ctx, drafts)
}
