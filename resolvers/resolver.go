package resolvers

import (
	"github.com/hookline/hookline/graph"
	"github.com/hookline/hookline/service"
)

// Each type implements one of gqlgen's resolver interfaces.
type (
	rootResolver         struct{ service *service.Service }
	queryResolver        struct{ service *service.Service }
	mutationResolver     struct{ service *service.Service }
	subscriptionResolver struct{ service *service.Service }
	organizationResolver struct{ service *service.Service }
	eventResolver        struct{ service *service.Service }
	webhookResolver      struct{ service *service.Service }
	deliveryResolver     struct{ service *service.Service }
	eventTypeResolver    struct{}
	attemptResolver      struct{}
)

func (r rootResolver) Query() graph.QueryResolver               { return queryResolver(r) }
func (r rootResolver) Mutation() graph.MutationResolver         { return mutationResolver(r) }
func (r rootResolver) Subscription() graph.SubscriptionResolver { return subscriptionResolver(r) }
func (r rootResolver) Organization() graph.OrganizationResolver { return organizationResolver(r) }
func (r rootResolver) Event() graph.EventResolver               { return eventResolver(r) }
func (r rootResolver) Webhook() graph.WebhookResolver           { return webhookResolver(r) }
func (r rootResolver) Delivery() graph.DeliveryResolver         { return deliveryResolver(r) }
func (rootResolver) EventType() graph.EventTypeResolver         { return eventTypeResolver{} }
func (rootResolver) Attempt() graph.AttemptResolver             { return attemptResolver{} }
